"""`hmsync connect` and `hmsync pair` in a real terminal."""

import json
import os
import re
import shutil
import sys

import pytest

from tests.support.agents import checkout

pexpect = pytest.importorskip("pexpect")
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")

NO_NEXT_DEVICE = (r"next device\?.*Choose", "")


@pytest.fixture(autouse=True)
def no_programs(monkeypatch):
    monkeypatch.setenv("PATH", "")


@pytest.fixture
def spawn():
    terminals = []

    def spawn(device, *words, user=None):
        arguments = ["-m", "hmsync", "--home", str(device.home), *(words or ["connect"])]
        env = os.environ | ({"HOME": str(user)} if user else {})
        terminals.append(pexpect.spawn(sys.executable, arguments, 60, env=env, encoding="utf-8"))
        terminals[-1].shown = ""
        return terminals[-1]

    yield spawn
    for terminal in terminals:
        terminal.close(force=True)


def wait_for(terminal, pattern):
    terminal.expect(pattern)
    terminal.shown += terminal.before + terminal.after
    return terminal.after


def answer(terminal, *exchanges):
    for question, reply in exchanges:
        wait_for(terminal, question)
        terminal.sendline(reply)


def finish(terminal, *exchanges, status=0):
    """All that the terminal has shown."""
    answer(terminal, *exchanges)
    shown = re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", terminal.shown + terminal.read())
    terminal.close()
    assert terminal.exitstatus == status, shown
    return shown


def used_claude_code(user, prompt=None):
    (user / ".claude/projects/shop").mkdir(parents=True)
    about = {"sessionId": "s1", "cwd": str(checkout(user / "shop"))}
    about["timestamp"] = "2026-01-05T10:00:00Z"
    lines = [
        about | {"type": role, "uuid": role, "message": {"role": role, "content": text}}
        for role, text in (("user", prompt), ("assistant", "They do now."))
    ]
    if prompt:
        text = "".join(f"{json.dumps(line)}\n" for line in lines)
        (user / ".claude/projects/shop/s1.jsonl").write_text(text)


def test_two_devices_with_agents_and_no_server(laptop, desktop, scratch_user, spawn):
    here, there = scratch_user / "here", scratch_user / "there"
    used_claude_code(here, "Make refunds round to even")
    used_claude_code(there)
    (here / "Dropbox").mkdir()
    first = finish(
        spawn(laptop, user=here),
        (r"Dropbox was found.*Choose \[4\]", ""),
        ("between your devices", str(here / "Dorpbox")),
        ("Your name", "Ada"),
        ("did not work.*between your devices", "~/Dropbox"),
        ("Give Claude Code this memory", ""),
        ("Import 1 earlier session", ""),
        (r"next device\?.*Choose", "2"),
    )
    assert "Make refunds round to even" in first.partition("shop starts with this")[2]

    shutil.copytree(here / "Dropbox", there / "Dropbox")
    second = finish(
        spawn(desktop, user=there),
        (r"Choose \[2\]", ""),
        ("Invite code", re.search(r"hmsync connect --folder.*", first)[0].strip()),
        ("between your devices", ""),
        ("Give Claude Code this memory", ""),
    )
    assert "Make refunds round to even" in second.partition("shop starts with this")[2]
    assert str(desktop.home) in (there / ".claude/settings.json").read_text()
    assert [member["name"] for member in desktop("member", "list")] == ["Ada"]


def test_creating_pairing_and_recovering_on_a_relay(laptop, desktop, device, relay, spawn):
    laptop("add", "from the laptop")
    desktop("add", "from the desktop")
    first, second = spawn(laptop), spawn(desktop)
    answer(
        first,
        ("Choose", "1"),
        ("Relay address", "htp://relay"),
        ("not a relay's address.*Relay address", relay.url.removeprefix("http://")),
        ("sign-up token: ", "mistyped"),
        ("Your name", "Ada"),
        ("Relay address", ""),
        ("sign-up token: ", relay.token),
        (r"next device\?.*Choose", "3"),
    )
    code = wait_for(first, r"\d+-[a-z]+-[a-z]+@\S+\s").strip()
    joined = finish(
        second,
        ("Choose", "2"),
        ("Invite code", code.replace("@", "qq@")),
        ("Word 2 of the code is misspelt.*Invite code", code),
        (r"those of Ada on.*yourself\?", "y"),
    )
    assert "holds 2 memories" in joined and "Paired with Ada" in joined
    created = finish(first)
    assert "Ada has joined personal" in created and relay.token not in created

    words = " ".join(re.search(r"recovery key:(.*?)Write it down", created, re.DOTALL)[1].split())
    spare = device("spare")
    recovering = ("Choose", "3"), ("Relay address", relay.url), ("Recovery key", words)
    finish(spawn(spare), *recovering, NO_NEXT_DEVICE)
    assert spare.texts() == ["from the desktop", "from the laptop"]


def test_a_connected_device_says_so_and_can_join_a_team(laptop, desktop, relay, spawn):
    laptop.connect(relay)
    laptop("space", "create", "acme")
    desktop.connect(relay)
    code = laptop("invite", "--space", "acme")["code"]
    shown = finish(
        spawn(desktop),
        ("Choose", "2"),
        ("Invite code", f" hmsync connect --code {code} "),
        ("Your name", "Dana"),
    )
    assert shown.startswith("This device is already connected.")
    assert laptop("member", "list", "--space", "acme")[1]["name"] == "Dana"


def test_pair_shows_the_code_first_and_who_joined(laptop, desktop, relay, spawn):
    laptop.connect(relay)
    laptop("space", "create", "acme")
    stopped, waiting = (spawn(laptop, "pair", "--space", "acme") for _ in range(2))
    spent, code = (each.readline().strip() for each in (stopped, waiting))
    wait_for(stopped, "Waiting")
    stopped.sendintr()
    finish(stopped, status=130)
    assert "used or expired" in desktop.run("connect", "--relay", relay.url, "--code", spent).err
    assert "--relay" in desktop.run("connect", "--code", code).err

    joined = desktop("connect", "--relay", relay.url, "--code", code, "--name", "Dana")
    assert "Dana has joined acme as writer, on " in (shown := finish(waiting))
    assert joined["device"][:8] in shown
