import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from hmsync.agents.hosts.checks import check_hosts
from hmsync.agents.hosts.formats.yaml_text import Yaml
from hmsync.agents.hosts.installer import apply, plan_install, plan_uninstall
from hmsync.agents.hosts.machine import Machine
from hmsync.agents.log import LOG_FILE, log
from hmsync.api.services import spool

THEIR_HOOK = {"type": "command", "command": "notify-send 'hmsync hook done'"}
CLAUDE_SETTINGS = {"model": "opus", "hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}
COMMENTED = '{\n  // mine\n  "%s": {\n    "other": {"command": "x"}, // why\n  },\n}\n'
THEIRS = {
    "claude-code": {
        ".claude/settings.json": json.dumps(CLAUDE_SETTINGS, indent=4),
        ".claude.json": '{\n  "numStartups": 3\n}',
    },
    "codex": {".codex/config.toml": '# mine\nmodel = "x"\n\n[mcp_servers.other]\ncommand = "x"\n'},
    "cursor": {
        ".cursor/hooks.json": '{"version": 1, "hooks": {"sessionStart": [{"command": "x"}]}}'
    },
    "windsurf": {".codeium/windsurf/mcp_config.json": COMMENTED % "mcpServers"},
    "vscode": {".config/Code/User/mcp.json": COMMENTED % "servers"},
    "gemini": {
        ".gemini/settings.json": "\ufeff" + (COMMENTED % "mcpServers").replace("\n", "\r\n")
    },
    "opencode": {".config/opencode/opencode.jsonc": COMMENTED % "mcp"},
    "hermes": {".hermes/config.yaml": "# mine\nmemory:\n  # why\n  limit: null\nmodel: x\n"},
    "pi": {".pi/agent/mcp.json": '{\n  "mcpServers": {\n    "other": {}\n  }\n}\n'},
}


@pytest.fixture(autouse=True)
def no_host_programs(monkeypatch):
    monkeypatch.setenv("PATH", "")


def lay_out(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in files}


def read_json(path):
    return json.loads(path.read_text())


@pytest.mark.parametrize("host", THEIRS)
def test_installing_twice_and_uninstalling_keeps_what_was_there(host, scratch_user):
    machine = Machine(scratch_user, "linux", {}, ("/opt/Zoë's tools/hmsync", "--home", "/data"))
    lay_out(scratch_user, THEIRS[host])
    apply(plan_install([host], machine)[0].changes)
    installed = snapshot(scratch_user)
    assert all("hmsync" in installed[name] for name in THEIRS[host])
    assert sum(name.endswith("SKILL.md") for name in installed) == 5
    assert plan_install([host], machine)[0].changes == []

    apply(plan_uninstall([host], machine)[0].changes)
    left = {name: text for name, text in snapshot(scratch_user).items() if text.strip("{}\n")}
    assert left == THEIRS[host]


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini", "hermes"])
@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_an_unparsable_file_stops_everything(host, command, scratch_user, cli):
    name = next(iter(THEIRS[host]))
    lay_out(scratch_user, {name: '{"a": [unfinished'})
    outcome = cli(command, host)
    assert outcome.code == 1
    assert Path(name).name in outcome.err and "Repair the file" in outcome.err
    assert snapshot(scratch_user) == {name: '{"a": [unfinished'}


def test_a_dry_run_shows_the_changes_and_no_secret_is_written(scratch_user, cli, monkeypatch):
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "correct horse")
    shown = cli("install", "codex", "--dry-run").out
    assert "+[mcp_servers.hmsync]" in shown and snapshot(scratch_user) == {}
    assert len(cli("install", *THEIRS, "--json").json["hosts"]) == 9
    assert not any("correct horse" in text for text in snapshot(scratch_user).values())
    config = tomllib.loads((scratch_user / ".codex/config.toml").read_text())
    assert "HMSYNC_PASSPHRASE" in config["mcp_servers"]["hmsync"]["env_vars"]


def test_without_a_name_it_takes_the_hosts_that_it_finds(scratch_user, cli):
    assert "No agent host" in cli("install").err
    lay_out(scratch_user, THEIRS["codex"] | THEIRS["pi"])
    assert [each["host"] for each in cli("install", "--json").json["hosts"]] == ["codex", "pi"]
    assert "Choose from claude-code" in cli("install", "emacs").err


def test_shared_skills_stay_until_their_last_host_goes(scratch_user, cli):
    skill = scratch_user / ".agents/skills/hmsync-memory/SKILL.md"
    cli("install", "codex", "pi")
    cli("uninstall", "codex")
    assert skill.exists()
    cli("uninstall")
    assert not skill.parent.exists()


def test_an_update_keeps_positions_and_the_users_additions(scratch_user, cli):
    settings, registry = scratch_user / ".claude/settings.json", scratch_user / ".claude.json"
    cli("install", "claude-code", home=scratch_user / "old")
    edited = read_json(settings)
    edited["hooks"]["Stop"][0]["hooks"].append(THEIR_HOOK)
    settings.write_text(json.dumps(edited))
    registry.write_text(registry.read_text().replace('"mcp"', '"mcp", "--curate"'))
    [check] = check_hosts(scratch_user / "new")
    assert (check.result, check.next_step) == ("warning", "Run `hmsync install claude-code`.")

    cli("install", "claude-code", home=scratch_user / "new")
    [[ours, theirs]] = [group["hooks"] for group in read_json(settings)["hooks"]["Stop"]]
    assert str(scratch_user / "new") in ours["command"] and theirs == THEIR_HOOK
    assert read_json(registry)["mcpServers"]["hmsync"]["args"][-2:] == ["mcp", "--curate"]
    assert [check.result for check in check_hosts(scratch_user / "new")] == ["ok"]
    cli("uninstall", "claude-code")
    assert read_json(settings) == {"hooks": {"Stop": [{"hooks": [THEIR_HOOK]}]}}


def test_an_earlier_install_is_out_of_date_and_keeps_its_additions(scratch_user, cli):
    hooks, config = scratch_user / ".codex/hooks.json", scratch_user / ".codex/config.toml"
    cli("install", "codex")
    earlier = {name: read_json(hooks)["hooks"][name] for name in ("SessionStart", "Stop")}
    hooks.write_text(json.dumps({"hooks": earlier}))
    config.write_text(config.read_text().replace('"HF_HOME"', '"MINE"'))
    [check] = check_hosts(scratch_user / "hmsync")
    assert check.result == "warning" and "Out of date" in check.detail
    cli("install", "codex")
    assert earlier.items() <= read_json(hooks)["hooks"].items()  # So Codex still trusts them.
    assert read_json(hooks)["hooks"]["PostToolUse"][0]["matcher"] == "Bash|apply_patch"
    passed = tomllib.loads(config.read_text())["mcp_servers"]["hmsync"]["env_vars"]
    assert {"MINE", "HF_HOME", "HMSYNC_PROJECT", "HTTPS_PROXY"} <= set(passed)


def test_what_the_user_has_chosen_is_left_alone(scratch_user, cli):
    theirs = {
        ".claude/settings.json": '{"statusLine": {"type": "command", "command": "date"}}',
        ".claude/skills/hmsync-memory/SKILL.md": "My own way.",
        ".hermes/config.yaml": "memory:\n  provider: honcho\n",
    }
    lay_out(scratch_user, theirs)
    assert cli("install", "claude-code", "hermes").out.count("keep your own") == 3
    assert (
        Yaml().load(snapshot(scratch_user)[".hermes/config.yaml"])["memory"]["provider"] == "honcho"
    )
    cli("uninstall")
    assert theirs.items() <= snapshot(scratch_user).items()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX links, modes and shell")
def test_a_linked_file_stays_linked_and_the_command_runs_in_a_shell(scratch_user, cli):
    real, link = scratch_user / "dotfiles.json", scratch_user / ".claude/settings.json"
    real.write_text("{}")
    real.chmod(0o640)
    link.parent.mkdir()
    link.symlink_to(real)
    home = scratch_user / "it's $my home"
    cli("install", "claude-code", home=home)
    assert link.is_symlink() and real.stat().st_mode & 0o777 == 0o640
    command = read_json(real)["statusLine"]["command"]
    assert shlex.split(command)[-3:] == [str(home), "hook", "status-line"]
    shown = subprocess.run(command, shell=True, input=b"{}", capture_output=True).stdout
    assert shown.startswith(b"hmsync ") and (home / "memory.db").exists()


def test_windows_gets_its_own_folders_and_quoting(scratch_user):
    program = r"C:\Users\Zoë O'Neil\Scripts\hmsync.exe"
    environment = {"APPDATA": str(scratch_user / "Roaming")}
    machine = Machine(scratch_user, "win32", environment, (program, "--home", r"D:\memory"))
    for plan in plan_install(["claude-code", "gemini", "vscode", "hermes"], machine):
        apply(plan.changes)
    [handler] = read_json(scratch_user / ".claude/settings.json")["hooks"]["Stop"][0]["hooks"]
    assert [handler["command"], *handler["args"]] == [*machine.launcher, "hook", "claude-code"]
    [handler] = read_json(scratch_user / ".gemini/settings.json")["hooks"]["AfterAgent"][0]["hooks"]
    assert handler["command"] == (
        "& 'C:/Users/Zoë O''Neil/Scripts/hmsync.exe' --home D:/memory hook gemini"
    )
    assert "hmsync" in read_json(scratch_user / "Roaming/Code/User/mcp.json")["servers"]
    assert (scratch_user / "AppData/Local/hermes/plugins/hmsync/__init__.py").exists()
    for plan in plan_uninstall([], machine):
        apply(plan.changes)
    assert not any("hmsync" in text for text in snapshot(scratch_user).values())


def test_a_settings_file_of_our_own_goes_with_its_last_entry(scratch_user, cli):
    assert '"command"' not in cli("install", "vscode").out
    cli("uninstall", "vscode")
    assert snapshot(scratch_user) == {".config/Code/User/mcp.json": "{}\n"}


def test_doctor_tells_of_a_recent_failure_unless_its_event_was_delivered(store):
    def warnings():
        return [check.detail for check in check_hosts(store.home) if check.name == "Hooks"]

    (store.home / LOG_FILE).write_text("2020-01-01T00:00:00Z hook pi: Long ago.\n")
    log(store.home, "hook pi: Busy. The event waits in the spool.")
    assert warnings() == []
    spool.put(store.home, "event", b"{}")
    assert "Busy" in warnings()[0]
