"""Taking hmsync off a computer."""

import json
import sys

import pytest

from hmsync.agents.background import client
from hmsync.storage import system_keyring
from tests.support.sync import eventually

EVERYTHING = ("uninstall", "--everything")


@pytest.fixture(autouse=True)
def no_programs(monkeypatch):
    monkeypatch.setenv("PATH", "")


def hook(device, event):
    payload = {"session_id": "s", "cwd": str(device.home.parent), **event}
    assert device.run("hook", "claude-code", input=json.dumps(payload)).code == 0


def test_a_used_home_goes_whole_after_an_export(laptop, desktop, recovery_key, scratch_user):
    laptop("install", "claude-code")
    laptop("add", "worth keeping")
    read = {"tool_name": "Read", "tool_input": {"file_path": str(scratch_user / "a.py")}}
    hook(laptop, {"hook_event_name": "SessionStart"})
    hook(laptop, {"hook_event_name": "PostToolUse", **read})
    hook(laptop, {"hook_event_name": "PostToolUse", "tool_name": "Bash", "tool_input": {}})
    laptop.run("hook", "claude-code", input="not an event")
    (laptop.home / "settings.toml").write_text("[sync]\n")
    (laptop.home / "memory.db").write_bytes(b"damaged")
    laptop("doctor", "--repair")

    assert "--yes" in laptop.run(*EVERYTHING).err
    assert laptop.run(*EVERYTHING, "--dry-run").code == 0
    for unusable in (scratch_user / "no/such/folder", laptop.home / "mcp-token", laptop.home):
        assert laptop.run(*EVERYTHING, "--yes", "--export", unusable).code == 1
    assert "hmsync" in (scratch_user / ".claude/settings.json").read_text()

    export = scratch_user / "kept.jsonl"
    assert laptop(*EVERYTHING, "--yes", "--export", export)["kept"] == []
    assert not laptop.home.exists()
    assert "hmsync" not in (scratch_user / ".claude/settings.json").read_text()
    assert "worth keeping" in export.read_text()
    assert desktop.texts() == ["worth keeping"]


def test_the_last_export_is_whole_even_in_a_repository(laptop, scratch_user):
    (scratch_user / ".git").mkdir()
    laptop("add", "what was said", "--kind", "exchange")
    export = scratch_user / "kept.jsonl"
    assert "Do not commit" in laptop.run(*EVERYTHING, "--yes", "--export", export).err
    assert "what was said" in export.read_text()


def test_a_colleagues_device_is_not_taken_for_ones_own(laptop, desktop, relay):
    laptop.connect(relay)
    laptop("space", "create", "acme")
    desktop.join(laptop, "--space", "acme")
    said = laptop.run(*EVERYTHING, "--yes").err
    assert "only admin" in said and "other devices" not in said


def test_only_its_own_files_go(laptop, scratch_user):
    names = ["notes.txt", "settings.toml", "memory.db.bak", "spool/mail", "damaged-car/memory.db"]
    theirs = [laptop.home / name for name in names] + [scratch_user / "else" / ("a" * 16)]
    laptop("add", "anything")
    for path in theirs:
        path.parent.mkdir(exist_ok=True)
        path.write_text('title = "theirs"')
    (laptop.home / "opened").symlink_to(scratch_user / "else")
    assert laptop(*EVERYTHING, "--yes")["removed"]
    assert all(path.exists() for path in theirs)
    left = {path.name for path in laptop.home.iterdir()}
    assert left == {"opened", *(name.partition("/")[0] for name in names)}


def test_a_folder_that_is_no_home_is_not_touched(laptop):
    assert not laptop(*EVERYTHING, "--yes")["removed"]
    assert not laptop.home.exists()
    laptop.home.mkdir()
    for name in ("key.json", "memory.db"):
        (laptop.home / name).write_text('{"theirs": 1}')
    assert not laptop(*EVERYTHING, "--yes")["removed"]
    assert sorted(path.name for path in laptop.home.iterdir()) == ["key.json", "memory.db"]


def test_the_key_leaves_the_keyring_or_it_says_so(laptop, desktop, monkeypatch):
    keyring = {}
    monkeypatch.setattr(system_keyring, "write", keyring.__setitem__)
    monkeypatch.setattr(system_keyring, "read", keyring.__getitem__)
    desktop("add", "anything")
    [stuck] = keyring
    outcome = desktop.run(*EVERYTHING, "--yes")
    assert outcome.code == 1 and f"hmsync/{stuck}" in outcome.err

    monkeypatch.setattr(system_keyring, "delete", keyring.pop)
    laptop("add", "anything")
    laptop(*EVERYTHING, "--yes")
    assert list(keyring) == [stuck]


def test_the_background_process_ends_with_the_last_host_or_the_home(laptop, monkeypatch):
    laptop("install", "claude-code", "codex")
    monkeypatch.delenv("HMSYNC_DAEMON")
    try:
        laptop("daemon", "start")
        assert not laptop("uninstall", "codex")["stopped"]
        assert laptop("uninstall", "claude-code")["stopped"]
        eventually(lambda: not client.describe(laptop.home))
        laptop("daemon", "start")
        assert laptop(*EVERYTHING, "--yes")["stopped"]
        assert not laptop.home.exists()
    finally:
        client.stop(laptop.home)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_in_a_terminal_it_offers_an_export_and_asks(laptop, scratch_user):
    pexpect = pytest.importorskip("pexpect")
    laptop("add", "worth keeping")
    arguments = ["-m", "hmsync", "--home", str(laptop.home), *EVERYTHING]
    with pexpect.spawn(sys.executable, arguments, encoding="utf-8", timeout=60) as terminal:
        for question, answer in [("only copy.*Export", ""), ("To ", ""), (r"undone. \[y/N", "y")]:
            terminal.expect(question)
            terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
    assert "worth keeping" in (scratch_user / "hmsync-export.jsonl").read_text()
    assert not laptop.home.exists()
