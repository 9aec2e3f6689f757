from datetime import timedelta

import pytest

from hmsync import HmsyncError
from tests.support.sync import texts

OLD, NEW = "The API listens on port 8080.", "The API listens on port 9090."
WHOLE, PART = "The API is on port 80 and needs a client cert.", "The API moved to port 81."


def test_a_corrected_memory_ends_points_on_and_stays_reachable(store, tell):
    old, new = tell("Assets are bundled with webpack.", "Replaced webpack with Vite.")
    store.sleep()
    retired = store.get(old.id)
    assert (retired.status, retired.text) == ("superseded", old.text)
    assert (retired.superseded_by, retired.valid_until) == (new.id, new.at)
    assert [hit.memory.id for hit in store.search("assets bundled")] == [new.id]
    assert [hit.memory.id for hit in store.search("webpack", as_of=old.at)] == [old.id]
    assert [version.id for version in store.history(new.id)] == [old.id, new.id]
    assert old.text not in store.brief()


@pytest.mark.parametrize(
    "both",
    [
        ("The project uses ruff", "The project uses pytest"),
        ("uses ruff", "uses pytest"),
        ("Staging's port is 8080.", "Production's port is 9090."),
        ("The API port on staging is 8080.", "The API port on production is 9090."),
    ],
)
def test_facts_that_can_both_hold_are_both_kept(store, tell, both):
    tell(*both, kind="fact")
    store.sleep()
    assert texts(store) == sorted(both)


def test_a_value_that_goes_there_and_back_ends_on_the_last(store, tell):
    *_, last = tell(OLD, NEW, OLD)
    store.sleep()
    assert [memory.id for memory in store.list()] == [last.id]


def test_the_time_of_a_fact_decides_and_not_when_it_was_added(store, clock):
    store.add(NEW)
    store.add(OLD, at=clock() - timedelta(days=9))
    store.sleep()
    assert texts(store) == [NEW]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"project": "a"}, {"project": "b"}),
        ({"kind": "exchange"}, {"kind": "exchange"}),
        ({"kind": "error"}, {"kind": "error"}),
        ({"source": "langgraph"}, {"source": "langgraph"}),
    ],
)
def test_other_projects_history_and_records_are_left_alone(store, tell, old, new):
    first, second = *tell(OLD, **old), *tell(NEW, **new)
    report = store.sleep()
    assert {store.get(first.id).status, store.get(second.id).status} == {"active"}
    assert report.doubts == []


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ({"pinned": True}, {}, "pinned"),
        ({"title": "Billing"}, {"title": "Search"}, "titles"),
        ({"tags": ["eu"]}, {"tags": ["us"]}, "tags"),
        ({}, {"speaker": "assistant"}, "assistant"),
    ],
)
def test_a_sure_correction_with_a_reason_for_care_is_a_doubt(store, tell, old, new, reason):
    tell(OLD, **old), tell(NEW, **new)
    [doubt] = store.sleep().doubts
    assert reason in doubt.reason
    assert texts(store) == [OLD, NEW]


def test_a_note_from_a_clock_that_was_far_ahead_retires_nothing(store, clock):
    clock.advance(days=365)
    store.add(OLD)
    clock.advance(days=-365)
    store.add(NEW)
    store.sleep()
    assert texts(store) == [OLD, NEW]


def test_two_people_may_each_say_their_own(store, tell):
    tell("My desk is on floor 3.", speaker="Ana"), tell("My desk is on floor 5.", speaker="Bo")
    store.sleep()
    assert store.count() == 2


def test_a_series_of_numbers_written_together_is_data(store):
    store.add_many({"text": f"The sensor reading is {n}."} for n in range(12))
    store.sleep()
    assert store.count() == 12


def test_add_hands_back_candidates_and_the_caller_decides(store, tell):
    _, old, new = tell("Lunch was good.", WHOLE, PART)
    assert new.candidates == [store.get(old.id)]
    assert store.add("Bought a new kettle.").candidates == []
    assert store.supersede(old.id, new.id).superseded_by == new.id


@pytest.mark.parametrize(("replace", "left"), [(True, [PART]), (False, [WHOLE, PART])])
def test_a_doubt_is_listed_until_it_is_settled(store, tell, replace, left):
    tell(WHOLE, PART)
    [doubt] = store.sleep().doubts
    assert store.sleep().doubts == store.doubts() == [doubt]
    assert store.settle(doubt.id, replace=replace) == doubt
    store._device.core.ledger.rebuild_view()
    assert store.sleep().doubts == []
    assert texts(store) == left
    with pytest.raises(HmsyncError, match="no open doubt"):
        store.settle(doubt.id, replace=True)


def test_restoring_a_retired_memory_is_final(store, tell):
    old, _ = tell(OLD, NEW)
    store.sleep()
    store.restore(old.id)
    assert store.sleep().changes == []
    assert texts(store) == [OLD, NEW]


def test_invalidate_ends_a_fact_without_a_replacement(store, tell, clock):
    [fact] = tell(OLD, kind="fact")
    clock.advance(days=1)
    ended = store.invalidate(fact.id)
    assert (ended.status, ended.superseded_by) == ("superseded", None)
    assert store.search("port") == []
    assert [hit.memory.id for hit in store.search("port", as_of=fact.at)] == [fact.id]
    assert store.restore(fact.id).status == "active"
