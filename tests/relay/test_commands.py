"""The operator's commands, run beside a live relay."""

import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from itertools import cycle

import apsw
import pytest
from click.testing import CliRunner

from hmsync_protocol import messages
from hmsync_protocol.messages import InviteBlob, SyncReply, SyncRequest
from hmsync_relay.cli import command
from hmsync_relay.storage import backups, schema
from tests.support.postgres import free_port
from tests.support.protocol import Key, Team, codes
from tests.support.relay import TOKEN, InProcessRelay, ThreadRelay


def run(relay, *arguments):
    where = ["--database-url", relay.database_url] if relay.database_url else ["--data", relay.data]
    return CliRunner().invoke(
        command, [*map(str, arguments), *map(str, where)], catch_exceptions=False
    )


def value(relay, *arguments):
    result = run(relay, *arguments, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def failure(relay, *arguments):
    result = run(relay, *arguments)
    assert result.exit_code and not result.stdout
    return result.stderr


def test_a_token_works_until_it_is_spent_or_revoked(relay, dial, team):
    client = dial(relay.url, team.founder).login()
    token = value(relay, "token", "issue", "Zoë's team", "--spaces", 1)["token"]
    assert codes(client.publish(team, token)) == []
    assert "all its 1 spaces" in client.publish(Team(team.founder), token).refusal.message
    assert "1 of 1" in run(relay, "token", "list").stdout
    assert "Choose another name" in failure(relay, "token", "issue", "Zoë's team")

    value(relay, "token", "revoke", "Zoë's team")
    assert "revoked" in client.publish(Team(team.founder), token).refusal.message
    assert codes(client.push(team, team.entry(b"the space carries on"))) == []
    assert token not in str(relay.sql("SELECT * FROM tokens"))


def test_a_race_cannot_take_a_token_past_its_limit(relay, start, dial):
    nodes = [
        relay,
        start("second", database_url=relay.database_url) if relay.database_url else relay,
    ]
    token = value(relay, "token", "issue", "racer", "--spaces", 3)["token"]
    teams = [Team() for _ in range(16)]
    clients = [
        dial(node.url, team.founder).login()
        for node, team in zip(cycle(nodes), teams, strict=False)
    ]
    with ThreadPoolExecutor(len(teams)) as threads:
        replies = threads.map(lambda client, team: client.publish(team, token), clients, teams)
    assert sorted(map(codes, replies)) == [[]] * 3 + [["token"]] * 13
    assert len(value(relay, "space", "list")) == 3


def test_compacting_leaves_purged_chunks_in_no_table(relay, founder, team):
    def files():
        if not relay.database_url:
            return relay.stored_bytes()
        relay.sql("CHECKPOINT")
        rows = relay.sql(
            """SELECT pg_read_binary_file(pg_relation_filepath(relation)) FROM pg_class,
            unnest(ARRAY[oid, reltoastrelid]) AS relation WHERE oid = 'places'::regclass"""
        )
        return b"".join(file for (file,) in rows)

    small, large, kept = os.urandom(100), os.urandom(500_000), team.entry(os.urandom(100))
    entries = [team.entry(small), team.entry(large)]
    founder.push(team, *entries, kept)
    relay.sql("ANALYZE")
    before = files()
    assert small in before and large[:32] in before
    founder.push(team, team.entry(erases=[(entry, (0,)) for entry in entries]))
    value(relay, "compact")
    after = files()
    assert small not in after and large[:32] not in after and len(after) < len(large)
    assert founder.pull(team)[0][2].item == kept.item
    if relay.database_url:
        assert relay.sql("SELECT 1 FROM pg_stats WHERE attname IN ('item', 'box')") == []


def test_compacting_as_a_role_that_may_not_is_no_success(cluster, start):
    relay = start(database_url=cluster.new_database())
    relay.sql("CREATE ROLE guest LOGIN IN ROLE pg_read_all_data")
    relay.sql(f"GRANT CREATE ON SCHEMA {relay.database_url.rpartition('=')[2]} TO guest")
    guest = ThreadRelay(relay.data, database_url=relay.database_url.replace("relay@", "guest@"))
    assert "owns" in failure(guest, "compact")


def test_an_upload_waits_for_a_commands_lock_while_reads_carry_on(start, found, dial, team):
    relay = start()
    founder, reader = found(relay.url), dial(relay.url, Key())
    with closing(apsw.Connection(str(relay.data / "relay.db"))) as other:
        other.set_busy_timeout(10_000)
        other.execute("BEGIN IMMEDIATE")
        with ThreadPoolExecutor(1) as thread:
            pushed = thread.submit(founder.push, team, team.entry(b"chunk"))
            assert not wait([pushed], timeout=0.2).done
            assert reader.send("/readyz", method="GET").status == 200
            other.execute("COMMIT")
    assert codes(pushed.result()) == []


def test_quotas_apply_at_once(relay, founder, team):
    entry = team.entry(bytes(5000))
    value(relay, "quota", "2.5kB")
    assert codes(founder.push(team, entry)) == ["quota"]
    value(relay, "quota", "1MiB", "--space", team.id.hex()[:5])
    assert codes(founder.push(team, entry)) == []
    [listed] = value(relay, "space", "list")
    assert (listed["id"], listed["entries"], listed["quota"]) == (team.id.hex(), 1, 2**20)
    assert 5000 < listed["used"] < 7000
    value(relay, "quota", "default", "--space", team.id.hex())
    assert "2.5 kB" in run(relay, "space", "list").stdout


def test_a_deleted_space_stays_away_until_it_is_allowed(relay, founder, team):
    other = Team(team.founder)
    founder.publish(other, TOKEN)
    founder.push(team, team.entry(b"chunk"))
    assert "--yes" in failure(relay, "space", "delete", team.id.hex())
    assert "not been deleted" in failure(relay, "space", "allow", team.id.hex())
    value(relay, "space", "delete", team.id.hex(), "--yes")
    assert list(relay.items()) == [other.id]
    assert codes(founder.publish(team, TOKEN)) == ["deleted"]
    value(relay, "space", "allow", team.id.hex())
    assert codes(founder.push(team, team.entry(b"back"), records=team.items, token=TOKEN)) == []


def test_a_notice_is_sent_until_it_expires_or_is_cleared(relay, founder):
    def notice():
        return founder.call(messages.SYNC, SyncRequest(()), SyncReply).notice

    value(relay, "notice", "Moving on Friday;\n 'бэкап' 100%")
    assert notice() == "Moving on Friday; 'бэкап' 100%"
    relay.sql("UPDATE relay SET notice_expires = 1")
    assert notice() == ""
    value(relay, "notice", "Back")
    value(relay, "notice", "--clear")
    assert notice() == ""


@pytest.mark.parametrize("into", ["sqlite", "postgres"])
def test_a_live_backup_restores_into_either_kind(
    relay, founder, team, tmp_path, dial, request, into
):
    invite = team.invite(Key().person)
    entries = [team.entry(os.urandom(20)) for _ in range(backups.ROWS_AT_ONCE + 5)]
    purge = team.entry(erases=[(entries[0], (0,))])
    founder.push(
        team, *entries, purge, records=team.items, invites=(InviteBlob(invite.public, b"k"),)
    )
    value(relay, "token", "issue", "ops")
    value(relay, "quota", "3GB")
    assert value(relay, "backup", tmp_path / "backup")["spaces"] == 1
    assert relay.sql("SELECT secret FROM relay")[0][0] not in (tmp_path / "backup").read_bytes()

    url = request.getfixturevalue("cluster").new_database() if into == "postgres" else None
    restored = ThreadRelay(tmp_path / "restored", database_url=url)
    value(restored, "restore", tmp_path / "backup")
    for table, key in backups.TABLES.items():
        everything = f"SELECT * FROM {table} ORDER BY {', '.join(key)}"
        assert relay.sql(everything) != []
        # An invite may have been used since, so its keys must come from its inviter again.
        assert restored.sql(everything) == ([] if table == "invites" else relay.sql(everything))
    assert value(restored, "space", "list") == value(relay, "space", "list")
    with restored:
        assert dial(restored.url, team.founder).login().pull(team) == founder.pull(team)
    assert "already holds spaces" in failure(restored, "restore", tmp_path / "backup")


def test_a_backup_covers_every_table():
    tables = InProcessRelay().sql("SELECT name FROM sqlite_schema WHERE type = 'table'")
    left_out = {"migrations", "mailboxes"}  # a mailbox that came back would allow another attempt
    assert {name for (name,) in tables} == {*backups.TABLES, "relay", *left_out}


def test_files_are_the_owners_alone_and_never_overwritten(start, tmp_path):
    relay, backup = start(), tmp_path / "backup"
    value(relay, "backup", backup)
    assert "already exists" in failure(relay, "backup", backup)
    if sys.platform != "win32":
        assert {path.stat().st_mode & 0o077 for path in (backup, *relay.data.iterdir())} == {0}
    assert "-wal" in failure(relay, "restore", relay.data / "relay.db")
    backup.write_bytes(backup.read_bytes()[:10_000])
    assert "not a usable backup" in failure(relay, "restore", backup)


def test_a_migration_is_atomic_and_a_newer_schema_is_refused(relay, monkeypatch):
    added = ("CREATE TABLE later (value BIGINT)",)
    with monkeypatch.context() as newer:
        newer.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, (*added, "not SQL")])
        assert "hmsync-relay migrate" in failure(relay, "space", "list")
        with suppress(apsw.SQLError):
            failure(relay, "migrate")
        schema.MIGRATIONS[-1] = added
        assert value(relay, "migrate") == {"schema": 3}
    assert "Upgrade hmsync" in failure(relay, "migrate")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["quota", "lots"], "like 500MB"),
        (["quota", "999999999TB"], "like 500MB"),
        (["quota", "1GB", "--space", "abcd"], "space list"),
        (["space", "delete", "", "--yes"], "space list"),
        (["token", "revoke", "nobody"], "token list"),
        (["token", "issue", "(environment)"], "starting with a letter"),
        (["notice"], "--clear"),
        (["notice", "\x1b[2J"], "plain text"),
        (["notice", "x" * 2001], "2000"),
        (["backup", "/no/such/folder/backup"], "Check the path"),
        (["restore", __file__], "not a usable backup"),
        (["serve", "--public-url", "relay.test"], "https://"),
        (["serve", "--trusted-proxy", "proxy"], "--trusted-proxy"),
        (["serve", "--tls-cert", __file__], "PEM"),
    ],
)
def test_bad_input_names_the_next_step(start, arguments, message, monkeypatch):
    monkeypatch.setattr("hmsync_relay.cli.serve.log_to_stderr", lambda level: None)
    assert message in failure(start(), *arguments)


@pytest.mark.parametrize(
    ("url", "message"),
    [
        (None, "no relay database"),
        ("mysql://relay:hunter2@127.0.0.1/relay", "postgresql://"),
        ("postgresql://relay:hunter2/@127.0.0.1/relay", "percent-encoded"),
        ("postgresql://relay:hunter2@127.0.0.1:{port}/relay", "Check that it is running"),
    ],
)
def test_a_wrong_database_is_explained_without_its_password(tmp_path, url, message):
    pytest.importorskip("asyncpg")
    absent = ThreadRelay(tmp_path / "typo", database_url=url and url.format(port=free_port()))
    said = failure(absent, "space", "list")
    assert message in said
    assert "hunter2" not in said
    assert not absent.data.exists()
