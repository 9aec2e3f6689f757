"""Several nodes on one PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from hmsync_protocol import messages
from hmsync_protocol.messages import Cursor
from hmsync_protocol.records import Remove
from hmsync_relay.database import connect
from tests.support.protocol import codes, heard, watching
from tests.support.relay import ThreadRelay, eventually


@pytest.fixture
def nodes(cluster, tmp_path, stack):
    """Started at the same moment, so that they race to migrate."""
    url = cluster.new_database()
    with ThreadPoolExecutor(2) as threads:
        made = [ThreadRelay(tmp_path / name, database_url=url) for name in "ab"]
        return list(threads.map(stack.enter_context, made))


async def test_nodes_share_sessions_notices_and_removals(nodes, found, dial, team):
    key = team.add()
    founder, member = found(nodes[0].url), dial(nodes[1].url, key)
    member.session = dial(nodes[0].url, key).login().session
    async with watching(member, team) as socket:
        assert await heard(socket) == (3, 0)
        founder.push(team, team.entry(b"chunk"))
        assert await heard(socket) == (3, 1)
    team.sign(team.founder, Remove(people=(key.person,)))
    founder.publish(team)
    assert codes(member.sync(team, entry_cursor=Cursor())) == ["removed"]


def test_a_cursor_never_skips_an_entry_that_commits_late(nodes, found, team):
    slow, quick, reader = found(nodes[0].url), found(nodes[1].url), found(nodes[1].url)
    nodes[0].sql(
        """CREATE FUNCTION dawdle() RETURNS trigger LANGUAGE plpgsql
        AS 'BEGIN PERFORM pg_sleep(0.5); RETURN NULL; END'"""
    )
    nodes[0].sql(
        """CREATE CONSTRAINT TRIGGER late AFTER INSERT ON places INITIALLY DEFERRED
        FOR EACH ROW WHEN (NEW.size > 1000) EXECUTE FUNCTION dawdle()"""
    )
    late, prompt = team.entry(bytes(2000)), team.entry(b"prompt")
    with ThreadPoolExecutor(1) as thread:
        pushed = thread.submit(slow.push, team, late)
        committing = "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"
        eventually(lambda: pushed.done() or nodes[0].sql(committing))
        quick.push(team, prompt)
        first, cursor = reader.pull(team)
    rest, _ = reader.pull(team, cursor)
    assert [place.id for place in first + rest] == [late.id, prompt.id]


async def test_nodes_ride_out_a_database_crash(cluster, nodes, found, team):
    writer, watcher = found(nodes[0].url), found(nodes[1].url)
    async with watching(watcher, team) as socket:
        await heard(socket)
        writer.push(team, team.entry(b"before"))
        assert await heard(socket) == (1, 1)
        cluster.crash()
        try:
            refused = writer.send(messages.SPACES)
            health = [writer.send(path, method="GET").status for path in ("/healthz", "/readyz")]
        finally:
            cluster.start()
        assert (refused.status, refused.headers["Retry-After"], health) == (503, "1", [200, 503])
        assert codes(writer.push(team, team.entry(b"after"))) == []
        assert await heard(socket) == (1, 2)


async def test_a_change_made_while_a_node_was_not_listening_is_still_told(nodes, found, team):
    writer, watcher = found(nodes[0].url), found(nodes[1].url)
    async with watching(watcher, team) as socket:
        await heard(socket)
        listening = "query LIKE 'LISTEN%' OR query = 'SELECT 1'"
        ended = nodes[0].sql(
            f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {listening}"
        )
        writer.push(team, team.entry(b"unannounced"))
        assert len(ended) >= len(nodes)
        assert await heard(socket) == (1, 1)


async def test_relays_in_two_schemas_do_not_hear_each_other(cluster, start, found, team):
    one, other = (found(start(name, database_url=cluster.new_database()).url) for name in "ab")
    async with watching(one, team) as socket:
        await heard(socket)
        other.push(team, team.entry(b"elsewhere"), team.entry(b"elsewhere"))
        one.push(team, team.entry(b"here"))
        assert await heard(socket) == (1, 1)


def test_a_node_vacuums_what_was_purged(cluster, start, found, team):
    def counted(column):
        return relay.sql(f"SELECT pg_stat_get_{column}('places'::regclass)")[0][0]

    relay, entry = start(database_url=cluster.new_database()), team.entry(b"chunk")
    found(relay.url).push(team, entry, team.entry(erases=[(entry, (0,))]))
    relay.stop()  # A session reports its counts when it ends, if not before.
    eventually(lambda: counted("dead_tuples"))
    relay.start()
    eventually(lambda: counted("vacuum_count") and not counted("dead_tuples"))


async def test_commits_are_durable_even_where_the_default_is_not(cluster):
    database = await connect(None, cluster.new_database() + "&synchronous_commit=off", create=True)
    try:
        for _ in range(2):
            async with database.write() as transaction:
                assert (await transaction.fetch("SHOW synchronous_commit"))[0][0] == "on"
    finally:
        await database.close()
