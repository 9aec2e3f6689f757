"""What `doctor` and `status` say of relays and agents."""

import json
import os

import pytest


@pytest.fixture(autouse=True)
def no_programs(monkeypatch):
    monkeypatch.setenv("PATH", "")


def checks(device):
    return {
        check["name"]: (check["result"], check["detail"]) for check in device("doctor")["checks"]
    }


def test_each_relay_is_named_and_each_failure_is_said_once(laptop, relay, start_relay):
    assert checks(laptop)["Sync of personal"] == ("ok", "It is only on this device.")
    second = start_relay()
    laptop.connect(relay)
    laptop("relay", "add", second.url, "--token", second.token)
    laptop("space", "create", "acme")
    healthy = laptop.run("doctor").out
    assert all(f"personal, acme: {each.url} is in sync" in healthy for each in (relay, second))

    second.stop()
    [problem] = {each["problem"] for each in laptop("status")["relays"]} - {None}
    for command in ("status", "sync", "doctor"):
        assert laptop.run(command).out.count(problem.partition(". ")[0]) == 1
    assert f"{relay.url} is in sync" in laptop.run("doctor").out


def test_it_says_that_no_agent_is_set_up_and_when_a_hook_last_ran(laptop, scratch_user):
    assert checks(laptop)["Agents"] == ("warning", "No agent is set up to use hmsync.")
    laptop("install", "claude-code", "codex")
    event = {"hook_event_name": "SessionStart", "session_id": "s", "cwd": str(scratch_user)}
    laptop.run("hook", "codex", input=json.dumps(event))
    os.utime(laptop.home / "last-hook.codex", (1_750_075_200, 1_750_075_200))
    found = checks(laptop)
    assert "Agents" not in found
    assert "No run of its hook" in found["Claude Code"][1]
    assert "Its hook last ran on 2025-06-1" in found["Codex"][1]
    laptop.run("hook", "codex", input=json.dumps(event))
    assert "2025-06" not in checks(laptop)["Codex"][1]


def test_a_member_is_told_once_that_a_space_was_deleted(laptop, desktop, relay):
    laptop.connect(relay)
    laptop("space", "create", "acme")
    desktop.join(laptop, "--space", "acme")
    assert "--yes" in laptop.run("space", "delete", "acme").err
    assert laptop("space", "delete", "acme", "--yes")["erased"] == [relay.url]
    desktop.run("sync")
    for command in ("status", "doctor"):
        shown = desktop.run(command).out
        assert shown.count("was deleted by an admin") == 1
        assert "removed" not in shown and "in sync" not in shown
