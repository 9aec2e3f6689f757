import threading
from datetime import timedelta

import pytest
from fsrs import Card, Scheduler

from tests.support.lifecycle import edit_count


def retentions(store, memories):
    return [store.get(memory.id).retention for memory in memories]


def test_the_curve_is_that_of_the_fsrs_library(store):
    note = store.add("Saw a heron.")
    curve = store.retention_curve(note.id, days=30)
    card = Card(1, stability=curve.stability_days, last_review=note.at)
    assert len(curve.points) == 31
    for point in curve.points:
        expected = Scheduler().get_card_retrievability(card, point.at)
        assert point.retention == pytest.approx(expected, abs=0.001)


def test_kind_and_importance_set_the_start(store, clock):
    memories = [
        store.add("a", importance=0.1),
        store.add("b", importance=0.5),
        store.add("c", importance=0.9),
        store.add("d", kind="fact", importance=0.9),
    ]
    clock.advance(days=20)
    assert sorted(set(found := retentions(store, memories))) == found


@pytest.mark.parametrize("fields", [{"kind": "rule"}, {"kind": "decision"}, {"pinned": True}, {}])
def test_a_standing_rule_is_in_the_briefing_after_120_unused_days(store, clock, fields):
    rule = store.add("Never deploy on Fridays", **fields)
    chatter = store.add("Back in ten minutes")
    clock.advance(days=120)
    store.sleep()
    assert (store.get(rule.id).retention, store.get(chatter.id).layer) == (1, 4)
    assert rule.text in store.brief() and chatter.text not in store.brief()


@pytest.mark.parametrize("days_before_recall", [0, 5])
def test_recall_strengthens_unless_asked_not_to(store, clock, days_before_recall):
    used, peeked = store.add("Saw a heron."), store.add("Saw a stoat.")
    clock.advance(days=days_before_recall)
    store.search("heron")
    store.search("stoat", reinforce=False)
    clock.advance(days=30)
    stronger, weaker = retentions(store, [used, peeked])
    assert stronger > weaker


def test_a_faded_memory_is_archived_without_a_write_and_comes_back_when_used(store, clock):
    note = store.add("Saw a heron.")
    clock.advance(days=90)
    [change] = store.sleep().changes
    assert (change.action, edit_count(store)) == ("archived", 1)
    assert store.sleep().changes == []
    assert [hit.memory.layer for hit in store.search("heron")] == [4]
    assert store.get(note.id).layer == 2


def test_archiving_can_be_undone(store, clock):
    note = store.add("Saw a heron.")
    clock.advance(days=90)
    store.undo(store.sleep().changes[0].id)
    assert store.get(note.id).layer == 2


def test_a_search_does_not_wait_for_a_long_write_and_its_use_is_not_lost(store, clock):
    note = store.add("Saw a heron.")
    clock.advance(days=90)
    found = []
    with store._device.core.db.write():
        searching = threading.Thread(target=lambda: found.extend(store.search("heron")))
        searching.start()
        searching.join(20)
        assert len(found) == 1
    clock.advance(minutes=2)
    assert store.get(note.id).layer == 2


def test_recalls_outlive_the_process_and_a_rebuilt_view(store, open_store, clock):
    note = store.add("Saw a heron.")
    for _ in range(3):
        store.search("heron")
    store.close()
    reopened = open_store(clock=clock)
    before = reopened.retention_curve(note.id)
    reopened._device.core.ledger.rebuild_view()
    after = reopened.retention_curve(note.id)
    assert (after.recalls, after.stability_days) == (3, before.stability_days)


def test_the_review_queue_holds_what_matters_and_is_fading(store, clock):
    store.add("Small talk.")
    store.add("Never fades.", kind="rule")
    facts = [store.add(f"Fact {name}", kind="fact", importance=0.5) for name in "abcd"]
    assert store.reviews() == []
    clock.advance(days=60)
    assert {review.memory for review in store.reviews()} == {fact.id for fact in facts}
    assert store.sleep().reviews_due == 4
    for fact, answer in zip(facts, ("again", "hard", "good", "easy"), strict=True):
        store.review(fact.id, answer)
    assert store.reviews() == []
    strengths = [store.retention_curve(fact.id).stability_days for fact in facts]
    assert strengths == sorted(set(strengths))
    clock.advance(days=30)
    assert [review.memory for review in store.reviews()] == [facts[0].id]


def test_a_preset_applies_to_memories_already_held(store):
    note = store.add("Saw a heron.")
    lasts = {}
    for preset in ("chat", "research", "coding"):
        store.set_policy("preset", preset)
        lasts[preset] = store.retention_curve(note.id).archived_at - note.at
    assert timedelta(days=14) < lasts["chat"] < lasts["coding"] < lasts["research"]
