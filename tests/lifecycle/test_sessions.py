"""What the layers make of sessions: working sets, open errors, skills, use, and folding."""

import pytest

from hmsync.api.services.working_memory import WorkingMemory
from hmsync.model.exchanges import Failure
from tests.support.lifecycle import edit_count, take_turn

RED = Failure("cd api && pytest tests/test_cart.py 2>&1", "AssertionError: 3 != 4")


def working(store):
    return [item.text for item in WorkingMemory(store).items("s")]


def observed(store, prompt, **work):
    exchange = take_turn(store, "s", prompt, **work)
    for _ in range(2):
        WorkingMemory(store).observe(exchange)
    return exchange


def test_turns_feed_the_working_set(store):
    store.hold("refunds are out of scope", session="s")
    observed(store, "Make the cart total include tax", files=["cart.py", "notes.md"])
    assert {item.text for item in store.list(layer=0)} == {"Changed cart.py", "Changed notes.md"}
    for number in range(4):
        observed(store, f"Round the total as in example {number}", files=["cart.py"])
    observed(store, "yes", failures=[RED])
    assert working(store) == [
        "refunds are out of scope",
        "First request: Make the cart total include tax",
        "Later request: Round the total as in example 2",
        "Later request: Round the total as in example 3",
        "Working on cart.py",
        "Still failing: `pytest tests/test_cart.py` fails: AssertionError: 3 != 4",
    ]
    observed(store, "again", commands=["pytest -q"])
    assert len(working(store)) == 5


def test_captured_items_are_not_searched_or_kept_and_go_with_their_exchange(store, clock):
    exchange = observed(store, "Make the cart total include tax")
    assert [hit.memory.id for hit in store.search("cart total")] == [exchange.id]
    clock.advance(days=2)
    store.sleep()
    assert (store.count(), len(working(store))) == (1, 1)
    store.forget(exchange.id, purge=True)
    assert working(store) == []


def test_an_error_is_open_until_its_command_passes(store):
    probe, cured = Failure("ls missing", "No such file"), Failure("make", "no rule", "make all")
    [error] = store.extract(take_turn(store, "s", failures=[RED, probe, cured]).id)
    assert (error.kind, error.session) == ("error", "s") and "3 != 4" in error.text
    take_turn(store, "t", failures=[RED])
    take_turn(store, "t", commands=["pytest tests/test_tax.py"], tests_passed=True)
    store.sleep()
    assert store.list(kind="error") == [store.get(error.id)]
    take_turn(store, "t", commands=["pytest tests/test_cart.py"])
    store.sleep()
    assert (store.list(kind="error"), store.get(error.id).tags) == ([], ["resolved"])


def test_talk_of_failure_is_no_error_and_a_real_one_expires(store, clock):
    take_turn(store, "s", "the build is failing with TypeError: x is undefined")
    take_turn(store, "s", failures=[RED])
    store.sleep()
    assert store.count(kind="error") == 1
    clock.advance(days=15)
    assert store.count(kind="error") == 0


def test_a_failure_fixed_alike_in_three_sessions_is_proposed_as_a_skill(store):
    for number, session in enumerate("aabc"):
        assert store.unconfirmed() == []
        error = f"/tmp/run{number}/go.mod:{number}: updates to go.mod needed"
        edited = Failure("go vet", "unused variable", "go vet")
        take_turn(store, session, failures=[Failure("go test ./...", error, "go mod tidy"), edited])
        store.sleep()
    [proposal] = store.unconfirmed()
    assert "Proposed a skill" in store.wake_summary().text and store.skills() == []
    store.confirm(proposal.id)
    [skill] = store.match_skills("updates to go.mod needed", project="shop")
    assert skill.text.endswith("Run `go mod tidy`.")


def test_a_note_that_is_used_on_five_days_becomes_a_fact(store, clock):
    used, crammed, shown = (store.add(f"Saw a {name}.") for name in ("heron", "stoat", "vole"))
    for day in range(5):
        assert store.sleep().changes == []
        store.search("heron"), store._device.lifecycle.recalls.count_shown([shown.id])
        for _ in range(0 if day else 9):
            store.search("stoat")
        clock.advance(days=1)
    [change] = store.sleep().changes
    assert [store.get(memory.id).layer for memory in (used, crammed, shown)] == [3, 2, 2]
    store.undo(change.id)
    assert store.sleep().changes == []


def test_being_shown_keeps_a_note_out_of_the_archive_and_raises_no_rank(store, clock):
    note = store.add("The heron nests by the weir.")
    stability = store.retention_curve(note.id).stability_days
    [fresh] = store.search("heron", reinforce=False)
    for _ in range(60):
        clock.advance(days=1)
        store._device.lifecycle.recalls.count_shown([note.id])
    [hit] = store.search("heron", reinforce=False)
    assert hit.memory.layer == 2 and hit.score <= fresh.score
    assert store.retention_curve(note.id).stability_days == stability
    assert edit_count(store) <= 25


def test_uses_are_shared_only_when_a_memory_would_fade_elsewhere(store, clock):
    store.add_many({"text": f"Saw a {name}."} for name in ("heron", "stoat", "vole"))
    edits = []
    for _ in range(5):
        clock.advance(days=1)
        for name in ("heron", "stoat", "vole"):
            store.search(name)
        edits.append(edit_count(store))
    assert edits == [3, 3, 6, 6, 6]


@pytest.mark.parametrize("has_handoff", [False, True])
def test_a_faded_session_is_folded_under_its_summary(store, clock, has_handoff):
    old = [take_turn(store, "old", f"Look at the {name} report") for name in ("heron", "stoat")]
    if has_handoff:
        store.add("Reports.", kind="milestone", tags=["handoff"], session="old", project="shop")
    clock.advance(days=40)
    recent = [take_turn(store, "new", f"Look at chart {number}") for number in range(2)]
    folding = store.sleep().changes[-1]
    [summary] = store.list(kind="milestone")
    assert (summary.layer, summary.session, summary.id) == (4, "old", folding.memory)
    assert [store.get(m.id).parent for m in (*old, *recent)] == [summary.id] * 2 + [None] * 2
    assert old[1].id in [hit.memory.id for hit in store.search("stoat", reinforce=False)]
    assert store.sleep().changes == []
    store.undo(folding.id)
    assert store.sleep().changes == [] and store.get(old[0].id).parent is None
