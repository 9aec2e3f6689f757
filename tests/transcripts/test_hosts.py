"""What holds for every host's transcript."""

import os

import pytest

from hmsync.api.services.exchanges import Exchanges
from hmsync.model.exchanges import Commit, Failure, turn_of
from hmsync.transcripts import follow, following, recorded_from_events, transcripts_of
from hmsync.transfer import import_path
from tests.support.transcripts import FORMATS, SESSION, START
from tests.support.transfer import TOKEN, as_lines, everything, skipped, the, write

FOLLOWED = [name for name in FORMATS if name != "specstory"]
ASKED, ANSWERED = SESSION[0][1], SESSION[7][1]


@pytest.fixture(params=FORMATS)
def form(request):
    return request.param


@pytest.fixture
def transcript(form, tmp_path):
    _, name, render = FORMATS[form]
    return lambda steps: write(tmp_path / name, render(steps))


def exchanges(store):
    return sorted((memory.id, memory.text) for memory in store.list(kind="exchange"))


def exchange(store, words):
    [memory] = [memory for memory in store.list(kind="exchange") if words in memory.text]
    return memory


def test_a_session_becomes_its_turns_and_a_handoff(form, transcript, store):
    report = import_path(store, transcript(SESSION))
    assert (report.files, report.added, report.problems) == ({FORMATS[form][0]: 1}, 2, [])
    memory = exchange(store, ASKED)
    turn = turn_of(memory)
    assert (turn.prompt, turn.reply, turn.remarks) == (ASKED, ANSWERED, [SESSION[1][1]])
    assert (turn.files, memory.at, memory.title) == (["src/refunds.py"], START, ASKED)
    assert "CONTENTS" not in memory.text
    assert "ls src" not in memory.text
    if form not in ("cursor", "specstory"):  # which do not say how a command ended
        error = "AssertionError: 2.5 became 3 | 1 failed"
        assert turn.failures == [Failure("pytest -q", error, "pytest -q")]
        assert (turn.commits, turn.tests_passed) == ([Commit("41249ec", "Round to even")], True)
    [handoff] = store.list(tags=["handoff"])
    assert "refunds.py" in handoff.text
    assert import_path(store, transcript(SESSION)).already_present == 2


def test_a_turn_grows_in_place_and_never_shrinks(transcript, store, open_store):
    for length in range(1, len(SESSION) + 1):
        import_path(store, transcript(SESSION[:length]))
    whole = open_store("whole")
    import_path(whole, transcript(SESSION))
    expected = sorted(text for _, text in exchanges(whole))
    assert sorted(text for _, text in exchanges(store)) == expected
    for length in (1, 2, 5, 9):
        assert import_path(store, transcript(SESSION[:length])).added == 0
    assert sorted(text for _, text in exchanges(store)) == expected


@pytest.mark.parametrize("form", FOLLOWED)
def test_following_gives_what_an_import_gives(form, transcript, store, open_store):
    position = None
    for length in (1, 8, 8, 9, 10):
        progress = follow(FORMATS[form][0], transcript(SESSION[:length]), position)
        position = progress.position
        for recorded in progress.turns:
            recorded.session = "s1"
            Exchanges(store).save(recorded, "shop")
    assert [each.turn.prompt for each in progress.turns] == [SESSION[8][1]]
    report = import_path(store, transcript(SESSION))
    assert (report.added, report.updated) == (0, 0)
    imported = open_store("imported")
    import_path(imported, transcript(SESSION))
    assert {text for _, text in exchanges(store)} == {text for _, text in exchanges(imported)}


@pytest.mark.parametrize("form", FOLLOWED)
@pytest.mark.parametrize("reply", [ANSWERED, ""])
@pytest.mark.parametrize("fate", ["kept", "edited", "forgotten", "purged"])
def test_a_turn_from_events_is_known_in_the_transcript(form, transcript, store, reply, fate):
    recorded = recorded_from_events(FORMATS[form][0], "s1", ASKED, reply)
    id = Exchanges(store).save(recorded, "elsewhere").id
    if fate == "edited":
        store.edit(id, text="My own account")
    elif fate != "kept":
        store.forget(id, purge=fate == "purged")
    for _ in range(2):
        import_path(store, transcript(SESSION[:8]))
    expected = {"kept": ["src/refunds.py"], "edited": ["My own account"]}.get(fate, [])
    found = exchanges(store)
    assert [each for each, _ in found] == [id] * len(expected)
    assert all(words in text for words, (_, text) in zip(expected, found, strict=True))


def test_a_purged_turn_stays_away_though_it_has_grown(transcript, store):
    import_path(store, transcript(SESSION[:2]))
    store.forget(exchange(store, ASKED).id, purge=True)
    assert skipped(import_path(store, transcript(SESSION)), "purged") == 1
    assert not [memory for memory in everything(store) if "round" in memory.text]
    assert import_path(store, transcript(SESSION), include_purged=True).added == 1
    assert import_path(store, transcript(SESSION), include_purged=True).added == 0


def test_the_same_words_twice_are_two_turns(transcript, store):
    steps = [("user", "yes"), ("agent", "Deployed."), ("user", "yes"), ("agent", "Rolled back.")]
    assert import_path(store, transcript(steps)).added == 2


def test_nothing_private_or_secret_is_stored(transcript, store):
    steps = [
        (
            "user",
            "Draft the rota. <PRIVATE>Marlowe <private>leaves</private> Marlowe</Private> Now.",
        ),
        ("agent", "Looking. <private>Marlowe"),
        ("run", f"deploy --token {TOKEN}", f"error: <private>\nMarlowe\n</private> {TOKEN}", 1),
        ("agent", "Drafted."),
        ("user", "Off the record: is Marlowe ill?"),
        ("edit", "Marlowe.md"),
        ("agent", "Marlowe is."),
        ("user", "<private>And Marlowe's pay?</private>"),
        ("agent", "Marlowe earns little."),
        ("user", "Back to work"),
    ]
    report = import_path(store, transcript(steps))
    assert (report.added, skipped(report, "off the record")) == (2, 2)
    assert turn_of(exchange(store, "rota")).prompt == "Draft the rota.  Now."
    assert not any(word in repr(everything(store)) for word in ("Marlowe", TOKEN))


@pytest.mark.parametrize("form", ["claude-code", "codex", "gemini", "pi", "cursor"])
def test_an_unknown_line_is_counted_and_costs_nothing(transcript, store):
    path = transcript(SESSION)
    first, *rest = path.read_text().splitlines(keepends=True)
    write(path, "".join([first, as_lines([{"type": "hologram", "text": "New"}]), *rest]))
    report = import_path(store, path)
    assert (report.added, skipped(report, "unknown"), report.problems) == (2, 1, [])


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("Copilot CLI", as_lines([{"type": "session.start", "data": {"sessionId": "1"}}])),
        ("Cline", '[{"ts": 1, "type": "say", "say": "text", "text": "Hello"}]'),
        ("plain-text", "user:\n<user_query>\nHello\n</user_query>\n"),
        ("unknown program", as_lines([{"type": "said", "message": {"content": "Hello"}}])),
    ],
)
def test_an_unknown_format_is_refused_by_name(bring, store, name, content):
    [problem] = bring(content).problems
    assert name in problem.cause
    assert everything(store) == []


@pytest.mark.parametrize("form", ["claude-code", "codex"])
def test_the_work_of_following_does_not_grow_with_the_transcript(form, transcript, monkeypatch):
    monkeypatch.setattr(following, "TAIL_BYTES", 20_000)
    lines_read, read = [], following._read
    monkeypatch.setattr(following, "_read", lambda *given: lines_read.append(1) or read(*given))
    costs = []
    for sessions in (10, 100):
        first = follow(form, transcript(SESSION * sessions))
        assert (first.turns[-1].session, first.turns[-1].turn.reply) == ("s1", "It is closed.")
        assert len(lines_read) < 150
        lines_read.clear()
        later = follow(form, transcript(SESSION * (sessions + 1)), first.position)
        assert [each.turn.branch for each in later.turns] == ["refunds"] * 3
        costs.append(len(lines_read))
        lines_read.clear()
    assert costs[0] == costs[1]


@pytest.mark.parametrize("form", ["claude-code"])
def test_a_rewritten_transcript_is_read_anew(transcript):
    position = follow("claude-code", transcript(SESSION)).position
    turns = follow("claude-code", transcript([("user", "Other words"), *SESSION]), position).turns
    assert len(turns) == 3


def test_a_hosts_transcripts_are_listed_oldest_first(tmp_path):
    new, old = (write(tmp_path / f".claude/projects/-a/{name}.jsonl", "") for name in "ab")
    os.utime(old, (1, 1))
    write(tmp_path / ".claude/projects/-a/b/subagents/agent-1.jsonl", "")
    rollout = write(tmp_path / "moved/archived_sessions/rollout-1.jsonl.zst", "")
    assert transcripts_of("claude-code", tmp_path, {}) == [old, new]
    assert transcripts_of("codex", tmp_path, {"CODEX_HOME": str(tmp_path / "moved")}) == [rollout]
    assert transcripts_of("hermes", tmp_path, {}) == []


@pytest.mark.parametrize("form", ["gemini", "cursor", "specstory"])
def test_a_folder_that_is_not_in_the_transcript_is_found_from_its_place(form, store, tmp_path):
    repository = tmp_path / "my-shop"
    write(repository / ".git/config", '[remote "origin"]\nurl = git@github.com:acme/shop.git')
    write(tmp_path / "tmp/shop/.project_root", str(repository))
    slug = "-".join(repository.parts[1:]).replace("_", "-")
    folder = {
        "gemini": tmp_path / "tmp/shop/chats",
        "cursor": tmp_path / "projects" / slug / "agent-transcripts",
        "specstory": repository / ".specstory/history",
    }[form]
    _, name, render = FORMATS[form]
    import_path(store, write(folder / name, render(SESSION[:1])))
    assert the(store, f"User: {ASKED}").project == "github.com/acme/shop"


def test_terminal_colours_are_dropped(transcript, store):
    assert (
        import_path(store, transcript([("user", "Fix the \x1b[31mred\x1b[0m build\x07")])).added
        == 1
    )
    assert exchange(store, "red").title == "Fix the red build"
