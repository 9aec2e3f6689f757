"""What a person keeps out of memory stays out: of exchanges, handoffs, and later imports."""

import pytest

from hmsync.transfer import import_path
from tests.support.agents import ClaudeSession, HostSession, exchanges
from tests.support.transcripts import cursor, specstory
from tests.support.transfer import as_lines, write

FIRST, LAST = ("Draft the spring rota", "Drafted."), ("Print the rota", "Printed.")
SECRET = ("We decided to let Marlowe go in June", "Marlowe is off the rota.")


@pytest.fixture(params=["transcript", "events"])
def agent(request, shop, monkeypatch):
    monkeypatch.chdir(shop)
    return ClaudeSession(shop) if request.param == "transcript" else HostSession(shop)


def finish(agent, store):
    """With a summary that retells the secret, as the host's model would write it."""
    agent.raw("PostCompact", compact_summary="The rota leaves out Marlowe, who goes in June.")
    agent.exchange(*LAST)
    agent.end()
    if isinstance(agent, ClaudeSession):
        import_path(store, agent.transcript)
    with store._device.core.db.read() as connection:
        assert "Marlowe" not in repr(list(connection.execute("SELECT state FROM agent_sessions")))
    assert "Marlowe" not in repr(store.list(status="any"))
    assert [memory.session for memory in store.list(tags=["handoff"])].count(agent.id) == 1
    return exchanges(store)


def test_private_tags(agent, store):
    agent.exchange(
        *(f"{said} <private>{secret}</private>" for said, secret in zip(FIRST, SECRET, strict=True))
    )
    assert finish(agent, store) == [FIRST, LAST]


@pytest.mark.parametrize("opening", ["Off the record: ", "[Image #1] don't remember this, "])
def test_off_the_record_holds_until_the_person_speaks_again(agent, store, opening):
    agent.exchange(*FIRST)
    agent.exchange(opening + SECRET[0], SECRET[1])
    agent.exchange("<task-notification>done</task-notification>", "Marlowe's letter is sent.")
    assert finish(agent, store) == [FIRST, LAST]


@pytest.mark.parametrize("during_the_turn", [False, True])
def test_a_pause(agent, store, cli, shop, during_the_turn):
    agent.exchange(*FIRST)
    ask, answer = getattr(agent, "ask", agent.prompt), getattr(agent, "answer", agent.reply)
    if during_the_turn:
        ask(SECRET[0])
    assert cli("session", "pause", "--json").json == {"id": "one", "paused": True}
    if not during_the_turn:
        ask(SECRET[0])
    answer(SECRET[1])
    assert HostSession(shop, "status-line").raw("Status").endswith("paused\n")
    ask("And tell Marlowe")
    assert cli("session", "resume", "one").code == 0
    answer("Marlowe is told.")
    assert finish(agent, store) == [FIRST, LAST]
    assert store.search("recording paused") == []


def test_a_pause_is_for_one_session(claude, shop, store, cli):
    claude.start()
    cli("session", "pause", "one")
    claude.exchange(*SECRET)
    HostSession(shop, id="two").exchange(*FIRST)
    assert exchanges(store) == [FIRST]
    assert "hmsync session list" in cli("session", "pause", "no-such-session").err


@pytest.mark.parametrize("is_answered", [True, False])
def test_erasing_the_last_turn(agent, store, cli, is_answered):
    agent.exchange(*FIRST)
    cli("checkpoint")
    if is_answered:
        agent.exchange(*SECRET)
        cli("checkpoint")
    else:
        getattr(agent, "ask", agent.prompt)(SECRET[0])
    assert "--yes" in cli("session", "erase-last").err
    assert "Marlowe" in cli("session", "erase-last", "--yes").out
    assert [memory.title for memory in store.list(tags=["handoff"])] == [FIRST[0]]
    assert finish(agent, store) == [FIRST, LAST]


def test_a_purge_by_id(agent, store):
    agent.exchange(*FIRST)
    agent.exchange(*SECRET)
    store.forget(store.list()[0].id, purge=True)
    assert finish(agent, store) == [FIRST, LAST]


def test_turns_while_capture_was_off_are_not_read_later(session, shop, store, cli, monkeypatch):
    monkeypatch.chdir(shop)
    session.exchange(*FIRST)
    cli("project", "capture", "off")
    session.exchange(*SECRET)
    session.ask("And tell Marlowe")
    cli("project", "capture", "on")
    session.exchange(*LAST)
    session.end()
    assert exchanges(store) == [FIRST, LAST]


@pytest.mark.parametrize(
    "task",
    [
        "# Overview\n\nGenerate 0 to 3 hyperpersonalized suggestions about the spring rota",
        "This is an app-generated request. Name the thread about the spring rota.",
    ],
)
def test_a_hosts_own_task_is_neither_stored_nor_answered(shop, store, task):
    store.add("The spring rota has suggestions for each thread")
    agent = HostSession(shop, "codex")
    assert not agent.prompt(task)
    agent.reply('{"title": "Spring rota"}')
    agent.end()
    assert store.count() == 1


def test_a_pause_holds_in_a_fork_that_repeats_its_turns(session, store, cli):
    session.exchange(*FIRST)
    cli("session", "pause", "one")
    session.exchange(*SECRET)
    cli("session", "resume", "one")
    fork = ClaudeSession(session.folder, id="two")
    fork.transcript.write_text(session.transcript.read_text().replace('"one"', '"two"'))
    fork.start("fork")
    assert finish(fork, store) == [FIRST, LAST]


def test_a_pause_holds_where_the_transcript_gives_only_the_minute(shop, store, cli):
    agent, path = HostSession(shop, "cursor"), shop.parent / "one.jsonl"
    steps = [("user", SECRET[0]), ("agent", SECRET[1])]
    agent.raw("sessionStart")
    cli("session", "pause", "one")
    agent.raw("beforeSubmitPrompt", prompt=SECRET[0], transcript_path=str(path))
    path.write_text(as_lines(cursor(steps)))
    agent.raw("afterAgentResponse", text=SECRET[1], transcript_path=str(path))
    import_path(store, path)
    assert exchanges(store) == []


@pytest.mark.parametrize("choice", ["pause", "erase-last"])
def test_specstorys_copy_brings_back_nothing(session, store, cli, tmp_path, choice):
    session.exchange(*FIRST)
    if choice == "pause":
        cli("session", "pause", "one")
    session.exchange(*SECRET)
    if choice == "erase-last":
        cli("session", "erase-last", "one", "--yes")
    copy = specstory(zip(["user", "agent"] * 2, FIRST + SECRET, strict=True))
    copy = copy.replace("# Refunds", "<!-- Claude Code Session one -->\n\n# Refunds")
    import_path(store, write(tmp_path / "copy.md", copy))
    assert exchanges(store) == [FIRST]


@pytest.mark.parametrize("secret", [f"Off the record: {SECRET[0]}", "<private>Marlowe</private>"])
def test_an_applications_chat_can_go_off_the_record(store, secret):
    texts = [*FIRST, secret, SECRET[1], *LAST]
    added = store.add_messages(zip(["user", "assistant"] * 3, texts, strict=True))
    assert [memory.text for memory in added] == [*FIRST, *LAST]
