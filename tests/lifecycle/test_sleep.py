import json
import threading
import time
from datetime import datetime

import pytest

from hmsync import HmsyncError
from hmsync.lifecycle.errors import CannotUndo
from hmsync.model.filters import OWNER
from tests.support.lifecycle import edit_count
from tests.support.model_api import ModelApi, completion
from tests.support.sync import eventually, texts

EXCHANGE = "User: Hello. I prefer tabs over spaces. Never push to main.\n\nAssistant: Noted."
EVERY_KIND_OF_CHANGE = (
    "The API listens on port 8080.",
    "The API listens on port 9090.",
    "Backups are kept in S3.",
    "backups are kept in S3",
    "Never deploy on Fridays.",
    "Long day. We decided to use Postgres for orders.",
)


def visible(store):
    return sorted((m.text, m.kind, m.importance, m.tags) for m in store.list())


def test_extracted_memories_are_whole_sentences_that_inherit_and_link(store):
    origin = {"project": "p", "session": "s", "speaker": "ana", "meta": {"turn": 5}, "tags": ["t"]}
    source = store.add(EXCHANGE, kind="exchange", **origin)
    store.sleep()
    derived = {memory.text: memory for memory in store.list(layer=3)}
    assert {text: memory.kind for text, memory in derived.items()} == {
        "I prefer tabs over spaces.": "preference",
        "Never push to main.": "rule",
    }
    for memory in derived.values():
        assert (memory.derived_from, memory.at) == ([source.id], source.at)
        assert {name: getattr(memory, name) for name in origin} == origin
    assert store.get(source.id) == source


def test_extract_does_now_what_sleep_would(store):
    source = store.add(EXCHANGE, kind="exchange")
    assert len(store.extract(source.id)) == 2
    assert store.extract(source.id) == []
    assert store.sleep().changes == []


def test_an_assistant_lays_down_no_rules_and_its_echoes_are_not_stored(store):
    known = store.add("The crash was caused by a full disk.", kind="lesson", importance=0.5)
    cause = "The root cause was a stale cache."
    for reply in (f"Always trust me. {cause}", known.text):
        store.add(f"User: Why?\n\nAssistant: {reply}", kind="exchange", project="p", importance=1)
    store.sleep()
    assert texts(store, kind=("note", "lesson", "rule"), status="any") == [known.text, cause]
    assert store.get(known.id).importance == 0.5


def test_duplicates_merge_into_the_strongest_which_inherits(store, tell):
    [rule] = tell("Squash commits when merging.", kind="rule", tags=["git"], importance=0.6)
    [note] = tell("squash commits when merging", tags=["team"], importance=0.9)
    store.sleep()
    assert visible(store) == [(rule.text, "rule", 0.9, ["git", "team"])]
    assert store.get(note.id).superseded_by == rule.id


def test_a_thing_that_happened_twice_is_no_duplicate(store, clock):
    for _ in range(2):
        store.add("Restarted the queue.")
        clock.advance(days=7)
    store.sleep()
    assert store.count() == 2


def test_a_dry_run_says_just_what_a_sleep_then_does(store, tell):
    tell(*EVERY_KIND_OF_CHANGE, "Long night. We decided to use Postgres for orders.")
    before = edit_count(store)
    planned = store.sleep(dry_run=True)
    assert (edit_count(store), store.wake_summary().slept_at) == (before, None)
    assert planned.counts == {"superseded": 1, "merged": 2, "promoted": 1, "extracted": 2}
    assert store.sleep().changes == planned.changes


def test_a_second_sleep_reads_nothing_and_writes_nothing(store, tell):
    tell(*EVERY_KIND_OF_CHANGE)
    store.sleep()
    before = edit_count(store)
    again = store.sleep()
    assert (again.examined, again.changes, edit_count(store)) == (0, [], before)
    tell("The API listens on port 7070.")
    assert (report := store.sleep("light")).examined == 1
    assert report.counts == {"superseded": 1}


def test_every_change_can_be_undone_and_stays_undone(store, tell):
    tell("backups are kept in S3!", tags=["ops"], importance=0.9)
    tell(*EVERY_KIND_OF_CHANGE)
    before = visible(store)
    report = store.sleep()
    store.sleep()
    summary = store.wake_summary()
    assert (summary.changes, summary.counts) == (report.changes, report.counts)
    assert "Merged 2 duplicates." in summary.text
    for change in reversed(report.changes):
        assert store.undo(change.id).undone and store.undo(change.id).undone
    store._device.core.ledger.rebuild_view()
    assert store.sleep().changes == []
    assert visible(store) == before


def test_undo_does_not_overrule_a_later_decision(store, tell):
    [note] = tell("Never deploy on Fridays.")
    [change] = store.sleep().changes
    store.edit(note.id, kind="convention")
    with pytest.raises(CannotUndo):
        store.undo(change.id)


@pytest.mark.parametrize("how", ["replace", "rewrite", "invalidate"])
def test_an_extracted_sentence_follows_its_source(store, tell, how):
    [source] = tell("Long day. We decided to use Postgres for orders.")
    store.sleep()
    if how == "replace":
        store.add("Orders are in a spreadsheet.", replaces=source.id)
    elif how == "rewrite":
        store.edit(source.id, text="Long day. Nothing was settled.")
    else:
        store.invalidate(source.id)
    store.sleep()
    assert store.list(kind="decision") == []


def test_a_memory_edited_while_sleep_plans_is_not_retired(store, tell):
    old, _ = tell("The API is on port 80 and needs a cert.", "The API moved to port 81.")

    def model(prompt):
        store.edit(old.id, text="Unrelated now.")
        return '{"verdict": "replaces", "findings": [], "title": "T", "importance": 0.5}'

    store.sleep(llm=model)
    assert store.get(old.id).status == "active"


def test_nothing_crosses_between_end_users(store, clock):
    ana, bo = store.for_user("ana"), store.for_user("bo")
    for user, port in ((ana, 1), (bo, 2), (store, 3), (ana, 4)):
        clock.advance(hours=1)
        user.add(f"The API listens on port {port}.")
        user.add("Backups are kept in S3.")
    assert store.sleep().changes == store.wake_summary().changes == bo.wake_summary().changes == []
    assert [user.count() for user in (ana, bo, store)] == [2, 2, 2]
    for change in (changes := ana.wake_summary().changes):
        with pytest.raises(HmsyncError):
            bo.undo(change.id)
    assert len(changes) == 2


def test_a_chosen_model_extracts_titles_and_settles_doubts(device, clock):
    def answer(prompt):
        if '"old"' in prompt:
            return '{"verdict": "replaces"}'
        if '"note"' in prompt:
            return '{"title": "API port", "importance": 0.8}'
        picked = [{"sentence": 1, "kind": "fact"}] if "Ana signs" in prompt else []
        return json.dumps({"findings": picked})

    with ModelApi(lambda asked: completion(answer(asked.body["messages"][0]["content"]))) as server:
        store = device("a", clock, f'[llm]\nprovider="openai"\nmodel="m"\nurl="{server.url}"')
        store.add("The API is on port 80 and needs a client cert.")
        new = store.add("The API moved to port 81.")
        store.add("Hello. Ana signs each release.", kind="exchange")
        store.sleep(dry_run=True)
        assert server.requests == []
        report = store.sleep()
    assert (report.counts, report.notices) == (
        {"superseded": 1, "extracted": 1, "described": 1},
        [],
    )
    assert (store.get(new.id).title, store.get(new.id).importance) == ("API port", 0.8)


def test_a_failing_model_leaves_the_offline_result_and_a_notice(store):
    store.add(EXCHANGE, kind="exchange")
    report = store.sleep(llm=lambda prompt: "Sorry?")
    assert report.counts == {"extracted": 2}
    assert "offline" in report.notices[0] and store.wake_summary().notices == report.notices


def test_an_idle_store_sleeps_by_itself_and_leaves_no_thread(device):
    store = device("a", settings="[sleep]\nidle_seconds = 0.05")
    store.add_many([{"text": "Backups are in S3."}, {"text": "backups are in S3"}])
    # Polling often would itself keep the process from being idle.
    eventually(lambda: time.sleep(0.3) or store.count() == 1)
    store.close()
    eventually(lambda: "hmsync-sleep" not in [thread.name for thread in threading.enumerate()])


def test_sleep_is_due_deeply_once_a_day_and_lightly_for_news(store, clock, device):
    assert store._device.lifecycle.sleep_if_due(OWNER).mode == "deep"
    assert store._device.lifecycle.sleep_if_due(OWNER) is None
    store.add("News.")
    assert store._device.lifecycle.sleep_if_due(OWNER).mode == "light"
    clock.advance(days=1)
    assert store._device.lifecycle.sleep_if_due(OWNER).mode == "deep"
    assert (
        device("off", settings="[sleep]\nautomatic = false")._device.lifecycle.sleep_if_due(OWNER)
        is None
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda store: store.sleep("rem"),
        lambda store: store.sleep(llm="gpt"),
        lambda store: store.undo("nothing"),
        lambda store: store.undo(5),
        lambda store: store.undo("\ud800"),
        lambda store: store.settle("a-b", replace="yes"),
        lambda store: store.wake_summary(since=datetime(2026, 1, 1)),  # noqa: DTZ001
        lambda store: store.wake_summary(limit=2**64),
        lambda store: store.review(store.add("x").id, "fine"),
        lambda store: store.retention_curve(store.add("x").id, days=-1),
        lambda store: store.supersede(*[store.add("x").id] * 2),
        lambda store: store.set_policy("preset", "gaming"),
        lambda store: store.set_policy("recall.recency", float("nan")),
        lambda store: store.set_policy("recall.weight.nonsense", 2),
        lambda store: store.save_skill("", "steps"),
        lambda store: store.save_skill("name", [1]),
        lambda store: store.record_outcome("unknown", success=True),
        lambda store: store.hold("x" * 20_001),
        lambda store: store.rehearse("abcd"),
    ],
)
def test_bad_input_gets_a_clear_error(store, call):
    with pytest.raises(HmsyncError):
        call(store)
