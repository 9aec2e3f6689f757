"""Hooks, plugins and MCP entries that 0.1.0 installed."""

import json
import re
import shutil
import subprocess
import tomllib

import pytest
from ruamel.yaml import YAML

from tests.agents.test_plugins import DRIVERS
from tests.support.agents import checkout, exchanges

HOSTS = (
    "claude-code",
    "codex",
    "cursor",
    "windsurf",
    "vscode",
    "gemini",
    "opencode",
    "hermes",
    "pi",
)
PARSERS = {".json": json.loads, ".toml": tomllib.loads, ".yaml": YAML(typ="safe").load}
NODE = shutil.which("node")
RULE = "Never deploy on Fridays"


@pytest.fixture
def installed(old_version, scratch_user, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert old_version.command("install", *HOSTS).code == 0


def host_files(user):
    return [user / ".claude.json", *(path for path in user.glob(".*/**/*") if path.is_file())]


def contents(user):
    found = {p: PARSERS.get(p.suffix, str)(p.read_text("utf-8")) for p in host_files(user)}
    found[user / ".codex/config.toml"]["mcp_servers"]["hmsync"]["env_vars"].sort()
    return found


def test_doctor_names_what_to_renew_and_renewing_equals_a_first_install(
    installed, cli, scratch_user
):
    def asked_for():
        return re.findall(r"Run `hmsync install ([\w-]+)`", cli("doctor").out)

    assert asked_for() == list(HOSTS)
    assert cli("install").code == 0
    assert asked_for() == []
    renewed = contents(scratch_user)
    for path in renewed:
        path.unlink()
    assert cli("install", *HOSTS).code == 0
    assert contents(scratch_user) == renewed


def test_uninstall_leaves_nothing_of_it(installed, cli, scratch_user):
    assert cli("uninstall").code == 0
    assert [path for path in host_files(scratch_user) if b"hmsync" in path.read_bytes()] == []


@pytest.mark.skipif(not NODE, reason="needs Node.js")
def test_its_plugin_still_briefs_and_records(installed, scratch_user, store, tmp_path):
    shop = checkout(tmp_path / "shop")
    store.add(RULE, kind="rule")
    shutil.copy(scratch_user / ".pi/agent/extensions/hmsync.js", shop / "plugin.mjs")
    driver = f'import plugin from "./plugin.mjs"; const cwd = process.cwd();{DRIVERS["pi"]}'
    (shop / "host.mjs").write_text(driver, "utf-8")
    assert RULE.encode() in subprocess.check_output([NODE, "host.mjs"], cwd=shop)
    assert exchanges(store) == [("Add 退款", "Added.")]
