"""An imported session's project, its handoff, and the choices that keep turns out."""

import hashlib

import pytest

from hmsync.api.services.agent_sessions import AgentSessions
from hmsync.api.services.exchanges import Exchanges
from hmsync.transcripts import follow
from hmsync.transfer import import_path
from tests.support.transcripts import SESSION, START, claude_code, claude_line, claude_tool
from tests.support.transfer import as_lines, everything, skipped, write

TALK = [claude_line(1, "user", "Which port?"), claude_line(2, "assistant", "8080.")]


@pytest.fixture
def repository(tmp_path):
    write(tmp_path / "shop/.git/config", '[remote "origin"]\nurl = git@github.com:acme/shop.git')
    (tmp_path / "shop/src").mkdir()
    return tmp_path / "shop"


@pytest.mark.parametrize(
    ("folder", "file"),
    [
        ("{}/src", "{}/src/a.py"),
        ("{}/src", "a.py"),
        ("{}/.claude/worktrees/gone", "{}/.claude/worktrees/gone/src/a.py"),
        ("/Users/ada/shop", "/Users/ada/shop/src/a.py"),
        ("/Users/ada/shop/.worktrees/gone", "/Users/ada/shop/.worktrees/gone/src/a.py"),
        ("c:\\code\\shop", "C:\\code\\shop\\src\\a.py"),
    ],
)
def test_a_session_keeps_one_project_and_relative_paths(bring, store, repository, folder, file):
    store.add("Known here", project="github.com/acme/shop")
    lines = [
        claude_line(1, "user", "Edit it", cwd=folder.format(repository)),
        *claude_tool(2, "Edit", {"file_path": file.format(repository)}),
        *claude_tool(3, "Write", {"file_path": "/elsewhere/plan.md"}),
        claude_line(4, "user", "And now?", cwd="/elsewhere"),
    ]
    bring(as_lines(lines))
    found = store.list(kind="exchange")
    assert {memory.project for memory in found} == {"github.com/acme/shop"}
    assert [memory.meta.get("files") for memory in found] == [None, ["src/a.py"]]


def test_a_resumed_session_adds_only_its_new_turns(bring):
    bring(as_lines(TALK))
    copied = [line | {"sessionId": "s2"} for line in [*TALK, claude_line(3, "user", "Which port?")]]
    report = bring(as_lines(copied))
    assert (report.added, report.already_present) == (1, 1)


def test_a_lagging_transcript_is_completed_from_the_event(store, tmp_path):
    path = write(
        tmp_path / "s1.jsonl", as_lines(list(claude_code(SESSION[:8]))[:-4]) + '{"type": "us'
    )
    [recorded] = follow("claude-code", path).turns
    assert recorded.answers(SESSION[0][1])
    id = Exchanges(store).save(recorded.with_reply(SESSION[7][1]), "shop").id
    assert Exchanges(store).save(recorded, "shop").outcome == "already_present"
    assert SESSION[7][1] in store.get(id).text
    assert import_path(store, write(path, as_lines(claude_code(SESSION[:8])))).updated == 1
    assert "41249ec" in store.get(id).text


@pytest.mark.parametrize("choice", [None, "private", "purged", "paused"])
def test_the_hosts_account_is_used_unless_it_may_retell_a_secret(bring, store, choice):
    summary = "This session is being continued from a previous conversation.\nSummary:\nOn Marlowe."
    last = "Go on <private>x</private>" if choice == "private" else "Go on"
    if choice == "purged":
        bring(as_lines(TALK))
        store.forget(store.list(kind="exchange")[0].id, purge=True)
    if choice == "paused":
        AgentSessions(store).pause("s1", START.replace(minute=4))
    more = [claude_line(3, "user", summary, isCompactSummary=True), claude_line(4, "user", last)]
    report = bring(as_lines([*TALK, *more, {"type": "ai-title", "aiTitle": "Marlowe's port"}]))
    assert skipped(report, "paused") == (choice == "paused")
    [handoff] = store.list(tags=["handoff"])
    assert ("Marlowe" in handoff.title, "On Marlowe" in handoff.text) == (not choice, not choice)


@pytest.mark.parametrize("options", [{}, {"project": "other"}])
def test_a_project_with_capture_off_is_not_imported(open_store, scratch_user, tmp_path, options):
    write(scratch_user / "off/settings.toml", '[agents]\ncapture_off = ["shop"]\n')
    store = open_store("off")
    report = import_path(store, write(tmp_path / "s1.jsonl", as_lines(TALK)), **options)
    assert (skipped(report, "capture off"), everything(store)) == (1, [])


def sha(separator, *parts):
    return hashlib.sha256(separator.join(parts).encode()).hexdigest()[:32]


@pytest.mark.parametrize("is_purged", [False, True])
def test_what_the_first_release_captured_is_not_added_again(bring, store, is_purged):
    prompt = "<ide_opened_file>a.go</ide_opened_file>\nWhich port?"
    old = store.add(
        f"User: {prompt}\n\nAssistant: 8080.",
        kind="exchange",
        project="shop",
        session="s1",
        meta={"captured": True},
        key="exchange:" + sha("\0", "s1", "shop", prompt, "8080."),
    )
    if is_purged:
        store.forget(old.id, purge=True)
    assert bring(as_lines([claude_line(1, "user", prompt), TALK[1]])).added == 0
    assert [memory.id for memory in store.list(kind="exchange")] == [old.id] * (not is_purged)


@pytest.mark.parametrize("fate", ["whole", "only the prompt", "only the reply", "reply purged"])
def test_what_the_first_release_imported_is_not_added_again(bring, store, fate):
    for line in {"only the prompt": TALK[:1], "only the reply": TALK[1:]}.get(fate, TALK):
        text = line["message"]["content"]
        key = "import:claude-code:" + sha("\x1f", line["uuid"], line["type"], text)
        last = store.add(text, kind="exchange", speaker=line["type"], session="s1", key=key)
    if fate == "reply purged":
        store.forget(last.id, purge=True)
    for _ in range(2):
        bring(as_lines(TALK))
    found = " ".join(memory.text for memory in store.list(kind="exchange"))
    assert (found.count("port"), found.count("8080")) == (1, fate != "reply purged")
