"""Shared spaces, roles, removal, rotation and held entries."""

import pytest

from hmsync.model.errors import InvalidInput, NotAllowed, NotFound
from hmsync.sync.errors import WrongRecoveryKey
from hmsync.sync.tables import announcements
from hmsync_protocol import entries, wire
from tests.support.sync import newest_entry, settle, texts


def keys_of(store):
    with store._device.core.db.read() as sql:
        return {id for (id,) in sql.execute("SELECT id FROM sync_keys")}


def device_id(store):
    return store.sync_status().device


def test_members_share_the_space_and_nothing_else(team):
    ada, bob, cy = team
    ada.add("private")
    bob.add("shared", space="acme")
    settle(bob, ada, cy)

    assert [(m.text, m.space, m.author) for m in cy.list()] == [("shared", "acme", "bob")]
    assert texts(ada) == ["private", "shared"]
    roles = [(member.name, member.role, member.you) for member in bob.members(space="acme")]
    assert roles == [("ada", "admin", False), ("bob", "writer", True), ("cy", "reader", False)]


def test_roles_limit_what_a_member_may_do(team):
    ada, bob, cy = team
    for forbidden in (
        lambda: cy.add("x", space="acme"),
        lambda: cy.announce("x", space="acme"),
        lambda: bob.invite(space="acme", role="reader"),
        lambda: bob.remove_member("cy", space="acme"),
        lambda: bob.set_role("bob", "admin", space="acme"),
        lambda: ada.set_role("ada", "writer", space="acme"),
        lambda: ada.leave_space("acme"),
        lambda: ada.invite(role="writer"),
    ):
        with pytest.raises(NotAllowed):
            forbidden()
    with pytest.raises(InvalidInput):
        ada.set_role("cy", "owner", space="acme")
    with pytest.raises(NotFound):
        ada.remove_member("nobody", space="acme")

    ada.set_role("cy", "writer", space="acme")
    cy.sync()
    cy.add("promoted", space="acme")
    settle(cy, bob)
    assert texts(bob) == ["promoted"]


def test_a_removed_member_keeps_what_it_had_and_gets_no_new_key(team, relay):
    ada, bob, cy = team
    bob.add("while a member", space="acme")
    settle(bob, ada)
    assert ada.remove_member("bob", space="acme").final
    ada.add("after the removal", space="acme")
    settle(ada, cy)

    assert not bob.sync().ok
    assert texts(bob) == ["while a member"]
    assert texts(cy) == ["after the removal", "while a member"]
    assert wire.decode(relay.items()[newest_entry(ada)].body, entries.Header).key in keys_of(
        cy
    ) - keys_of(bob)
    with pytest.raises(NotAllowed, match="removed"):
        bob.add("x", space="acme")


def test_rotation_loses_nothing_of_an_offline_device(pair, device):
    a, b = pair
    lost = device("lost")
    lost.join(a.invite().code)
    a.add("under the first key")
    b.add("unsent while the keys changed")
    a.remove_device(device_id(lost))
    a.add("under the second key")
    settle(a, b)

    later = device("later")
    later.join(a.invite().code)
    assert texts(a) == texts(b) == texts(later)
    assert len(texts(later)) == 3


def test_what_a_removal_did_not_accept_is_held_until_adopted(team, relay):
    ada, bob, cy = team
    relay.stop()
    ada.remove_member("bob", space="acme", force=True)
    relay.start()
    bob.add("too late", space="acme")
    settle(bob, cy)
    assert texts(cy) == ["too late"]

    settle(ada, cy)
    assert texts(ada) == texts(cy) == []
    [held] = ada.held()
    assert (held.author, held.texts, ada.spaces()[1].held) == ("bob", ["too late"], 1)

    assert ada.adopt(held.id[:8]) == 1
    settle(ada, cy)
    assert [(m.text, m.author) for m in cy.list()] == [("too late", "ada")]
    assert cy.held() == []


def test_a_demoted_writers_backlog_is_held_and_can_be_dismissed(team):
    ada, bob, _ = team
    bob.add("written offline", space="acme")
    ada.set_role("bob", "reader", space="acme")
    settle(bob, ada)

    assert texts(ada) == texts(bob) == []
    ada.dismiss(ada.held()[0].id)
    assert (len(ada.held()), len(bob.held())) == (0, 1)


def test_devices_follow_their_person_into_a_space_and_out(pair, device, relay):
    a, b = pair
    boss = device("boss")
    boss.connect(relay.url, token=relay.token, name="boss")
    boss.create_space("acme")
    boss.add("ours", space="acme")
    a.join(boss.invite(space="acme", role="writer").code)
    b.sync()
    assert texts(b) == ["ours"]

    third = device("third")
    third.join(a.invite().code)
    assert texts(third) == ["ours"], "with no other device online"

    a.remove_device(device_id(b))
    boss.sync()
    ids = {each.id for each in boss.devices(space="acme")}
    assert ids == {device_id(boss), device_id(a), device_id(third)}


def test_removing_a_senior_device_is_final_only_with_the_words(pair, relay):
    a, b = pair
    change = b.remove_device(device_id(a))
    assert not change.final and "recovery key" in change.advice
    with pytest.raises(WrongRecoveryKey):
        b.remove_device(device_id(a), recovery_key="abandon " * 11 + "about")
    assert b.remove_device(device_id(a), recovery_key=a.words).final

    relay.stop()
    a.remove_device(device_id(b), force=True)
    relay.start()
    assert not a.sync().ok
    assert b.sync().ok
    assert [each.this for each in b.devices()] == [True]


def test_of_two_admins_who_remove_each_other_the_senior_stays(team, relay):
    ada, bob, cy = team
    ada.set_role("bob", "admin", space="acme")
    bob.sync()
    relay.stop()
    assert ada.remove_member("bob", space="acme", force=True).final
    assert not bob.remove_member("ada", space="acme", force=True).final
    relay.start()
    settle(bob, ada, cy)

    assert [member.name for member in cy.members(space="acme")] == ["ada", "cy"]


def test_the_top_rank_can_be_handed_over(team):
    ada, bob, _ = team
    ada.set_role("bob", "admin", space="acme")
    ada.hand_over("bob", space="acme", recovery_key=ada.words)

    assert bob.remove_member("ada", space="acme").final


def test_a_person_who_left_can_be_invited_back_with_all_their_devices(pair, device, relay):
    a, b = pair
    boss = device("boss")
    boss.connect(relay.url, token=relay.token, name="boss")
    boss.create_space("acme")
    a.join(boss.invite(space="acme").code)
    a.add("last words", space="acme")
    settle(a, b)
    a.leave_space("acme")
    settle(b, boss)
    assert (texts(a), [space.name for space in a.spaces()]) == ([], ["personal"])
    assert (texts(boss), len(boss.members(space="acme"))) == (["last words"], 1)

    a.join(boss.invite(space="acme").code)
    settle(b, a)
    b.add("back again", space="acme")
    settle(b, a, boss)
    assert texts(a) == texts(boss) == ["back again", "last words"]

    a.remove_device(device_id(b))
    boss.sync()
    assert len(boss.devices(space="acme")) == 2


def test_a_removed_device_can_be_invited_back_under_a_new_key(pair):
    a, b = pair
    old = device_id(b)
    b.add("never sent")
    a.remove_device(old)
    assert b.join(a.invite().code).device != old
    a.sync()
    assert texts(a) == ["never sent"]


def test_announcements_are_shown_once_and_expire(team, device, clock):
    ada, bob, _ = team
    bob.close()
    bob = device("bob", clock)
    clock.now = ada.announce("Standup moves to ten", space="acme", days=1).at
    settle(ada, bob)

    assert [
        (a.author, a.message) for a in announcements.unseen(bob._device.core, mark_seen=True)
    ] == [("ada", "Standup moves to ten")]
    assert (
        announcements.unseen(bob._device.core, mark_seen=True),
        len(bob.announcements()),
        bob.list(),
    ) == ([], 1, [])
    clock.advance(days=2)
    assert bob.announcements() == []
