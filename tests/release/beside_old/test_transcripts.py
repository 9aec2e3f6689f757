"""What 0.1.0 imported or recorded is not stored twice, and what it purged does not return."""

import json

import pytest

from tests.support.agents import ClaudeSession, checkout, exchanges
from tests.support.transcripts import FORMATS, SESSION, specstory
from tests.support.transfer import import_cleanly, texts, write

TWO_SECTIONS = [
    *[("user", "Which style?"), ("agent", "## Style\n\nUse tabs.")],
    *[("user", "Any news?"), ("agent", "## People\n\nBob is leaving.")],
]


def import_and_purge(old, path, words):
    old(f"hmsync.transfer.import_path(store, {str(path)!r})")
    assert old(f"[store.forget(m.id, purge=True) for m in store.list() if {words!r} in m.text]")
    kept = old.texts()
    old.close()
    return kept


@pytest.mark.parametrize("form", ["claude-code", "codex", "gemini", "specstory"])
def test_a_transcript_that_it_imported_adds_nothing(form, old, device, tmp_path):
    _, name, text_of = FORMATS[form]
    path = write(tmp_path / name, text_of(SESSION))
    kept = import_and_purge(old, path, "It is closed.")
    upgraded = device("old")
    import_cleanly(upgraded, path)
    assert texts(upgraded) == kept


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("CLAUDE.md", "# Rules\n\n- Use tabs.\n\n# People\n\n- Bob is leaving.\n"),
        ("people.csv", "name,note\nAda,Use tabs.\n\nBob,Bob is leaving.\n"),
        ("Team.md", "Use tabs.\n\nBob is leaving.\n"),
        ("s1.md", specstory(TWO_SECTIONS)),
    ],
    ids=["rules", "table", "named note", "specstory"],
)
def test_a_purged_note_stays_out_though_its_file_is_now_read_otherwise(
    name, content, old, device, tmp_path
):
    path = write(tmp_path / name, content)
    import_and_purge(old, path, "leaving")
    upgraded = device("old")
    import_cleanly(upgraded, path)
    assert "tabs" in str(texts(upgraded)) and "leaving" not in str(texts(upgraded))


def test_a_session_that_it_recorded_goes_on_through_the_upgrade(old_version, old, device, tmp_path):
    session = ClaudeSession(checkout(tmp_path / "shop"), home=old.home)

    def old_hook(name, **fields):
        event = {"hook_event_name": name, "session_id": session.id, "cwd": str(session.folder)}
        done = old_version.command(
            "hook", "claude-code", input=json.dumps(event | fields), home=old.home
        )
        assert done.err == ""

    session.write("user", "Why is the login slow?")
    session.say("The password in the log is hunter2.")
    session.edit("login.py")
    session.say("It hashed twice.")
    old_hook("Stop", prompt="Why is the login slow?", last_assistant_message="It hashed twice.")
    import_and_purge(old, session.transcript, "hunter2")
    old_hook("UserPromptSubmit", prompt="Now add refunds")

    session.write("user", "Now add refunds")
    session.edit("refunds.py")
    session.answer("Added.")
    session.end()
    upgraded = device("old")
    import_cleanly(upgraded, session.transcript)
    assert [prompt for prompt, _ in exchanges(upgraded)] == [
        "Why is the login slow?",
        "Now add refunds",
    ]
    assert "refunds.py" in upgraded.sessions()[0].files
    assert "hunter2" not in str(texts(upgraded))
