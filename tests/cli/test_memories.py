import os
import subprocess
import sys

import pytest

from hmsync import Store

FIELDS = {
    *("id", "text", "title", "kind", "layer", "status", "conflict", "importance", "pinned"),
    *("retention", "tags", "project", "session", "speaker", "author", "at", "parent", "meta"),
    *("space", "superseded_by"),
}


def test_a_memory_from_adding_to_purging(cli):
    added = cli("add", "Use uv", "--kind", "rule", "--project", "shop", "--tag", "a", "--json").json
    assert set(added) >= FIELDS
    id = added["id"][:8]
    assert cli("edit", id, "--text", "Use pip", "--clear", "tags", "--json").json["tags"] == []
    assert "Use pip" in cli("show", id).out
    assert [v["text"] for v in cli("history", id, "--json").json] == ["Use uv", "Use pip"]
    assert cli("forget", id, "--json").json["status"] == "forgotten"
    assert cli("list", "--json").json == []
    assert cli("restore", id, "--json").json["status"] == "active"
    assert "--yes" in cli("forget", id, "--purge").err
    assert cli("stats", "--json").json["by_project"] == {"shop": 1}
    assert cli("forget", id, "--purge", "--yes").code == 0
    assert cli("list", "--status", "any", "--json").json == []


def test_list_says_when_it_has_left_some_out(cli, store):
    store.add_many({"text": f"note {n}"} for n in range(60))
    assert "50 of 60" in cli("list").err
    assert len(cli("list", "--all", "--json").json) == 60


def test_tree_indents_children(cli, store):
    root = store.add("root")
    child = store.add("child", parent=root.id)
    assert cli("tree", root.id).out.splitlines()[1].startswith(f"  {child.short_id}  child")


def test_standard_input_reads_like_a_clean_file(cli):
    added = cli("add", "-", "--json", input="\ufeffcafé 缓存\r\n".encode()).json
    assert added["text"] == "café 缓存"
    assert "UTF-8" in cli("add", "-", input="café".encode("utf-16")).err


def test_stored_text_cannot_steer_the_terminal(cli, store):
    memory = store.add("safe \x1b]0;title\x07 \x9b2J \u202etext\rover \U000e0041")
    for command in (["list"], ["show", memory.id], ["history", memory.id], ["search", "safe"]):
        assert not set(cli(*command).out) & set("\x1b\x07\x9b\u202e\r\U000e0041")


@pytest.mark.parametrize(
    ("arguments", "next_step"),
    [
        (["add", ""], "Give the text to remember."),
        (["add", "a", "--at", "03/04"], "See `hmsync add --help`."),
        (["add", "a", "--space", "work"], "See `hmsync space list`."),
        (["show", "abcd"], "Look for it with `hmsync search`."),
        (["frobnicate"], "See `hmsync --help`."),
        (["connect"], "See `hmsync connect --help`."),
    ],
)
def test_a_failure_ends_in_the_next_step(cli, arguments, next_step):
    outcome = cli(*arguments)
    assert (outcome.code != 0, outcome.out) == (True, "")
    assert outcome.err.strip().endswith(next_step)


def test_a_bug_is_called_one_without_a_traceback(cli, monkeypatch):
    monkeypatch.delenv("HMSYNC_DEBUG")
    monkeypatch.setattr(Store, "stats", lambda self: 1 / 0)
    outcome = cli("stats")
    assert (outcome.code, len(outcome.err.splitlines())) == (1, 1)
    assert "bug: ZeroDivisionError" in outcome.err


def test_text_survives_streams_that_default_to_cp1252():
    done = subprocess.run(
        [sys.executable, "-m", "hmsync", "add", "-"],
        input="缓存 🐘".encode(),
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert "缓存 🐘" in done.stdout.decode(), done.stderr


def test_settings_shows_a_file_that_would_change_nothing(cli, store, open_store):
    (store.home / "settings.toml").write_text(cli("settings").out)
    assert open_store().settings == store.settings


def test_the_shell_completes_commands():
    asked = {"_HMSYNC_COMPLETE": "bash_complete", "COMP_WORDS": "hmsync conn", "COMP_CWORD": "1"}
    answer = subprocess.check_output([sys.executable, "-m", "hmsync"], env=os.environ | asked)
    assert answer.split() == [b"plain,connect"]
