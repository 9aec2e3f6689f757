"""Whatever bytes arrive, a decoder returns or raises `Invalid`, and a relay answers."""

import random
from contextlib import suppress

import pytest
from msgspec.structs import replace

from hmsync_protocol import messages, wire
from hmsync_protocol.entries import check_entry
from hmsync_protocol.login import normal_address, sign_login
from hmsync_protocol.records import check_record
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid, Item
from tests.protocol.samples import ENTRY, FOUND, LAPTOP, MESSAGES, RECORDS, SPACE
from tests.support.damage import ROUNDS, mutants
from tests.support.relay import InProcessRelay


def signed_mutants(label, item, rounds):
    """What a hostile member can make: any body at all, under a good signature."""
    for body in mutants(item.body, rounds):
        yield replace(item, body=body, signature=wire.sign(LAPTOP.private, label, body))


@pytest.mark.parametrize("message", MESSAGES, ids=lambda message: type(message).__name__)
def test_a_message_that_decodes_can_be_sent_on(message):
    for data in mutants(wire.encode(message)):
        try:
            decoded = wire.decode(data, type(message))
        except Invalid:
            continue
        assert wire.decode(wire.encode(decoded), type(message)) == decoded


@pytest.mark.parametrize(
    "data",
    [
        b"\x81\xa1x" + b"\x91" * 500_000,
        b"\x81\xa6chunks\xdd\xff\xff\xff\xff",
        b"\xdf\xff\xff\xff\xff",
        b"\x81\xa4body\xc6\xff\xff\xff\xff",
    ],
    ids=["deep", "long array", "long map", "long bytes"],
)
def test_claimed_sizes_and_depth_are_not_believed(data):
    with pytest.raises(Invalid):
        wire.decode(data, Item)


def test_any_records_that_pass_their_checks_resolve():
    passed = [FOUND]
    for record in RECORDS.values():
        for item in signed_mutants("record", record.item, ROUNDS // 3):
            with suppress(Invalid):
                passed.append(check_record(item, SPACE))
    roster = Roster(passed)
    assert len(roster.records) > len(RECORDS)
    assert roster.membership == Roster(reversed(passed)).membership


def test_a_relay_stores_just_the_entries_that_pass_their_checks():
    relay = InProcessRelay()
    login = sign_login(LAPTOP.private, relay.address, relay.relay.sessions.challenge().challenge)
    session = relay.relay.sessions.login(login).session
    uploads = tuple(signed_mutants("entry", ENTRY.item, ROUNDS))
    part = messages.SpaceRequest(SPACE, records=(FOUND.item,), entries=uploads, token=relay.token)
    assert relay.call(messages.SYNC, session, wire.encode(messages.SyncRequest((part,))))[0] == 200
    stored = relay.items()
    assert (
        relay.entry_ids() == [check_entry(stored[id], SPACE).id for id in relay.entry_ids()] != []
    )

    cursor = messages.Cursor().after(relay.entry_ids()[0])
    part = replace(
        part, entries=(ENTRY.item,), roster_cursor=messages.Cursor(), entry_cursor=cursor
    )
    requests = mutants(wire.encode(messages.SyncRequest((part,))), ROUNDS // 3)
    assert {relay.call(messages.SYNC, session, body)[0] for body in requests} == {200, 400}


def test_a_normal_address_is_its_own_normal_form():
    chance = random.Random(0)
    pieces = [*"/:[].@%?#- \tAé℀。\u3000", "::1", "443", "80", "[v1.x]", "[::1]", "host", "xn--"]
    for _ in range(ROUNDS * 20):
        try:
            address = normal_address("https://" + "".join(chance.choices(pieces, k=3)))
        except Invalid:
            continue
        assert normal_address(address) == address
