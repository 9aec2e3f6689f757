import random

import pytest

from hmsync.lifecycle.sleep.patterns import cadence
from hmsync.model.times import MICROS_PER_DAY as DAY

CHORES = ("invoices", "refunds", "ledgers", "audits", "exports")


def noticed(store):
    store.sleep()
    found = store.insights()
    return {insight.text: insight for insight in (*found.patterns, *found.gaps)}


def test_topics_and_pairs_link_to_their_evidence_and_stay_out_of_the_way(store, tell):
    notes = tell(*(f"Looked at Redis and Docker for {chore}." for chore in CHORES))
    assert store.sleep("light").changes == []
    found = noticed(store)
    assert found.keys() == {
        "“docker” is a recurring topic.",
        "“docker” and “redis” occur together.",
    }
    assert all(sorted(i.evidence) == sorted(note.id for note in notes) for i in found.values())
    assert store.count() == len(store.search("docker")) == len(notes)
    assert store.sleep().examined == 0


def test_a_gap_closes_when_the_thing_is_explained(store, tell):
    gap = "“zorblax” is often named and never explained."
    tell(*(f"Waiting on Zorblax for {chore}." for chore in CHORES))
    assert gap in noticed(store)
    assert any(gap in advice for advice in store.insights().advice)
    [explanation] = tell("Zorblax is the vendor's billing gateway.")
    assert gap not in noticed(store)
    store.forget(explanation.id)
    assert gap in noticed(store)


def test_a_pattern_that_was_undone_is_not_noticed_again(store, tell):
    tell(*(f"Waiting on Zorblax for {chore}." for chore in CHORES))
    for change in store.sleep().changes:
        store.undo(change.id)
    tell("Waiting on Zorblax for payroll.")
    assert noticed(store) == {}


def test_a_weekly_chore_is_a_cadence_until_it_stops(store, clock):
    for _ in range(6):
        store.add("Rotated the backups.")
        clock.advance(days=7, hours=2)
    assert list(noticed(store)) == ["“backups” comes up every week."]
    clock.advance(days=60)
    store.add("Something else.")
    assert noticed(store) == {}


@pytest.mark.parametrize(
    ("days", "period"),
    [
        ([0, 31, 59, 90, 120], "month"),
        ([0, 7, 7.1, 14, 21, 28, 42, 49], "week"),
        (range(0, 30, 3), "3 days"),
        (range(10), "day"),
        ([0, 7, 14], None),
        ([0, 0.01, 0.02, 0.03, 0.04, 0.05], None),
        ([0, 2, 11, 15, 29, 31], None),
    ],
)
def test_cadences(days, period):
    times = [int(day * DAY) for day in days]
    assert cadence(times, times[-1]) == period


def test_chance_is_almost_never_a_cadence():
    chance = random.Random(1)
    series = [sorted(chance.sample(range(180 * DAY), chance.randint(5, 30))) for _ in range(3000)]
    assert sum(cadence(times, times[-1]) is not None for times in series) <= 1


def test_insights_name_the_most_used_and_a_failing_skill(store):
    store.add("Saw a heron."), store.add("Saw a stoat."), store.save_skill("Guess", "Try things")
    for query in ("stoat", "heron", "heron"):
        store.search(query)
        store.record_outcome("Guess", success=False)
    found = store.insights()
    assert [(use.title, use.recalls) for use in found.most_used] == [
        ("Saw a heron.", 2),
        ("Saw a stoat.", 1),
    ]
    assert found.advice == ["The skill “Guess” failed 3 times in 3. Revise it."]


def test_the_steps_of_all_work_are_no_topic(store, tell):
    tell(*(f"Please check, commit and push the {chore}." for chore in CHORES))
    assert noticed(store) == {}
