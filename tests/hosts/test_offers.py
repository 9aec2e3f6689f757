"""What `hmsync install` offers: to import earlier sessions, and to use the host's own model."""

import json
import os
import sys

import pytest

from hmsync.settings import load_settings
from tests.support.agents import HMSYNC, checkout


@pytest.fixture(autouse=True)
def claude_code(scratch_user, monkeypatch):
    """A program that is only looked for, and one session."""
    program = scratch_user / "bin" / ("claude.exe" if sys.platform == "win32" else "claude")
    program.parent.mkdir()
    program.touch(0o700)
    monkeypatch.setenv("PATH", str(program.parent))
    about = {"sessionId": "s1", "cwd": str(checkout(scratch_user / "shop"))}
    about["timestamp"] = "2026-01-05T10:00:00Z"
    lines = [
        about | {"type": role, "uuid": role, "message": {"role": role, "content": text}}
        for role, text in (("user", "Make refunds round to even"), ("assistant", "They do now."))
    ]
    transcript = scratch_user / ".claude/projects/shop/s1.jsonl"
    transcript.parent.mkdir(parents=True)
    transcript.write_text("".join(f"{json.dumps(line)}\n" for line in lines))


def provider(store):
    return load_settings(store.home / "settings.toml").llm.provider


@pytest.mark.parametrize("flags", [[], ["--yes"], ["--dry-run", "--import", "--distill"]])
def test_neither_happens_unasked(flags, cli, store):
    assert cli("install", "claude-code", *flags).code == 0
    assert (store.count(), provider(store)) == (0, "off")


def test_the_first_briefing_tells_of_imported_sessions(cli, store, scratch_user):
    assert "hmsync install claude-code --import" in cli("install", "claude-code").out
    (scratch_user / ".claude/projects/shop/other.jsonl").write_text('{"what": "else"}\n')
    outcome = cli("install", "claude-code", "--import", "--json")
    assert outcome.json["imported"]["added"] >= 1 and "other.jsonl" in outcome.err
    assert "Make refunds round to even" in store.brief("shop")
    assert "Imported 0" in cli("install", "claude-code", "--import").out


def test_the_distillers_flag_says_what_is_sent_and_keeps_other_settings(cli, store):
    settings = store.home / "settings.toml"
    settings.write_text("# mine\n[llm]\ncalls_per_day = 5\n")
    told = " ".join(cli("install", "claude-code", "--distill").err.split())
    assert "It sends" in told and "5 calls a day" in told
    assert provider(store) == "claude" and "# mine" in settings.read_text()
    settings.write_text('[llm]\nprovider = "ollama"\nmodel = "m"\n')
    assert "already" in cli("install", "claude-code", "--distill").out
    assert provider(store) == "ollama"


def test_the_distillers_flag_needs_the_program(cli, scratch_user):
    assert "on the PATH" in cli("install", "codex", "--distill").err
    assert not (scratch_user / ".codex").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("answer", "chosen"), [("", "off"), ("y", "claude")])
def test_a_terminal_is_asked_and_the_model_needs_a_yes(answer, chosen, store):
    import pexpect

    command = [*HMSYNC[1:], "install", "claude-code"]
    with pexpect.spawn(
        HMSYNC[0], command, env=os.environ, encoding="utf-8", timeout=60
    ) as terminal:
        terminal.expect("Import 1 earlier session")
        terminal.sendline("")
        terminal.expect(r"Importing.*Imported 1 memory.*It costs.*\[y/N\]")
        terminal.sendline(answer)
        terminal.expect(pexpect.EOF)
    assert (store.count(kind="exchange"), provider(store)) == (1, chosen)
