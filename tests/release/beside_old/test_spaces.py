"""Devices of both versions in one space, through either version's relay."""

import pytest

from hmsync import transfer
from hmsync.sync.errors import BadInvite
from hmsync.sync.spaces import directory, membership
from tests.support.sync import settle, texts


@pytest.mark.parametrize("purger", ["old", "new"])
def test_a_restored_memory_reaches_an_old_device_whichever_version_purged(mixed, old, purger):
    ada, bob = mixed
    add = "store.add('TODO', space='acme', kind='task').id"
    id = old(add) if purger == "old" else bob.add("TODO", space="acme", kind="task").id
    settle(old, bob, ada)
    ada.edit(id, text="forty steps")
    settle(ada, bob, old)
    if purger == "old":
        old(f"store.forget({id!r}, purge=True).id")
    else:
        bob.forget(id, purge=True)
    settle(old, bob, ada)
    assert texts(ada) == texts(bob) == old.texts() == []

    assert ada.restore(id).kind == "task"
    settle(ada, bob, old)
    assert texts(ada) == texts(bob) == old.texts() == ["forty steps"]
    before = ada.sync().sent, old("store.sync().sent"), bob.sync().sent
    assert before == (0, 0, 0)


def test_keys_change_and_reach_an_old_device_from_two_admins(mixed, old, device):
    ada, bob = mixed
    ada.set_role("bob", "admin", space="acme")
    cy = device("cy")
    cy.join(ada.invite(space="acme").code, name="cy")
    settle(cy, ada, bob, old)
    ada.remove_member("cy", space="acme")
    settle(ada, bob, old)
    bob.add("from bob", space="acme")
    old("store.add('from old', space='acme').id")
    settle(bob, old, ada)
    assert texts(ada) == old.texts() == ["from bob", "from old"]


def test_a_purge_from_before_joining_erases_nothing_on_an_old_device(device, relay, old):
    laptop = device("laptop")
    old("store.add('imported', key='k').id")
    laptop.forget(laptop.add("imported", key="k").id, purge=True)
    old(f"store.connect({relay.url!r}, token={relay.token!r}).space")
    laptop.join(old("store.invite().code"))
    settle(laptop, old)
    assert texts(laptop) == old.texts() == ["imported"]


def test_what_an_old_device_lets_in_for_a_removed_one_is_put_out_again(device, relay, old):
    boss, laptop, desktop, new = map(device, ("boss", "laptop", "desktop", "new"))
    for store in (boss, laptop):
        store.connect(relay.url, token=relay.token)
    boss.create_space("acme")
    laptop.join(boss.invite(space="acme").code)
    desktop.join(laptop.invite().code)
    old(f"store.join({laptop.invite().code!r}).space")
    boss.remove_device(laptop.sync_status().device, space="acme")
    laptop.sync()
    new.join(laptop.invite().code)
    settle(old, boss)
    assert len(boss.devices(space="acme")) == 4

    settle(desktop, boss, old)
    boss.add("written since", space="acme")
    settle(boss, old, new)
    assert (old.texts(), texts(new)) == (["written since"], [])


def test_an_old_devices_backup_restores_as_a_device_that_can_remove_it(
    device, relay, old, tmp_path
):
    words = old(f"store.connect({relay.url!r}, token={relay.token!r}).recovery_key")
    old("store.create_space('acme').name")
    old(f"hmsync.transfer.backup(store, {str(tmp_path / 'b')!r}).path")
    report = transfer.restore_backup(
        tmp_path / "b", words, home=device("any").home.with_name("new")
    )
    new = device("new")
    new.add("shared", space="acme")
    settle(new, old)
    assert new.remove_device(report.original_device, recovery_key=words).final
    new.add("later", space="acme")
    new.sync()
    assert not old("store.sync().ok") and old.texts() == ["shared"]


def test_a_withdrawn_invite_and_an_old_devices_edit(mixed, old, device):
    ada, _ = mixed
    code = ada.invite(space="acme", name="Dana").code
    ada.withdraw_invite("Dana")
    with pytest.raises(BadInvite):
        device("dana").join(code)
    id = ada.add("a rule", space="acme").id
    settle(ada, old)
    old(f"store.edit({id!r}, text='another rule').id")
    settle(old, ada)
    assert ada.get(id).edited_by == ["old"]


def test_an_end_user_keeps_a_memory_that_an_old_device_edited_as_its_creator_was_removed(
    mixed, old, device
):
    ada, bob = mixed
    with ada._device.sync.replicas.changing(2) as replica:  # made here, and not sent yet
        membership.remove_member(replica, directory.find_member(replica, "bob"))
    id = bob.for_user("pat").add("Oslo", space="acme").id
    settle(bob, old)
    old(f"store.for_user('pat').edit({id!r}, text='Bergen').id")
    settle(old, ada)
    # An upgraded device sends the user's name, so even the old one no longer has it as the owner's.
    assert (old.texts(), texts(ada)) == ([], [])
    assert old("[m.text for m in store.for_user('pat').list()]") == ["Bergen"]

    old.close()
    upgraded = device("old")
    upgraded.sync()
    assert (texts(upgraded), texts(upgraded.for_user("pat"), space="acme")) == ([], ["Bergen"])
