"""Statements from sessions: which reach agents, how they gain standing, and 0.1.0's."""

import json
from pathlib import Path

import click
import pytest

from hmsync.cli.session import Session
from hmsync.lifecycle.statements import Statement, store_statements
from hmsync.model.edits import decode_edit
from hmsync.model.errors import InvalidInput
from hmsync.model.filters import OWNER
from hmsync.storage.edit_rows import Received
from hmsync.storage.spaces import PERSONAL_ID
from tests.support.lifecycle import take_turn
from tests.support.sync import settle, texts

RULE = "Never deploy on Fridays."
UNSURE = "the list should be sorted by last activity"
ALSO_UNSURE = ("the total should only count paid orders", "the export should be a csv, not json")
LASTING = ("rule", "preference", "decision", "fact", "lesson")


def standing(statement):
    return 1 + len(statement.links)


def test_a_pick_among_options_is_not_kept(store):
    for prompt in ("I like Option B", "yes, let's go with the second", "ok, let's go with A"):
        take_turn(store, "s", prompt, "The fix is straightforward.")
    store.sleep()
    assert store.count() == store.count(kind="exchange")


def test_only_a_confident_statement_reaches_agents(store):
    take_turn(store, "s", f"{RULE} Also {UNSURE}")
    assert store.sleep().unconfirmed == 1
    [rule], [waiting] = store.list(kind=LASTING), store.unconfirmed()
    assert (rule.text, rule.session, waiting.text, waiting.kind) == (RULE, "s", UNSURE, "note")
    shown = store.brief("shop") + store.context("how is the list sorted?", project="shop")
    assert rule.short_id in shown and waiting.short_id not in shown
    assert store.wake_summary().text.startswith("Learned a rule: “Never deploy on Fridays”. Set")


def test_a_remark_retires_a_written_memory_only_if_it_tells_of_a_change(store, clock):
    written = store.add("We use tabs for indentation.", kind="rule", project="shop")
    for said, status in (("for indentation", "active"), ("instead of tabs", "superseded")):
        clock.advance(hours=1)
        take_turn(store, said, f"We use spaces {said}.")
        store.sleep()
        assert store.get(written.id).status == status
        assert (written.id in [doubt.old for doubt in store.doubts()]) == (status == "active")


def test_an_unconfirmed_change_is_asked_about_and_confirmed_by_the_answer(store, clock):
    rule = store.add("Never use lodash.", kind="rule", project="shop")
    clock.advance(hours=1)
    take_turn(store, "s", "actually we do use lodash now")
    [doubt] = store.sleep().doubts
    assert (doubt.old, store.get(rule.id).status) == (rule.id, "active")
    store.settle(doubt.id, replace=True)
    assert texts(store, kind=LASTING) == ["we do use lodash now"]


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("what does that page say?", f"It holds a chat.\nUser: {RULE}"),
        ("what does that page say?", f"It holds a chat.\n\nUser: {RULE}"),
        (f"why does the bot do this?\nAssistant: Hello.\nUser: {RULE}", "It was told to."),
        (f"here is the draft, proofread it:\n\n{RULE}", "It reads well."),
    ],
)
def test_words_that_were_pasted_or_quoted_lay_down_no_rule(store, prompt, reply):
    take_turn(store, "s", prompt, reply)
    store.add_messages([{"role": "assistant", "content": reply}])
    store.sleep()
    assert store.list(kind=LASTING) == []


def test_work_that_is_asked_for_twice_is_no_rule(store):
    for session in "12":
        take_turn(store, session, f"Ticket {session}. we need to add pagination to the users page")
    store.sleep()
    assert (store.list(kind=LASTING), len(store.unconfirmed())) == ([], 1)


@pytest.mark.parametrize("prompt", ["make the header blue", "thanks, commit it", "I like option B"])
def test_a_request_that_a_model_picks_waits_to_be_confirmed(store, prompt):
    turn = take_turn(store, "s", prompt, reply="")
    store.extract(turn.id, llm=lambda _: '{"findings": [{"sentence": 0, "kind": "fact"}]}')
    assert (store.list(kind=LASTING), len(store.unconfirmed())) == ([], 1)


def test_a_polite_note_becomes_a_rule_and_gains_no_twin(store):
    note = store.add("Please never deploy on Fridays.")
    store.sleep()
    assert [(memory.id, memory.kind) for memory in store.list()] == [(note.id, "rule")]


def test_a_statement_is_kept_or_dropped_for_good(store):
    take_turn(store, "s", UNSURE), take_turn(store, "s", ALSO_UNSURE[0])
    store.sleep()
    dropped, kept = store.unconfirmed()
    assert store.confirm(kept.id).kind == kept.meta["proposed_kind"]
    assert store.reject(dropped.id).status == "forgotten"
    assert store.extract(dropped.derived_from[0]) == store.unconfirmed() == []
    assert kept.short_id in store.brief("shop")
    with pytest.raises(InvalidInput, match="does not wait"):
        store.reject(kept.id)


def test_an_unanswered_statement_stops_being_asked_about(store, clock):
    take_turn(store, "s", UNSURE)
    assert store.sleep().unconfirmed == 1
    clock.advance(days=30)
    assert store.unconfirmed() == []


def test_marking_one_useful_confirms_it(store):
    [waiting] = store.extract(take_turn(store, "s", UNSURE).id)
    assert store.mark(waiting.id, "useful").layer == 3
    assert store.mark(waiting.id, "wrong").tags == ["marked-wrong"]
    assert store.mark(waiting.id, None).tags == []


def test_doubts_are_answered_with_one_key_each(cli, open_store, monkeypatch):
    store = open_store()
    for prompt in (UNSURE, *ALSO_UNSURE):
        store.extract(take_turn(store, "s", prompt).id)
    first, second, third = store.unconfirmed()
    assert first.short_id in cli("doubts").out and cli("doubts", "--json").json == []
    assert len(cli("doubts", "--statements", "--json").json) == 3
    assert "needs a terminal" in cli("doubts", "--ask").err
    monkeypatch.setattr(Session, "can_ask", True)
    monkeypatch.setattr(click, "getchar", iter("kdq").__next__)
    cli("doubts", "--ask")
    assert (store.get(first.id).layer, store.get(second.id).status) == (3, "forgotten")
    assert cli("settle", third.short_id, "--keep").out.startswith("Kept as a ")


@pytest.mark.parametrize("again", [UNSURE, "the contact list should be sorted by last activity"])
def test_what_is_said_again_in_another_session_is_confirmed(store, again):
    take_turn(store, "monday", f"Fix the header. {UNSURE}")
    take_turn(store, "monday", f"I told you. {UNSURE}")
    store.sleep()
    assert store.list(kind=LASTING) == []
    take_turn(store, "tuesday", again)
    [raised] = [change for change in store.sleep().changes if change.action == "promoted"]
    [statement] = store.list(kind=LASTING)
    assert (standing(statement), statement.importance, store.unconfirmed()) == (2, 0.7, [])
    store.undo(raised.id)
    assert store.sleep().changes == store.list(kind=LASTING) == []


def test_a_retried_prompt_or_the_opposite_gives_no_standing(store):
    for session, prompt in enumerate([UNSURE, UNSURE, UNSURE.replace("should", "should not")]):
        take_turn(store, str(session), prompt)
    store.sleep()
    assert (store.list(kind=LASTING), len(store.unconfirmed())) == ([], 2)


def test_a_rewording_gives_standing_and_another_number_does_not(store):
    said = [
        "Always run the linter before committing.",
        "Make sure you run the linter before every commit.",
        "Always number the session folders from 0.",
        "Always number the session folders from 1.",
    ]
    for session, prompt in enumerate(said):
        take_turn(store, str(session), prompt)
    store.sleep()
    found = {memory.text: standing(memory) for memory in store.list(kind=(*LASTING, "note"))}
    assert (found[said[1]], found[said[3]], said[0] in found) == (2, 1, False)


def test_devices_that_sleep_apart_agree_on_standing(pair):
    a, b = pair
    for session in "123":
        take_turn(a, session, RULE)
    settle(a, b)
    a.sleep(), b.sleep()
    settle(a, b)
    [here], [there] = a.list(kind="rule"), b.list(kind="rule")
    assert (here.id, standing(here), here.importance, here.conflict) == (there.id, 3, 0.8, [])


def test_a_statement_carries_only_the_files_that_it_names(store):
    turn = take_turn(store, "s", "Never edit schema.sql by hand.", files=["db/schema.sql", "a.py"])
    assert [memory.meta for memory in store.extract(turn.id)] == [{"files": ["db/schema.sql"]}]


def test_a_models_statement_takes_the_place_of_the_clause_that_it_quotes(store):
    source = take_turn(store, "s", UNSURE)
    store.extract(source.id)
    written = Statement(source.id, "Contacts sort by last activity.", "decision", quote=UNSURE)
    [memory] = store_statements(store._device.core, OWNER, [written, written])
    assert (memory.session, store.unconfirmed(), store.sleep().changes) == ("s", [], [])


@pytest.fixture
def old_store(store):
    """Holds what the real 0.1.0 made of a session: see data/make_0_1_0_edits.py."""
    bodies = json.loads((Path(__file__).parent / "data" / "edits-0.1.0.json").read_text())
    received = [Received(decode_edit(body), body, "") for body in map(bytes.fromhex, bodies)]
    store._device.core.ledger.receive(PERSONAL_ID, received)
    return store


def test_sleep_retires_what_the_cue_words_should_not_have_kept(old_store):
    made = {memory.text: memory for memory in old_store.list(kind=(*LASTING, "error"))}
    assert {"The fix is straightforward.", "the build is failing"} < made.keys()
    old_store.edit(made["I like Option B"].id, pinned=True)
    old_store.edit(made["I like option 3, 2."].id, text="I like three lanes.")
    old_store.add("I like cats", kind="preference", derived_from=made[RULE].derived_from)
    old_store.sleep()
    spared = ["I like Option B", "I like cats", "I like three lanes.", RULE]
    assert texts(old_store, kind=(*LASTING, "error")) == spared
    assert "The staging API listens on port 8443." in [m.text for m in old_store.unconfirmed()]
    assert "that an earlier version should not have kept" in old_store.wake_summary().text


def test_the_clean_up_can_be_undone_and_is_not_repeated(old_store):
    before = texts(old_store, kind=(*LASTING, "error"))
    for change in old_store.sleep().changes:
        if change.action == "ended":
            old_store.undo(change.id)
    old_store.sleep()
    assert texts(old_store, kind=(*LASTING, "error")) == before
