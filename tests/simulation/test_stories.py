"""Particular orders of events, and particular attacks, on the simulator's devices."""

import msgspec
import pytest
from msgspec.structs import replace

from hmsync.sync import recovery
from hmsync.sync.client import RelayClient
from hmsync.sync.errors import WrongRecoveryKey
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import roster_log
from hmsync.sync.spaces import invites, joining, leaving, membership
from hmsync_protocol import records, resolution, wire
from hmsync_protocol.messages import SpaceRequest
from hmsync_protocol.records import sign_record
from tests.simulation.devices import Device
from tests.simulation.stories import keys, newest_entry, person, set_role, sync, texts
from tests.simulation.world import DAY, HONEST
from tests.support.relay import TOKEN


def recover(world, words):
    device = world.blank("recovered", "ada")
    device.space = joining.recover(device.replicas, device.post, HONEST, words)
    sync(device)
    return device


def test_a_demotion_keeps_what_an_earlier_device_wrote(company):
    world, ada, _, cy = company
    laptop = world.enrol(cy, "new laptop", "cy", None)
    cy.add("from the old laptop")
    sync(cy, laptop)
    membership.remove_device(laptop.replicas, laptop.space, cy.key, None)
    sync(laptop, ada)
    set_role(ada, laptop, "reader")
    assert texts(ada) == ["from the old laptop"]


def test_either_of_two_concurrent_promotions_lets_a_member_write(company):
    _, ada, bob, cy = company
    set_role(ada, cy, "reader")
    sync(ada, bob, cy)
    set_role(ada, cy, "writer")
    bob.sync_with(HONEST)
    with bob.changing() as replica:
        roster_log.append(replica, records.ShareKeys(()))
    set_role(bob, cy, "writer")
    sync(bob, cy)
    cy.add("promoted")
    sync(cy, ada)
    assert texts(ada) == ["promoted"]


def test_words_that_a_stolen_device_chose_go_with_it(personal):
    world, owner, _, stolen = personal
    membership.replace_recovery_key(stolen.replicas, None)
    thiefs_words = recovery.current(stolen.core).keys
    sync(stolen, owner)
    assert membership.remove_device(owner.replicas, owner.space, stolen.key, None).new_words
    owner.add("later")
    sync(owner)
    with pytest.raises(WrongRecoveryKey):
        recover(world, thiefs_words)
    assert texts(recover(world, recovery.from_words(recovery.reveal(owner.core)))) == ["later"]


def test_recovery_passes_over_a_space_that_only_names_the_key(personal):
    world, first, _, _ = personal
    found = replace(first.roster.records[world.space_id].action, person=bytes(16))
    false = sign_record(keys(first).signing, b"", (), found)
    request = SpaceRequest(false.id, records=(false.item,), token=TOKEN)
    RelayClient(first.post, HONEST, keys(first)).sync_one(request)
    assert list(recover(world, world.words).replicas.connected()) == [world.space_id]


def test_a_removed_junior_cannot_date_a_puppet_back_to_outrank_its_remover(company):
    world, ada, bob, cy = company
    set_role(ada, cy, "admin")
    sync(ada, bob, cy)
    with bob.changing() as replica:
        assert membership.remove_member(replica, person(cy))
    space, invite, puppet = world.space_id, Keys(b"invite"), Keys(b"puppet")
    terms = records.Invite(invite.public, bytes(16), "admin", 2**33)
    offer = sign_record(keys(cy).signing, space, cy.roster.heads, terms)
    cut = sign_record(keys(cy).signing, space, (offer.id,), records.Remove())
    join = sign_record(invite.signing, space, (space,), records.Join(puppet.identity))
    coup = sign_record(puppet.signing, space, (cut.id, join.id), records.Remove((bob.key,)))

    roster = bob.roster.extended([offer, cut, join, coup])
    assert [roster.role(key) for key in (bob.key, cy.key, puppet.public)] == ["admin", None, None]


def test_a_member_cannot_take_a_newcomers_key_by_naming_it_earlier(company):
    world, ada, _, cy = company
    earlier = cy.roster.heads
    dee = world.enrol(ada, "dee", "dee", "admin")
    squat = sign_record(
        keys(cy).signing, world.space_id, earlier, records.Enrol(keys(dee).identity)
    )
    assert dee.roster.extended([squat]).role(dee.key) == "admin"


def test_a_writers_racing_cuts_cost_no_replays(company, monkeypatch):
    world, _, _, cy = company
    heads, ladder = cy.roster.heads, []
    for _ in range(50):
        removals = [records.Remove((bytes([side]) * 32,)) for side in (1, 2)]
        ladder += [sign_record(keys(cy).signing, world.space_id, heads, each) for each in removals]
        heads = (ladder[-1].id, ladder[-2].id)
    replays, resolve = [], resolution._resolve_ranked
    monkeypatch.setattr(resolution, "_resolve_ranked", lambda *a: replays.append(a) or resolve(*a))
    assert cy.key in cy.roster.extended(ladder).current
    assert len(replays) == 1


def test_only_a_current_admin_can_demand_an_upgrade(company):
    world, ada, bob, cy = company
    for member in (cy, bob):
        action = msgspec.Raw(wire.encode({"type": "checkpoint"}))
        fields = {"version": 1, "space": world.space_id, "author": member.key, "needs": ["warp"]}
        body = wire.encode(fields | {"parents": member.roster.heads, "action": action})
        item = wire.Item(body, wire.sign(keys(member).signing, "record", body))
        with member.changing() as replica:
            roster_log.add(replica, [records.check_record(item, world.space_id)])
        sync(member, ada)
        assert bool(ada.core.spaces.get(ada.space).read_only) == (member is bob)

    with ada.changing() as replica:
        membership.remove_member(replica, person(bob))
    assert ada.core.spaces.get(ada.space).read_only is None


def test_a_purge_reaches_an_unsent_grandchild(personal):
    _, a, b, _ = personal
    source = a.add("source")
    sync(a, b)
    child = b.add("child", derived_from=[source.id])
    sync(b)
    a.service.purge([source])
    b.add("grandchild", derived_from=[child.id])
    sync(a, b)
    assert texts(a) == texts(b) == []


def test_a_later_device_does_not_reuse_the_id_of_what_went_with_its_source(personal):
    world, a, b, _ = personal
    source = a.add("source")
    sync(a, b)
    b.add("derived", derived_from=[source.id], key="k")
    sync(b)
    a.service.purge([source])
    sync(a, b)
    later = world.enrol(a, "later", "ada", None)
    sync(later)
    later.add("fresh", key="k")
    sync(later, a)
    assert texts(a) == texts(later) == ["fresh"]


def test_a_purge_stands_for_its_authors_text_when_another_made_the_same_memory(company):
    _, ada, bob, cy = company
    memory = cy.add("cy's secret", key="k")
    sync(cy)
    bob.add("bob's text", key="k")
    sync(bob, ada)
    cy.service.purge([memory])
    sync(cy, ada, bob)
    assert texts(ada) == texts(bob) == texts(cy) == ["bob's text"]


def test_a_writer_cannot_tie_anothers_memory_to_one_that_will_be_purged(company):
    _, ada, _, cy = company
    ada.add("precious")
    sync(ada, cy)
    [precious], junk = cy.places(), cy.add("junk")
    cy.core.writer.change(precious, added={"derived_from": (junk.id,)})
    sync(cy, ada)
    ada.service.purge([place for place in ada.places() if place.id == junk.id])
    sync(ada, cy)
    assert texts(ada) == texts(cy) == ["precious"]


def test_an_unsent_purge_survives_disconnecting_and_joining_again(personal):
    _, a, b, _ = personal
    memory = a.add("purged offline")
    sync(a, b)
    a.service.purge([memory])
    leaving.drop(a.replicas, a.space)
    code = invites.create(b.replicas, b.space, None, None, DAY).code
    sync(b)
    joining.join(a.replicas, a.post, invites.decode_code(code), None)
    sync(a, b)
    assert texts(b) == []


def test_a_derived_chunk_under_a_key_that_few_hold_goes_once_one_of_them_syncs(company):
    world, ada, bob, cy = company
    source = ada.add("source")
    sync(ada, bob)
    with bob.changing() as replica:
        membership.remove_member(replica, person(ada))
    bob.add("derived", derived_from=[source.id])
    sync(bob)
    derived = newest_entry(bob)
    ada.service.purge([source])
    with ada.changing() as replica:
        membership.remove_member(replica, person(bob))
    sync(ada)
    assert all(world.relays[HONEST].items()[derived].chunks)
    sync(cy)
    assert world.relays[HONEST].items()[derived].chunks == (b"",)


def test_a_countersignature_accepts_what_the_first_removal_did(company):
    world, ada, bob, cy = company
    set_role(ada, cy, "admin")
    sync(ada, bob, cy)
    dee = world.enrol(ada, "dee", "dee", "admin")
    cy.add("from cy")
    sync(cy, dee, ada, bob)
    for remover, removed in ((ada, dee), (dee, cy), (bob, cy)):
        with remover.changing() as replica:
            if remover is bob:
                roster_log.add(replica, dee.roster.records.values())
            membership.remove_member(replica, person(removed))
    sync(ada, bob)
    assert ada.roster.role(cy.key) is None
    assert texts(ada) == ["from cy"]


def test_a_stolen_seed_does_not_give_the_key_that_its_device_returns_under(company):
    world, ada, _, cy = company
    with ada.changing() as replica:
        membership.remove_member(replica, person(cy))
    code = invites.decode_code(invites.create(ada.replicas, ada.space, "writer", None, DAY).code)
    sync(ada)
    thief = Device(world, "thief", "cy", cy.image(), cy.space)
    for device in (cy, thief):
        joining.join(device.replicas, device.post, code, None)
    assert cy.key != thief.key
