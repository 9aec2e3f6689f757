"""Members who sign whatever they like, and what must still hold for the others."""

import pytest
from msgspec.structs import replace

from hmsync.sync.formats import payloads, sealing
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import outbox, purges, roster_log
from hmsync.sync.spaces import membership, relays
from hmsync_protocol import records
from hmsync_protocol.entries import Erasure
from hmsync_protocol.records import sign_record
from tests.simulation.attacks import content, craft, wrap_junk_for
from tests.simulation.stories import (
    keys,
    newcomer,
    newest_entry,
    person,
    set_role,
    sync,
    texts,
)
from tests.simulation.world import HONEST, OTHER
from tests.support.relay import TOKEN


def remove(admin, member):
    with admin.changing() as replica:
        membership.remove_member(replica, person(member))


def test_a_held_purge_is_not_reissued_for_a_memory_that_it_never_erased(company):
    world, ada, _, cy = company
    ada.add("precious")
    sync(ada, cy)
    [precious], junk = cy.places(), cy.add("junk")
    cy.core.writer.change(precious, added={"derived_from": (junk.id,)})
    sync(cy, ada)
    cy.service.purge([place for place in cy.places() if place.id == junk.id])
    sync(cy, ada)
    with cy.changing() as replica:
        purge = content(payloads.Purge((bytes.fromhex(precious.id),)))
        outbox.add_own(replica, craft(replica, purge, roster=(world.space_id,)))
    sync(cy, ada)
    assert texts(ada) == ["precious"]


def test_what_an_entry_that_is_dated_back_made_a_relay_drop_is_put_back(company):
    world, ada, _, cy = company
    ada.add("precious")
    sync(ada, cy)
    with cy.changing() as replica:
        erases = (Erasure(newest_entry(ada), (0,)),)
        outbox.add_own(replica, craft(replica, roster=(world.space_id,), erases=erases))
    sync(cy)
    assert texts(newcomer(world, ada)) == ["precious"]


def test_what_a_void_device_made_a_relay_drop_is_put_back(company, monkeypatch):
    world, ada, _, cy = company
    ada.add("precious")
    sync(ada, cy)
    erases, puppet = (Erasure(newest_entry(ada), (0,)),), Keys(b"puppet")
    remove(ada, cy)
    with cy.changing() as replica:
        roster_log.append(replica, records.Enrol(puppet.identity))
        outbox.add_own(replica, craft(replica, signer=puppet, erases=erases))
    with monkeypatch.context() as patch:
        patch.setattr(purges, "republish_wrongly_erased", lambda replica: None)
        sync(cy)
    assert texts(newcomer(world, ada)) == ["precious"]


def test_no_version_number_pins_a_relay(company):
    _, ada, bob, cy = company
    for member in (cy, bob):
        with member.changing() as replica:
            outbox.publish(replica, [outbox.Outgoing(payloads.Note("relay", OTHER, 2**53, b"1"))])
        sync(member, ada)
    remove(ada, bob)
    for _ in range(4):
        with ada.changing() as replica:
            relays.remove(replica, OTHER)
        sync(ada, cy)
        assert ada.urls() == cy.urls() == [HONEST]
        relays.add(ada.replicas, ada.post, ada.space, OTHER, TOKEN)
        sync(ada, cy)
        assert ada.urls() == cy.urls() == [HONEST, OTHER]
        with cy.changing() as replica:
            outbox.publish(replica, [outbox.Outgoing(payloads.Note("relay", OTHER, 2**53, b"1"))])
        sync(cy, ada)


def test_copies_of_copies_to_any_depth_do_not_stop_a_sync(company, monkeypatch):
    _, ada, _, cy = company
    monkeypatch.setattr(sealing, "padded_length", lambda length: length)
    with cy.changing() as replica:
        entry = craft(replica, content(payloads.Announce("innermost", 0, 2**33)))
        for _ in range(400):
            outbox.add_own(replica, replace(entry, item=replace(entry.item, chunks=(b"",))))
            entry = craft(replica, content(payloads.Copy(entry.id, 0, entry.item.chunks[0])))
        outbox.add_own(replica, entry)
    cy.add("afterwards")
    sync(cy, ada)
    assert texts(ada) == ["afterwards"]
    assert ada.sql.execute("SELECT message FROM sync_announcements").get == "innermost"


@pytest.mark.parametrize("from_admins", [False, True])
def test_a_member_cannot_keep_a_key_from_others_by_wrapping_junk(company, from_admins):
    world, ada, bob, cy = company
    dee = world.enrol(ada, "dee", "dee", "reader")
    sync(dee, ada, bob, cy)
    with dee.changing() as replica:
        wrap_junk_for(replica, {ada.key, bob.key} if from_admins else {cy.key})
    writer = cy if from_admins else ada
    sync(dee, writer)
    writer.add("for everyone")
    sync(writer, ada, cy)
    assert texts(ada) == texts(cy) == ["for everyone"]


@pytest.mark.parametrize("victim_is_admin", [False, True])
def test_a_promotion_does_not_vouch_for_earlier_false_wraps(company, victim_is_admin):
    world, ada, bob, cy = company
    dee = world.enrol(ada, "dee", "dee", "writer")
    sync(dee, ada, bob, cy)
    with cy.changing() as replica:
        wrap_junk_for(replica, {ada.key, bob.key} if victim_is_admin else {dee.key})
    cy.add("under the spoilt key")
    sync(cy)
    set_role(ada, cy, "admin")
    sync(ada, dee, bob)
    assert texts(ada) == texts(bob) == texts(dee) == ["under the spoilt key"]


def test_a_flood_of_roster_heads_voids_no_removal_and_holds_no_write(company):
    world, ada, bob, cy = company
    earlier = cy.roster.heads
    dee = world.enrol(ada, "dee", "dee", "admin")
    sync(dee, ada, cy)
    numbered = (records.ShareKeys((records.Wrap(cy.key, (), b"%d" % n),)) for n in range(3000))
    flood = [sign_record(keys(cy).signing, world.space_id, earlier, each) for each in numbered]
    flood.sort(key=lambda record: record.id)
    with dee.changing() as replica:
        roster_log.add(replica, flood[:150])
    dee.add("from dee")
    remove(dee, cy)
    sync(dee, bob)
    assert bob.roster.role(cy.key) is None
    assert texts(bob) == ["from dee"]
