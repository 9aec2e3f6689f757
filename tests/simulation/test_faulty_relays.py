"""Relays that lose, withhold or lie, at the moments when that does most harm."""

import itertools

import pytest
from msgspec.structs import replace

from hmsync.sync.client import Response
from hmsync.sync.log import roster_log
from hmsync.sync.spaces import invites, joining, membership
from hmsync.sync.tables import relay_state
from hmsync_protocol import messages, records, wire
from hmsync_protocol.messages import Page, Refusal, SpaceReply, SyncReply
from tests.simulation.stories import newest_entry, standing, sync, texts
from tests.simulation.world import DAY, HONEST, OTHER


def intercept(monkeypatch, device, change):
    """`change` sees each answer for a space before the device does."""

    def post(url, route, session, body):
        response = device.world.deliver(device, url, route, session, body)
        if route != messages.SYNC or response.status != 200:
            return response
        reply = wire.decode(response.body, SyncReply)
        spaces = tuple(map(change, reply.spaces))
        return Response(200, wire.encode(replace(reply, spaces=spaces)))

    monkeypatch.setattr(device, "post", post)


def without_chunks(answer):
    items = (
        replace(each, item=replace(each.item, chunks=(b"",))) if each.item else each
        for each in answer.entries.items
    )
    return replace(answer, entries=replace(answer.entries, items=tuple(items)))


def fetch_only_the_header(monkeypatch, writer, reader):
    writer.add("withheld")
    writer.sync_with(OTHER)
    intercept(monkeypatch, reader, without_chunks)
    reader.sync_with(OTHER)
    monkeypatch.delattr(reader, "post")


def test_a_relay_refilled_with_the_same_ids_but_fewer_chunks_is_noticed(personal, monkeypatch):
    world, a, b, c = personal
    fetch_only_the_header(monkeypatch, a, b)
    a.sync_with(HONEST)
    world.relays[HONEST].restore(world.backups[HONEST])
    sync(b, a, c)
    assert texts(b) == texts(c) == ["withheld"]


def test_a_withheld_chunk_shows_as_a_gap_and_an_erased_one_does_not(personal, monkeypatch):
    _, a, b, c = personal
    fetch_only_the_header(monkeypatch, a, b)
    assert standing(b).gaps == 1
    sync(a, b)
    assert standing(b).gaps == 0
    a.service.purge(a.places())
    sync(a, c)
    assert standing(c).gaps == 0


def test_a_chunk_that_arrives_during_an_upload_is_sent_after_it(personal, monkeypatch):
    world, a, b, _ = personal
    fetch_only_the_header(monkeypatch, a, b)
    id = newest_entry(a)

    def meanwhile(answer):
        if id in world.relays[HONEST].items() and not texts(b):
            monkeypatch.delattr(b, "post")
            with b.changing() as replica:
                relay_state.start_over(replica, relay_state.to(replica, OTHER))
            b.sync_with(OTHER)
        return answer

    intercept(monkeypatch, b, meanwhile)
    sync(b)
    assert texts(b) == ["withheld"] and all(world.relays[HONEST].items()[id].chunks)


def never_level(number, answer):
    """Claims, after each upload, that there is more to read."""
    page = answer.entries
    return replace(answer, entries=Page(length=page.length + 1)) if page.items else answer


def forgetful(number, answer):
    stranger = SpaceReply(answer.space, Refusal("not_member", ""))
    return stranger if number % 2 == 0 else answer


@pytest.mark.parametrize("lie", [never_level, forgetful])
def test_a_relay_cannot_keep_a_session_going(personal, monkeypatch, lie):
    world, a, _, _ = personal
    relay, numbers = world.relays[OTHER], itertools.count()
    before = relay.snapshot()
    a.add("again and again")

    def change(answer):
        number = next(numbers)
        assert number < 200, "the session does not end"
        relay.restore(before)
        return lie(number, answer)

    intercept(monkeypatch, a, change)
    assert a.sync_with(OTHER).spaces[a.space].failure.code == "inconsistent"


def test_one_relay_cannot_refuse_an_invite_for_all(personal, monkeypatch):
    world, a, _, _ = personal
    code = invites.decode_code(invites.create(a.replicas, a.space, None, None, DAY).code)
    for url in code.relays:
        a.sync_with(url)
    new, calls = world.blank("new", "ada"), itertools.count()
    refusal = SpaceReply(world.space_id, Refusal("removed", ""))
    intercept(monkeypatch, new, lambda answer: answer if next(calls) else refusal)
    joining.join(new.replicas, new.post, code, None)
    assert new.roster.role(new.key) == "admin"


def test_a_damaged_company_roster_does_not_stop_the_recovery_of_personal(company):
    world, ada, _, _ = company
    with ada.changing() as replica:
        roster_log.consent(replica, world.words)
    ada.sync_with(HONEST)
    world.relays[HONEST].damage(world.space_id)
    new = world.blank("new", "ada")
    joining.recover(new.replicas, new.post, HONEST, world.words)
    assert new.roster.role(new.key) == "admin"


def test_a_stream_of_writes_does_not_keep_a_session_going(personal, monkeypatch):
    _, a, b, _ = personal

    def write(answer):
        assert len(a.places()) < 20, "the session does not end"
        a.add(f"number {len(a.places())}")
        return answer

    intercept(monkeypatch, a, write)
    a.sync_with(HONEST)
    monkeypatch.delattr(a, "post")
    sync(a, b)
    assert texts(a) == texts(b)


def test_entries_behind_a_damaged_record_arrive_when_it_is_mended_amid_a_backlog(
    personal, monkeypatch
):
    world, a, b, _ = personal
    with a.changing() as replica:
        roster_log.append(replica, records.ShareKeys(()))
    a.add("first")
    sync(a)
    world.relays[HONEST].damage(a.roster.heads[0])
    sync(b)
    assert texts(b) == []
    for text in ("second", "third"):
        a.add(text)
        sync(a)
    monkeypatch.setattr("hmsync_relay.storage.places.PAGE_ITEMS_MAX", 1)
    sync(b)
    assert texts(b) == ["first", "second", "third"]


def test_a_gap_does_not_make_a_removal_hold_what_had_been_applied(personal):
    _, a, b, c = personal
    b.add("lost")
    b.sync_with(OTHER)
    b.sql.execute("DELETE FROM sync_unsent")
    b.add("applied")
    sync(b)
    sync(a)
    membership.remove_device(a.replicas, a.space, b.key, None)
    sync(a, c)
    assert texts(a) == texts(c) == ["applied"]
