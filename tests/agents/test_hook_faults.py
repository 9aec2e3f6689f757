"""Whatever is wrong, a hook exits 0 with a clean output, and says why in its log."""

import json
import subprocess

import pytest

from hmsync import Store
from hmsync.agents.background import client
from tests.support.agents import HMSYNC, HostSession, run_process

PROMPT = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": "my private words"}).encode()


def logged(home):
    text = (home / "agents.log").read_text()
    assert "private words" not in text
    return text


@pytest.mark.parametrize(
    ("arguments", "payload", "cause"),
    [
        (["claude-code"], b"", "not a JSON object"),
        (["claude-code"], b"\xff\x00my private words", "not a JSON object"),
        (["claude-code"], b"[" * 100_000, "not a JSON object"),
        (["emacs"], PROMPT, "no hooks for 'emacs'"),
        ([], PROMPT, "no hooks for ''"),
        (["codex", "--no-such-flag"], PROMPT, "arguments were ignored"),
    ],
    ids=range(6),
)
def test_bad_input(arguments, payload, cause, home):
    done = run_process("hook", *arguments, input=payload)
    assert (done.returncode, done.stdout) == (0, b"")
    assert cause in logged(home)


def test_a_bad_flag_before_the_command():
    assert run_process("--no-such-flag", "hook", "codex", input=b"{}").returncode == 0


def test_a_host_that_drops_the_arguments_is_not_blocked():
    done = run_process(input=PROMPT)
    assert (done.returncode, done.stdout) == (0, b"")


def test_fields_of_the_wrong_type(claude, store):
    assert claude.raw("UserPromptSubmit", prompt=[1], session_id=None, cwd={}) == ""
    assert claude.raw("Stop", last_assistant_message=5, transcript_path="/no/such/file") == ""
    assert store.list() == []


def test_a_locked_store(home, monkeypatch, daemon_allowed):
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "correct horse")
    Store().close()
    done = run_process("hook", "codex", input=PROMPT, HMSYNC_PASSPHRASE="")
    assert (done.returncode, done.stdout) == (0, b"")
    assert "HMSYNC_PASSPHRASE" in logged(home) and not (home / "daemon.lock").exists()


def test_a_damaged_store(home, daemon_allowed):
    Store().close()
    (home / "memory.db").write_bytes(b"damaged " * 1024)
    done = run_process("hook", "codex", input=PROMPT)
    assert (done.returncode, done.stdout) == (0, b"")
    assert "damaged" in logged(home) and client.describe(home) is None


def test_a_store_that_another_process_holds(store, home):
    with store._device.core.db.write():
        done = run_process("hook", "codex", input=PROMPT)
    assert (done.returncode, done.stdout) == (0, b"")
    assert "locked or busy" in logged(home)


def test_input_that_never_ends(home):
    with subprocess.Popen([*HMSYNC, "hook", "codex"], stdin=subprocess.PIPE) as hook:
        assert hook.wait(30) == 0
    assert "waiting for its input" in logged(home)


def test_streams_that_default_to_cp1252(shop, store, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    text = "Größe → 缓存 😀"
    event = {"hook_event_name": "Stop", "cwd": str(shop), "last_assistant_message": text}
    run_process("hook", "codex", input=json.dumps(event, ensure_ascii=False).encode())
    assert text in HostSession(shop, as_process=True).start()
