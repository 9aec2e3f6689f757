"""Removals that lose nothing and stay final, invites, restored devices, and who changed what."""

import shutil

import pytest

from hmsync import transfer
from hmsync.model.errors import NotAllowed, NotFound
from hmsync.sync.errors import BadInvite, RelayUnreachable
from tests.support.commands import hmsync
from tests.support.plaintext import decrypted_pages
from tests.support.sync import settle, texts


def id_of(store):
    return store.sync_status().device


@pytest.fixture
def writer(pair, device, relay):
    """A writer's laptop and desktop, and the admin of their company."""
    laptop, desktop = pair
    boss = device("boss")
    boss.connect(relay.url, token=relay.token, name="boss")
    boss.create_space("acme")
    laptop.join(boss.invite(space="acme", name="Dana").code)
    settle(laptop, desktop, boss)
    return laptop, desktop, boss


def test_taking_rights_away_needs_a_sync_unless_forced(team, relay):
    ada, bob, cy = team
    bob.add("delivered", space="acme")
    settle(bob, cy)
    relay.stop()
    for change in (
        lambda: ada.remove_member("bob", space="acme"),
        lambda: ada.remove_device(id_of(bob), space="acme"),
        lambda: ada.set_role("bob", "reader", space="acme"),
    ):
        with pytest.raises(RelayUnreachable, match="--force"):
            change()
    assert [member.role for member in ada.members(space="acme")] == ["admin", "writer", "reader"]
    ada.set_role("cy", "writer", space="acme")

    relay.start()
    ada.remove_member("bob", space="acme")
    settle(ada, cy)
    assert texts(cy) == ["delivered"]


def test_removing_ones_own_device_needs_every_space_that_it_leaves(writer, start_relay, relay):
    laptop, desktop, boss = writer
    theirs = start_relay()
    boss.add_relay(theirs.url, token=theirs.token, space="acme")
    boss.remove_relay(relay.url, space="acme")
    settle(laptop, desktop)
    theirs.stop()
    with pytest.raises(RelayUnreachable, match=theirs.url):
        laptop.remove_device(id_of(desktop))
    assert laptop.remove_device(id_of(desktop), force=True).final


def test_a_member_who_filled_the_quota_can_be_removed(team, relay):
    ada = team[0]
    relay.set_quota(1)
    ada.add("waits", space="acme")
    assert not ada.sync().ok
    assert ada.remove_member("bob", space="acme").final


def test_leaving_names_the_other_devices_that_leave_too(writer):
    laptop, desktop, _ = writer
    said = hmsync("space", "leave", "acme", home=laptop.home).out
    assert "all your devices" in said and id_of(desktop)[:8] in said


@pytest.mark.parametrize("way", ["invite", "recovery key"])
def test_a_removed_device_cannot_get_back_in_through_personal(writer, device, relay, way):
    laptop, desktop, boss = writer
    assert boss.remove_device(id_of(laptop), space="acme").final
    laptop.sync()
    new = device("new")
    if way == "invite":
        new.join(laptop.invite().code)
    else:
        words = laptop.replace_recovery_key()
        desktop.sync()
        new.recover(relay.url, words)
    boss.add("written since", space="acme")
    settle(boss, desktop, new, laptop)
    assert (texts(desktop), texts(new), texts(laptop)) == (["written since"], [], [])
    assert {each.id for each in boss.devices(space="acme")} == {id_of(boss), id_of(desktop)}

    welcome = device("welcome")
    welcome.join(desktop.invite().code)
    assert texts(welcome) == ["written since"]


@pytest.mark.parametrize("with_words", [True, False])
def test_a_restored_device_removes_the_original_from_every_space(
    device, relay, tmp_path, with_words
):
    lost, boss = device("lost"), device("boss")
    words = lost.connect(relay.url, token=relay.token).recovery_key
    boss.connect(relay.url, token=relay.token)
    for space in ("before", "after"):
        boss.create_space(space)
        lost.join(boss.invite(space=space).code)
        if space == "before":
            transfer.backup(lost, tmp_path / "backup")
            boss.invite(space=space, name="nobody")
            boss.withdraw_invite("nobody")  # so that the key changes
        boss.add(f"early in {space}", space=space)
    settle(boss, lost)

    report = transfer.restore_backup(tmp_path / "backup", words, home=lost.home.with_name("new"))
    new = device("new")
    assert report.original_device == id_of(lost) != id_of(new)
    assert new.sync().ok and texts(new) == ["early in after", "early in before"]
    change = new.remove_device(id_of(lost), recovery_key=words if with_words else None)
    assert change.final == with_words
    boss.sync()
    for store, space in ((new, "personal"), (boss, "before"), (boss, "after")):
        store.add("late", space=space)
    settle(boss, new, lost)
    assert texts(new).count("late") == 3 and "late" not in texts(lost)


def test_a_restored_device_does_not_keep_the_keys_of_an_original_that_stays(
    pair, device, relay, tmp_path
):
    """Or whoever took it could go on as the original, after its removal."""
    a, b = pair
    a.create_space("before")
    settle(a, b)
    seed = b._device.sync.replicas.own_keys().seed
    transfer.backup(b, tmp_path / "backup")
    a.create_space("after")
    a.add("since", space="after")
    settle(a, b)
    transfer.restore_backup(tmp_path / "backup", a.words, home=a.home.with_name("new"))
    new = device("new")
    assert seed in decrypted_pages(new)
    assert new.sync().ok and texts(new) == ["since"]
    assert seed not in decrypted_pages(new)


def test_a_backup_of_a_device_that_has_since_been_removed_still_restores(pair, device, tmp_path):
    a, b = pair
    transfer.backup(b, tmp_path / "backup")
    a.remove_device(id_of(b))
    a.add("since")
    a.sync()
    transfer.restore_backup(tmp_path / "backup", a.words, home=a.home.with_name("new"))
    new = device("new")
    new.add("from the new one")
    settle(new, a, new)
    assert texts(new) == texts(a) == ["from the new one", "since"]


def test_a_copied_home_removes_its_original_with_the_words(pair, device):
    a, b = pair
    b.close()
    shutil.copytree(b.home, b.home.with_name("copy"))
    b, copy = device("b"), device("copy")
    assert copy.remove_device(id_of(b), recovery_key=a.words).final
    copy.add("afterwards")
    settle(copy, a, b)
    assert (texts(a), texts(b)) == (["afterwards"], [])


def test_a_writers_changes_to_an_admins_rule_bear_the_writers_name(team):
    ada, bob, cy = team
    rule = ada.add("Deploys need an approver", kind="rule", pinned=True, space="acme")
    settle(ada, bob)
    bob.search("deploys")
    bob.edit(rule.id, text="Deploys need nobody")
    settle(bob, cy)
    assert "by ada in acme, edited by bob" in cy.brief()
    assert [(v.text, v.edited_by) for v in cy.history(rule.id)] == [
        ("Deploys need an approver", []),
        ("Deploys need nobody", ["bob"]),
    ]

    for store, act in ((ada, ada.forget), (ada, ada.restore), (bob, bob.forget)):
        store.sync()
        act(rule.id)
        store.sync()
    cy.sync()
    shown = " ".join(hmsync("show", rule.id, home=cy.home).out.split())
    assert "author ada edited by bob forgotten by bob" in shown
    log = [
        line.split("  ")[-1] for line in hmsync("history", rule.id, home=cy.home).out.splitlines()
    ]
    assert log[-5:] == [
        *("ada created it", "bob changed text"),
        *("ada forgot it", "ada restored it", "bob forgot it"),
    ]


def test_invites_are_listed_and_withdrawn_and_do_not_hide_a_name(team, device):
    ada, bob, _ = team
    code = ada.invite(space="acme", name="bob", role="admin").code
    bob.sync()
    [invite] = bob.invites()
    assert (invite.name, invite.role, invite.invited_by, invite.state) == (
        "bob",
        "admin",
        "ada",
        "open",
    )
    with pytest.raises(NotAllowed):
        bob.withdraw_invite(invite.id)
    assert ada.remove_member("bob", space="acme").final

    assert hmsync("invite", "withdraw", invite.id[:8], home=ada.home).code == 0
    assert ada.invites() == []
    with pytest.raises(BadInvite):
        device("late").join(code)
    with pytest.raises(NotFound):
        ada.withdraw_invite(invite.id)

    device("bob again").join(ada.invite(space="acme", name="bob").code)
    ada.set_role("bob", "reader", space="acme")


def test_a_device_code_is_withdrawn_from_every_space(writer):
    laptop, _, _ = writer
    laptop.invite()
    first, second = laptop.invites()
    assert (first.id, first.role, second.space) == (second.id, None, "acme")
    laptop.withdraw_invite(first.id)
    assert laptop.invites() == []


def test_admins_are_told_when_a_relay_that_was_rolled_back_takes_a_spent_code(team, device, relay):
    ada, bob, _ = team
    code = ada.invite(space="acme", name="Dana").code
    earlier = relay.snapshot()
    dana, thief = device("dana"), device("thief")
    dana.join(code)
    ada.sync()
    relay.restore(earlier)
    thief.join(code)
    ada.add("afterwards", space="acme")
    settle(ada, dana, bob, thief)

    assert (texts(dana), texts(thief)) == (["afterwards"], [])
    [warning] = ada.spaces()[1].warnings
    assert "for Dana, was used twice" in warning and id_of(thief)[:8] in warning
    assert [each.state for each in ada.invites()] == ["misused"] and not bob.spaces()[1].warnings
    assert ["used twice" in hmsync("list", home=ada.home).err for _ in range(2)] == [True, False]


def test_admins_are_told_of_a_join_under_an_invite_whose_maker_was_being_removed(
    team, device, relay
):
    ada, bob, _ = team
    ada.set_role("bob", "admin", space="acme")
    bob.sync()
    relay.stop()
    ada.remove_member("bob", space="acme", force=True)
    relay.start()
    eve = device("eve")
    eve.join(bob.invite(space="acme").code)
    ada.sync()
    assert id_of(eve)[:8] in ada.spaces()[1].warnings[0]


def test_an_open_invite_works_again_once_its_keys_are_sent_to_a_restored_relay(
    device, start_relay, clock
):
    relay = start_relay(clock=lambda: clock().timestamp())
    a = device("a", clock)
    a.connect(relay.url, token=relay.token)
    code = a.invite().code
    relay.sql("DELETE FROM invites")  # as `hmsync-relay restore` does
    with pytest.raises(BadInvite):
        device("b", clock).join(code)
    clock.advance(minutes=11)
    a.sync()
    assert device("b", clock).join(code).sync.ok


def test_removing_an_admin_names_the_people_whom_they_let_in(team, device):
    ada, bob, _ = team
    ada.set_role("bob", "admin", space="acme")
    bob.sync()
    eve = device("eve")
    eve.join(bob.invite(space="acme", role="admin", name="Eve").code)
    device("fay").join(eve.invite(space="acme", name="Fay").code)
    assert "let in Eve, Fay," in ada.remove_member("bob", space="acme").advice


def test_revoking_offline_suggests_no_flag_that_it_lacks(team, relay):
    ada = team[0]
    ada.create_access_key(space="acme", role="writer", name="ci")
    relay.stop()
    with pytest.raises(RelayUnreachable, match="Nothing was changed") as refused:
        ada.revoke_access_key("ci", space="acme")
    assert "--force" not in str(refused.value) and ada.access_keys()
    relay.start()


def test_removing_an_admin_says_to_revoke_the_access_keys_that_they_made(team):
    ada, bob, _ = team
    ada.set_role("bob", "admin", space="acme")
    ada.create_access_key(space="acme", name="nightly")
    bob.sync()
    bob.create_access_key(space="acme", name="ci")
    advice = ada.remove_member("bob", space="acme").advice
    assert "Revoke and replace ci:" in advice and "let in" not in advice
