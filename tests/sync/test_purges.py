import pytest

from hmsync.model.drafts import Draft
from hmsync.model.errors import NotAllowed
from hmsync.model.filters import OWNER
from hmsync.sync.log import outbox
from hmsync.sync.log.purges import PurgeState, state_of_purge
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


def test_a_rogue_admins_purge_is_undone_by_their_removal(team, relay):
    ada, bob, cy = team
    ada.set_role("bob", "admin", space="acme")
    memory = ada.add("precious", space="acme")
    settle(ada, bob, cy)
    relay.stop()
    ada.remove_member("bob", space="acme")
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
