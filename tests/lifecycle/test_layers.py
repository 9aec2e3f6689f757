"""Layers 0, 1 and 5, and layer 6's policies."""

import pytest

from hmsync.lifecycle.short_term import SIGNALS_MAX, WORKING_MAX
from tests.support.lifecycle import edit_count
from tests.support.sync import texts


def test_the_sensory_ring_is_bounded_and_never_syncs(store):
    for number in range(SIGNALS_MAX + 3):
        store.sense(f"signal {number}")
    assert [m.text for m in store.list(layer=0)][::-1] == [
        f"signal {n + 3}" for n in range(SIGNALS_MAX)
    ]
    assert edit_count(store) == 0


def test_rehearsal_carries_a_signal_up_to_an_episode_under_one_id(store):
    signal = store.sense("The build is red", session="s")
    assert [store.rehearse(signal.id).layer for _ in range(4)] == [1, 1, 1, 2]
    assert (store.get(signal.id).session, store.list(layer=1)) == ("s", [])


def test_overflow_promotes_the_stalest_item_of_that_session(store):
    store.hold("elsewhere", session="other")
    for number in range(WORKING_MAX):
        store.hold(f"item {number}", session="s")
    store.hold("item 0", session="s")
    store.hold("one too many", session="s")
    assert texts(store, layer=2) == ["item 1"]
    assert len(store.list(layer=1, session="s")) == WORKING_MAX


def test_one_search_covers_every_layer_and_its_filters_hold(store):
    store.add("heron in the archive of notes")
    store.sense("heron on the wire", project="p")
    held = store.hold("heron by the pond", session="s")
    store.for_user("ana").hold("heron for ana")

    def layers(query="heron", **filters):
        return sorted(hit.memory.layer for hit in store.search(query, reinforce=False, **filters))

    assert layers() == [0, 1, 2]
    assert layers(layer=1) == layers(session="s") == [1]
    assert layers(project="q") == [1, 2]
    assert layers(kind="fact") == layers("stoat") == []
    assert store.search("heron pond")[0].memory.id == store.get(held.id).id
    store.forget(held.id)
    assert layers() == [0, 2]


@pytest.mark.parametrize(("keep", "kept"), [(True, ["a"]), (False, [])])
def test_releasing_a_session(store, keep, kept):
    store.hold("a", session="s"), store.hold("b", session="t")
    store.release("s", keep=keep)
    assert (texts(store), [item.text for item in store.list(layer=1)]) == (kept, ["b"])


def test_sleep_keeps_what_a_silent_session_held(store, clock):
    store.hold("Left behind", session="old")
    clock.advance(days=2)
    store.hold("In use", session="new")
    assert store.sleep().counts == {"promoted": 1}
    assert texts(store) == ["Left behind"]


def test_skills_are_matched_and_ranked_by_their_success(store):
    store.save_skill("Deploy by hand", ["ssh to the host", "deploy the site"])
    store.save_skill("Deploy by script", "Run ./deploy.sh to deploy the site")
    store.save_skill("Bake bread", "Knead and wait")
    for winner, loser in (("hand", "script"), ("script", "hand"), ("script", "hand")):
        for _ in range(2):
            store.record_outcome(f"Deploy by {winner}", success=True)
            store.record_outcome(f"deploy by {loser}", success=False)
        if winner == "hand":
            assert store.match_skills("deploy the site")[0].name == "Deploy by hand"
    best, other = store.match_skills("deploy the site")
    assert (best.name, best.successes, best.failures) == ("Deploy by script", 4, 2)
    assert (other.text, store.get(other.id).layer) == ("1. ssh to the host\n2. deploy the site", 5)


def test_saving_a_skill_again_keeps_its_record(store):
    first = store.save_skill("Release", "old steps")
    store.record_outcome(first.id, success=True)
    for steps in ("new steps", "old steps"):
        saved = store.save_skill("Release", steps)
        assert (saved.id, saved.text, saved.successes) == (first.id, steps, 1)
    assert store.save_skill("Release", "steps", project="p").successes == 0


def test_policies_steer_recall(store, clock):
    store.add("cache keys", kind="fact"), store.add("cache keys", kind="lesson")
    for kind in ("fact", "lesson"):
        store.set_policy(f"recall.weight.{kind}", 2 if kind == "fact" else 4)
        assert store.search("cache", reinforce=False)[0].memory.kind == kind
    note = store.add("Saw a heron.")
    clock.advance(days=90)
    store.set_policy("recall.reinforce", False)
    [usual] = store.search("heron")
    store.set_policy("recall.archive", 0.5)
    assert store.search("heron")[0].score < 0.6 * usual.score
    assert store.get(note.id).layer == 4


@pytest.mark.parametrize(
    ("name", "value", "missing"),
    [
        ("sleep.merge", False, "merged"),
        ("sleep.extract", "off", "extracted"),
        ("sleep.corrections", "suggest", "superseded"),
        ("sleep.corrections", "off", "superseded"),
    ],
)
def test_policies_steer_sleep(store, tell, name, value, missing):
    store.set_policy(name, value)
    tell("The port is 80.", "The port is 81.", "Tea is good.", "tea is good", "Hi. Never use tabs.")
    report = store.sleep()
    assert report.counts.keys() == {"merged", "extracted", "superseded"} - {missing}
    assert len(report.doubts) == (value == "suggest")


def test_a_policy_is_a_layer_6_memory_that_can_be_reset(store):
    for value in ("chat", "research", "chat", None):
        store.set_policy("preset", value)
        assert store.policies()[0].value == (value or "coding")
    assert (texts(store), texts(store, layer=6)) == ([], ["preset = coding"])


def test_end_users_inherit_the_owners_policies_but_never_deletion(store):
    def values(of):
        found = {policy.name: policy.value for policy in of.policies()}
        return found["preset"], found["sleep.forget_archived_after_days"]

    store.set_policy("preset", "chat"), store.set_policy("sleep.forget_archived_after_days", 9)
    store.for_user("ana").set_policy("preset", "research")
    assert values(store) == ("chat", 9)
    assert values(store.for_user("ana")) == ("research", 0)
    assert values(store.for_user("bo")) == ("chat", 0)
