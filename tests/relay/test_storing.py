"""Storing and reading, on each back end."""

import os
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from hmsync_protocol import limits, messages, wire
from hmsync_protocol.messages import Cursor, Logged, SpaceRequest, SyncReply, SyncRequest
from hmsync_protocol.records import Enrol
from tests.support.protocol import Key, Team, codes
from tests.support.relay import TOKEN


def logged(*entries):
    return [Logged(entry.id, entry.item) for entry in entries]


def test_entries_come_back_in_order_from_any_cursor(founder, team):
    first, second, third = (team.entry(b"chunk") for _ in range(3))
    assert codes(founder.push(team, first, second)) == []
    items, cursor = founder.pull(team)
    founder.push(team, third)
    assert items == logged(first, second)
    assert founder.pull(team, cursor)[0] == logged(third)


def test_a_repeated_upload_changes_nothing(relay, founder, team):
    entry = team.entry(b"chunk")
    founder.push(team, entry, entry)
    used = relay.sql("SELECT used FROM spaces")
    assert codes(founder.push(team, entry, records=team.items)) == []
    assert founder.pull(team)[0] == logged(entry)
    assert relay.sql("SELECT used FROM spaces") == used


def test_a_request_is_not_sent_its_own_uploads(founder, team):
    first, second = team.entry(b"one"), team.entry(b"two")
    assert founder.push(team, first, entry_cursor=Cursor()).entries.items == (Logged(first.id),)
    page = founder.push(team, second, entry_cursor=Cursor()).entries
    assert list(page.items) == [*logged(first), Logged(second.id)]


def test_a_cursor_from_another_history_resets(founder, team):
    entry = team.entry(b"chunk")
    founder.push(team, entry)
    for cursor in (Cursor().after(bytes(32)), Cursor(2**53, bytes(32)), Cursor(0, b"x")):
        page = founder.sync(team, entry_cursor=cursor).entries
        assert (page.reset, page.length, list(page.items)) == (True, 1, logged(entry))


def test_a_reply_is_bounded_across_its_spaces(founder, team):
    other = Team(team.founder)
    founder.publish(other, TOKEN)
    founder.push(other, other.entry(b"small"))
    large = [team.entry(os.urandom(700_000)) for _ in range(4)]
    for entry in large:
        founder.push(team, entry)
    asked = tuple(SpaceRequest(t.id, entry_cursor=Cursor()) for t in (team, other))
    first, second = founder.call(messages.SYNC, SyncRequest(asked), SyncReply).spaces
    assert (len(first.entries.items), first.entries.length) == (3, 4)
    assert (len(second.entries.items), second.entries.length) == (0, 1)
    assert founder.pull(team)[0] == logged(*large)


def test_entries_wait_until_the_roster_has_been_read(founder, team, monkeypatch):
    monkeypatch.setattr("hmsync_relay.storage.places.PAGE_ITEMS_MAX", 2)
    team.add()
    founder.publish(team)
    reply = founder.sync(team, roster_cursor=Cursor(), entry_cursor=Cursor())
    assert (len(reply.roster.items), reply.roster.length, reply.entries) == (2, 3, None)


def test_records_are_logged_parents_first(founder, team):
    team.add()
    founder.sync(team, records=team.items[::-1])
    page = founder.sync(team, roster_cursor=Cursor()).roster
    assert list(page.items) == logged(*team.records)


def test_one_bad_upload_does_not_stop_the_rest(founder, team):
    good, bad = team.entry(b"good"), team.entry(b"bad")
    newer = replace(bad.item, body=wire.encode(replace(bad.header, version=limits.VERSION + 1)))
    uploads = (
        replace(bad.item, signature=bytes(64)),
        replace(bad.item, chunks=(b"altered",)),
        Team(team.founder).entry(b"of another space").item,
        newer,
        team.entry(b"by a stranger", by=Key()).item,
        good.item,
    )
    reply = founder.sync(team, entries=uploads)
    assert codes(reply) == ["malformed", "malformed", "malformed", "upgrade", "roster"]
    assert founder.pull(team)[0] == logged(good)


def test_chunks_that_arrive_later_reach_readers_who_are_past_the_entry(founder, team):
    entry = team.entry(b"one", b"two")
    founder.sync(team, entries=(replace(entry.item, chunks=(b"one", b"")),))
    _, cursor = founder.pull(team)
    founder.sync(team, entries=(replace(entry.item, chunks=(b"", b"two")),))
    assert founder.pull(team, cursor)[0] == logged(entry)
    assert founder.pull(team)[0] == logged(entry, entry)


def test_an_entry_cannot_outgrow_the_limit_piece_by_piece(founder, team):
    entry = team.entry(bytes(500_000), bytes(500_001))
    one, two = entry.item.chunks
    founder.sync(team, entries=(replace(entry.item, chunks=(one, b"")),))
    assert codes(founder.sync(team, entries=(replace(entry.item, chunks=(b"", two)),))) == [
        "too_large"
    ]


def test_damaged_entries_spare_the_rest_and_an_honest_copy_repairs_them(relay, founder, team):
    flipped, shredded, sound = (team.entry(b"chunk") for _ in range(3))
    founder.push(team, flipped, shredded, sound)
    relay.damage(flipped.id)
    relay.sql("UPDATE places SET item = $1 WHERE id = $2", b"\xc1", shredded.id)
    items, cursor = founder.pull(team)
    assert [item in logged(flipped, shredded, sound) for item in items] == [False, False, True]
    founder.push(team, flipped, shredded, sound)
    assert founder.pull(team, cursor)[0] == logged(flipped, shredded)


def test_a_damaged_record_is_repaired_by_the_device_that_it_shut_out(relay, founder, team, dial):
    laptop = Key()
    enrolment = team.sign(team.founder, Enrol(laptop.identity))
    team.add()
    founder.publish(team)
    relay.damage(enrolment.id)
    client = dial(relay.restart().url, laptop).login()
    assert codes(client.sync(team)) == ["not_member"]
    assert codes(client.sync(team, records=(enrolment.item,))) == []
    assert codes(client.push(team, team.entry(b"chunk", by=laptop))) == []


def test_concurrent_writers_and_roster_changes_all_land(relay, founder, team, dial):
    def write(made):
        client = dial(relay.url, team.founder).login()
        record, entries = made
        assert codes(client.sync(team, records=(record.item,))) == []
        return [codes(client.push(team, entry)) for entry in entries]

    entries = [[team.entry(b"chunk") for _ in range(10)] for _ in range(6)]
    root = team.records[0]
    records = [team.sign(team.founder, Enrol(Key().identity), after=root) for _ in entries]
    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(write, zip(records, entries, strict=True))) == [[[]] * 10] * 6
    stored = [place.id for place in founder.pull(team)[0]]
    assert sorted(stored) == sorted(entry.id for some in entries for entry in some)
    assert founder.sync(team, roster_cursor=Cursor()).roster.length == 7
