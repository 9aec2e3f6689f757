from datetime import timedelta

import pytest

from hmsync.model.drafts import Draft
from hmsync.model.edits import Edit
from hmsync.model.errors import NotAllowed, NotFound
from hmsync.model.filters import OWNER
from hmsync.sync.log import outbox
from hmsync.sync.log.purges import PurgeState, state_of_purge
from hmsync.sync.spaces import directory, membership
from hmsync_protocol.entries import Erasure
from tests.support.sync import newest_entry, settle, texts


def chunk_of(store, memory):
    with store._device.core.db.read() as sql:
        return sql.execute("SELECT body FROM sync_chunks WHERE memory = ?", (memory.id,)).get


@pytest.mark.parametrize(
    ("purgers", "by_admin", "creators", "grace_over", "fate"),
    [
        ("", False, "a", False, PurgeState.KEPT),
        ("a", False, "a", False, PurgeState.ERASED),
        ("b", False, "a", True, PurgeState.KEPT),
        ("a", False, "ab", False, PurgeState.KEPT),
        ("ab", False, "ab", False, PurgeState.ERASED),
        ("b", True, "a", False, PurgeState.HIDDEN),
        ("b", True, "a", True, PurgeState.ERASED),
        ("b", True, "", False, PurgeState.ERASED),
        ("b", False, "", False, PurgeState.HIDDEN),
    ],
)
def test_who_may_purge_what(purgers, by_admin, creators, grace_over, fate):
    assert state_of_purge(set(purgers), by_admin, set(creators), grace_over) is fate


def test_a_purge_reaches_relays_devices_and_what_was_derived_offline(pair, relay):
    a, b = pair
    secret = a.add("the secret")
    a.add("its neighbour")
    settle(a, b)
    sealed = chunk_of(a, secret)
    b.edit(secret.id, text="the secret, edited")
    b._device.core.writer.add([Draft(text="derived", derived_from=(secret.id,))], OWNER)
    assert sealed in relay.stored_bytes()

    a.forget(secret.id, purge=True)
    assert chunk_of(a, secret) == b""
    assert a.confirm_erasure()[0].confirmed == [relay.url]
    assert sealed not in relay.stored_bytes()
    settle(b, a)
    assert texts(a) == texts(b) == ["its neighbour"]


@pytest.mark.parametrize("how", ["join", "recover", "create"])
def test_a_purge_made_before_connecting_erases_nothing_in_the_space(device, relay, how):
    desk, laptop = device("desk"), device("laptop")
    for store in (desk, laptop):
        imported = store.add("imported on both", key="notes/a.md")
    laptop.forget(imported.id, purge=True)
    first = laptop if how == "create" else desk
    words = first.connect(relay.url, token=relay.token).recovery_key
    if how == "create":
        desk.join(laptop.invite().code)
    else:
        entered = (
            laptop.join(desk.invite().code) if how == "join" else laptop.recover(relay.url, words)
        )
        assert "hold 1 of the memories that you purged here" in entered.notes[0]
    settle(laptop, desk)
    assert texts(desk) == texts(laptop) == ["imported on both"]

    laptop.forget(imported.id, purge=True)
    settle(laptop, desk)
    assert texts(desk) == []


def test_a_purge_made_after_leaving_stays_out_and_one_made_before_stays_in(pair):
    a, b = pair
    before, after = a.add("purged before leaving"), a.add("purged after leaving")
    settle(a, b)
    b.forget(before.id, purge=True)
    b.leave_space("personal")
    b.forget(after.id, purge=True)
    b.join(a.invite().code)
    settle(a, b)
    assert texts(a) == texts(b) == ["purged after leaving"]


def test_a_purge_made_in_one_personal_space_does_not_act_in_the_next(pair, device, relay):
    _, b = pair
    other = device("other")
    other.add("imported on both", key="k")
    other.connect(relay.url, token=relay.token)
    b.forget(b.add("imported on both", key="k").id, purge=True)
    b.leave_space("personal")
    b.join(other.invite().code)
    settle(other, b)
    assert texts(other) == texts(b) == ["imported on both"]


def test_an_unreachable_relay_is_reported_and_erases_later(pair, relay, start_relay):
    a, b = pair
    second = start_relay()
    a.add_relay(second.url, token=second.token)
    secret = a.add("the secret")
    settle(a, b)
    sealed = chunk_of(a, secret)
    second.stop()
    a.forget(secret.id, purge=True)

    [status] = a.confirm_erasure()
    assert (status.confirmed, status.unconfirmed) == ([relay.url], [second.url])
    second.start()
    b.sync()
    assert sealed not in second.stored_bytes()


def test_only_an_admin_purges_anothers_memory_and_only_after_a_grace(device, start_relay, clock):
    relay = start_relay(clock=lambda: clock().timestamp())
    ada, bob = device("ada", clock), device("bob", clock)
    ada.connect(relay.url, token=relay.token)
    ada.create_space("acme")
    bob.join(ada.invite(space="acme").code)
    hers, his = ada.add("hers", space="acme"), bob.add("his", space="acme")
    settle(ada, bob)
    sealed = chunk_of(bob, his)
    with pytest.raises(NotAllowed, match="admin"):
        bob.forget(hers.id, purge=True)

    ada.forget(his.id, purge=True)
    settle(ada, bob)
    assert texts(ada) == texts(bob) == ["hers"]
    assert ada.confirm_erasure(space="acme")[0].in_grace == 1
    assert sealed in relay.stored_bytes()

    clock.advance(days=8)
    settle(ada, bob)
    assert chunk_of(bob, his) == b""
    assert sealed not in relay.stored_bytes()


@pytest.fixture
def runbook(device, start_relay, clock):
    """Bob's stub, which Ada has written into and derived from."""
    relay = start_relay(clock=lambda: clock().timestamp())
    ada, bob, cy = (device(name, clock) for name in ("ada", "bob", "cy"))
    ada.connect(relay.url, token=relay.token, name="ada")
    ada.create_space("acme")
    for name, store in (("bob", bob), ("cy", cy)):
        store.join(ada.invite(space="acme").code, name=name)
    stub = bob.add("TODO", space="acme", kind="task", tags=["ops"], project="api")
    settle(bob, ada, cy)
    ada.edit(stub.id, text="forty steps")
    lesson = Draft(text="a lesson", space="acme", derived_from=(stub.id,))
    ada._device.core.writer.add([lesson], OWNER)
    return relay, ada, bob, cy, stub


def test_those_who_contributed_can_restore_what_its_creator_purged(runbook, clock):
    _, ada, bob, cy, stub = runbook
    settle(ada, bob)
    bob.forget(stub.id, purge=True)
    settle(bob, ada, cy)
    assert texts(ada) == texts(bob) == texts(cy) == []
    [purged] = ada.purged()
    assert (purged.id, purged.purged_by, purged.title, purged.derived) == (
        stub.id,
        "bob",
        "forty steps",
        1,
    )
    assert (
        round((purged.until - clock()) / timedelta(days=1)) == 7 and ada.spaces()[1].restorable == 1
    )
    for outsider in (bob, cy):
        with pytest.raises(NotFound):
            outsider.restore(stub.id)

    for id in ("", stub.id[:1], None):
        with pytest.raises(NotFound):
            ada.restore(id)
    copy = ada.restore(stub.id[:8])
    assert (copy.kind, list(copy.tags), copy.project) == ("task", ["ops"], "api")
    assert ada.purged() == []
    for days in (0, 8):
        clock.advance(days=days)
        settle(ada, bob, cy)
        assert texts(bob) == texts(cy) == ["a lesson", "forty steps"]
    assert list(cy.list(containing="lesson")[0].derived_from) == [copy.id]


def test_a_contribution_that_the_purger_had_not_seen_can_be_restored_too(runbook):
    _, ada, bob, _, stub = runbook
    bob.forget(stub.id, purge=True)
    settle(bob, ada)
    assert texts(ada) == []
    ada.restore(stub.id)
    settle(ada, bob)
    assert texts(bob) == ["a lesson", "forty steps"]


def test_what_nobody_restores_is_erased_after_the_grace_period(runbook, clock):
    relay, ada, bob, _, stub = runbook
    settle(ada, bob)
    sealed = chunk_of(bob, stub)
    bob.forget(stub.id, purge=True)
    settle(bob, ada)
    assert all(body in relay.stored_bytes() for body in sealed)
    clock.advance(days=8)
    settle(ada, bob)
    assert not any(body in relay.stored_bytes() for body in sealed)
    assert ada.purged() == [] and not any(chunk_of(ada, stub))


def test_recalling_or_pinning_is_no_contribution_and_an_admins_ruling_is_not_restorable(team):
    ada, bob, _ = team
    secret, leak = (bob.add(text, space="acme") for text in ("a secret", "a leak"))
    settle(bob, ada)
    ada.edit(secret.id, pinned=True)
    settle(ada, bob)
    bob.forget(secret.id, purge=True)
    ada.forget(leak.id, purge=True)
    settle(ada, bob)
    assert not any(chunk_of(ada, secret))
    assert ada.purged() == bob.purged() == []


@pytest.mark.parametrize("edited", [True, False])
def test_an_end_users_memory_stays_theirs_while_its_creation_is_held(team, device, relay, edited):
    ada, bob, cy = team
    ada.set_role("cy", "writer", space="acme")
    settle(ada, bob, cy)
    with ada._device.sync.replicas.changing(2) as replica:  # made here, and not sent yet
        membership.remove_member(replica, directory.find_member(replica, "bob"))
    memory = bob.for_user("pat").add("Pat lives in Oslo", space="acme")
    settle(bob, cy)
    if edited:  # as 0.1.0 writes it, with the text alone
        with cy._device.core.ledger.batch() as sql:
            edit = Edit(
                memory=memory.id, time=cy._device.core.now(), nonce=b"n", fields={"text": "Bergen"}
            )
            cy._device.core.ledger.write(sql, cy._device.core.spaces.named("acme"), edit)
    settle(cy, ada)
    later = device("later")
    later.join(ada.invite(space="acme").code)
    settle(later, ada)
    for store in (ada, cy, later):
        assert (texts(store), texts(store.for_user("pat"), space="acme")) == (
            [],
            ["Bergen"] * edited,
        )

    # It has been sent, for a device that never gets the creation.
    sent = [each.edit for each in later._device.core.ledger.edits(2, memory.id) if each.edit.nonce]
    assert any(edit.fields.get("user") == "pat" for edit in sent) == edited

    assert ada.purge_user("pat") == 1
    settle(ada, cy)
    assert texts(cy.for_user("pat"), space="acme") == [] == cy.held()
    # Cy's words get the grace period, as in any purge by an admin.
    assert ada.confirm_erasure(space="acme")[0].in_grace == edited == any(chunk_of(cy, memory))


def test_a_rogue_admins_purge_is_undone_by_their_removal(team, relay):
    ada, bob, cy = team
    ada.set_role("bob", "admin", space="acme")
    memory = ada.add("precious", space="acme")
    settle(ada, bob, cy)
    relay.stop()
    ada.remove_member("bob", space="acme", force=True)
    relay.start()
    bob.forget(memory.id, purge=True)
    settle(bob, cy)
    assert texts(cy) == []

    settle(ada, cy)
    assert texts(ada) == texts(cy) == ["precious"]


def test_a_wrongly_erased_chunk_is_republished_under_its_own_author(team, relay):
    ada, bob, cy = team
    ada.add("precious", space="acme")
    settle(ada, bob)
    erased = newest_entry(ada)
    space = bob._device.core.spaces.named("acme").id
    with bob._device.sync.replicas.changing(space) as replica:
        outbox.publish_erasures(replica, [Erasure(erased, (0,))])
    bob.sync()
    cy.sync()

    assert relay.items()[erased].chunks == (b"",)
    assert [(memory.text, memory.author) for memory in cy.list()] == [("precious", "ada")]


def test_restoring_does_not_bring_in_an_edit_that_review_had_blocked(team):
    ada, bob, _ = team
    stub = bob.add("A stub", space="acme")
    settle(bob, ada)
    ada.edit(stub.id, text="Forty steps")
    settle(ada, bob)
    ada.require_review("acme")
    bob.edit(stub.id, text="Never reviewed")
    bob.sync()
    bob.forget(stub.id, purge=True)
    settle(bob, ada)
    assert ada.restore(stub.id).text == "Forty steps"


def test_purging_an_end_user_takes_a_memory_that_review_had_blocked(team):
    ada, bob, _ = team
    ada.require_review("acme")
    bob.for_user("pat").add("Pat lives in Oslo", space="acme")
    settle(bob, ada)
    assert len(ada.held()) == 1 == ada.purge_user("pat")
    settle(ada, bob)
    assert ada.held() == bob.held() == []


def test_a_writer_is_told_when_a_second_creator_keeps_a_purged_memory_there(team):
    ada, bob, cy = team
    ada.set_role("cy", "writer", space="acme")
    settle(ada, bob, cy)
    for store in (bob, cy):
        memory = store.add("The build needs Java 21", key="java", space="acme")
    bob.forget(memory.id, purge=True)
    settle(bob, cy, ada)
    [warning] = bob.spaces()[1].warnings
    assert memory.id[:8] in warning and "admin" in warning
    assert texts(bob) == [memory.text] and cy.spaces()[1].warnings == []
    ada.forget(memory.id, purge=True)
    settle(ada, bob)
    assert texts(bob) == bob.spaces()[1].warnings == []


def test_a_pattern_that_a_colleagues_sleep_noticed_delays_no_purge(team):
    ada, bob, _ = team
    secret = bob.add("The Kafka password is hunter2", space="acme")
    settle(bob, ada)
    ada.add("“kafka” is a recurring topic.", kind="pattern", derived_from=[secret.id], space="acme")
    settle(ada, bob)
    bob.forget(secret.id, purge=True)
    settle(bob, ada)
    assert ada.purged() == [] and chunk_of(ada, secret) == b""
