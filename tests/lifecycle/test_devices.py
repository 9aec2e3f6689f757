"""Every device sleeps by itself, and they agree. These use a real relay."""

import pytest

from hmsync.model.errors import NotFound
from tests.support.lifecycle import edit_count, live_through
from tests.support.sync import settle, texts

ALIKE = (
    "The staging database runs on port 5433.",
    "Staging database runs on port 5433",
    "the staging DB runs on port 5433!",
)


def agree(*stores):
    """Sync, sleep, sync; then check that a further sleep changes nothing."""
    settle(*stores)
    for store in stores:
        store.sleep()
    settle(*stores)
    for store in stores:
        before = edit_count(store)
        assert (store.sleep().changes, edit_count(store)) == ([], before)
        assert texts(store) == texts(stores[0])


@pytest.fixture
def timed_pair(device, relay, clock):
    a, b = device("a", clock), device("b", clock)
    a.connect(relay.url, token=relay.token)
    b.join(a.invite().code)
    settle(a, b)
    return a, b


@pytest.mark.parametrize("shared_first", [True, False])
def test_near_duplicates_slept_on_offline_end_as_one(pair, shared_first):
    a, b = pair
    for text in ALIKE:
        a.add(text)
        a.sync(), b.sync() if shared_first else b.add(text)
    a.sleep(), b.sleep()
    agree(a, b)
    [live] = a.list()
    assert {version.text for version in b.history(live.id)} == set(ALIKE)


def test_two_devices_derive_one_memory_and_one_pattern(pair):
    a, b = pair
    a.add("Hello. Never push to main.", kind="exchange")
    a.add_many(
        {"text": f"Waiting on Zorblax for {thing}."} for thing in ("tax", "pay", "rent", "gas")
    )
    a.add_many(
        {"text": f"Asked Zorblax about {thing}."} for thing in ("audits", "refunds", "exports")
    )
    settle(a, b)
    assert a.sleep().changes == b.sleep().changes != []
    agree(a, b)
    made = b.list(layer=(3, 6), status="any")
    assert sorted(memory.kind for memory in made) == ["gap", "pattern", "rule"]
    assert not any(memory.conflict for memory in made)


def test_what_one_device_undoes_no_other_does_again(pair):
    a, b = pair
    a.add("The API listens on port 80."), a.add("The API listens on port 81.")
    a.undo(a.sleep().changes[0].id)
    agree(a, b)
    assert b.count() == 2


def test_a_device_that_was_away_brings_nothing_forgotten_back(timed_pair, clock):
    a, c = timed_pair
    x = a.add("Saw a heron. Never feed herons.")
    settle(a, c)
    a.forget(x.id)
    clock.advance(days=90)
    c.search("heron")
    assert c.sleep().counts["extracted"] == 1
    agree(a, c)
    assert texts(c) == []
    a.restore(x.id)
    assert a.count() == 2


def test_sleeps_purge_reaches_a_device_that_recalled_it_meanwhile(timed_pair, clock):
    a, c = timed_pair
    x = a.add("Saw a heron. Never feed herons.")
    settle(a, c)
    a.forget(x.id)
    live_through(a, clock, 32)
    a.sync()
    assert a.sleep().purged == [x.id]
    c.search("heron"), c.sleep()
    agree(a, c)
    assert c.list(status="any") == []
    with pytest.raises(NotFound):
        c.get(x.id)


def test_a_device_that_has_not_heard_of_a_restore_does_not_purge(timed_pair, clock):
    a, b = timed_pair
    x = a.add("Saw a heron.")
    a.forget(x.id)
    settle(a, b)
    b.restore(x.id), b.sync()
    live_through(a, clock, 33)
    agree(a, b)
    assert texts(a) == [x.text]


def test_a_colleagues_forget_never_becomes_a_purge(device, relay, clock):
    ada, bob = device("ada", clock), device("bob", clock)
    ada.connect(relay.url, token=relay.token)
    ada.create_space("acme")
    bob.join(ada.invite(space="acme", role="writer").code)
    hers, his = ada.add("Saw a heron.", space="acme"), bob.add("Saw a stoat.", space="acme")
    settle(ada, bob)
    bob.forget(hers.id), bob.forget(his.id)
    settle(ada, bob)
    for _ in range(7):
        clock.advance(days=6)
        ada.sleep(), bob.sleep()
    agree(ada, bob)
    assert texts(ada, status="any") == [hers.text]


def test_a_forget_from_a_clock_a_year_behind_still_gets_its_30_days(timed_pair, clock):
    a, b = timed_pair
    x = a.add("Saw a heron.")
    clock.advance(days=-365)
    a.forget(x.id)
    clock.advance(days=365)
    agree(a, b)
    assert b.restore(x.id).status == "active"


def test_many_recalls_and_sleeps_with_nothing_new_send_little(pair, relay):
    a, b = pair
    words = ("heron", "stoat", "otter", "vole", "wren")
    a.add_many({"text": f"Saw a {word}."} for word in words)
    agree(a, b)
    before = edit_count(a)
    for night in range(50):
        hits = a.search(words[night % len(words)])
        for _ in range(99):
            a._device.lifecycle.recalls.count_hits(hits)
        a.sleep()
    settle(a, b)
    assert edit_count(b) - before <= 2 * len(words)
    assert sum(use.recalls for use in a.insights().most_used) == 5000
    entries = relay.entry_ids()
    agree(a, b)
    assert relay.entry_ids() == entries


def test_retention_policies_and_skill_records_are_the_same_everywhere(timed_pair, clock):
    a, b = timed_pair
    note, _ = a.add("Saw a heron."), a.save_skill("Release", "Tag it")
    settle(a, b)
    clock.advance(days=5)
    b.search("heron"), b.set_policy("preset", "research")
    a.record_outcome("Release", success=True), b.record_outcome("Release", success=True)
    agree(a, b)
    assert a.retention_curve(note.id).archived_at == b.retention_curve(note.id).archived_at
    assert a.skills()[0].successes == 2


def test_in_a_company_sleep_only_suggests_changes_to_others_memories(team):
    ada, bob, cy = team
    old = ada.add("The API listens on port 80.", space="acme")
    ada.add("Hello. Never push to main.", space="acme", kind="exchange")
    settle(ada, bob)
    bob.add("The API listens on port 81.", space="acme")
    bob.add("sleep.corrections = off", kind="policy", space="acme")
    settle(bob, cy)
    for other in (bob, cy):
        report = other.sleep()
        assert (report.changes, [doubt.old for doubt in report.doubts]) == ([], [old.id])
    assert cy.reinforce(old.id).retention == 1
    ada.sync()
    assert ada.sleep().counts == {"superseded": 1, "extracted": 1}
    settle(ada, bob)
    assert bob.doubts() == []


def test_a_use_waits_once_another_device_has_shared_one_but_not_until_it_fades(timed_pair, clock):
    a, b = timed_pair
    note = a.add("Saw a heron.")
    settle(a, b)
    clock.advance(days=2)
    for store in (a, b):
        store.search("heron")
        store._device.lifecycle.flush()
    before = edit_count(a)

    def live_a_day():
        clock.advance(days=1)
        for store in (a, b):
            store._device.sync.scheduler.sync()  # as it does by itself, which shares no uses
            store.sync()
        a.sync()

    for _ in range(3):
        live_a_day()
    assert edit_count(a) == before + 1

    b.search("heron")
    for _ in range(60):
        live_a_day()
        if edit_count(a) > before + 1:
            break
        assert a.get(note.id).retention > 0.8
    assert edit_count(a) == before + 2
    assert a.retention_curve(note.id).archived_at == b.retention_curve(note.id).archived_at
