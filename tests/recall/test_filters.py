from datetime import timedelta

import pytest

from hmsync import HmsyncError
from hmsync.api.services.related import related_hits


def found(store, query, **filters):
    return sorted(hit.memory.text for hit in store.search(query, **filters))


def listed(store, **filters):
    return sorted(memory.text for memory in store.list(**filters))


def test_weak_matches_in_one_project_are_found_past_thousands_in_another(store):
    store.add_many({"text": f"cache eviction policy {n}", "project": "P"} for n in range(5_000))
    weak = [f"Note {n} rambles about lunch, parking, a printer and a cache" for n in range(3)]
    store.add_many({"text": text, "project": "Q"} for text in weak)
    assert found(store, "cache eviction policy", project="Q") == weak


def test_a_project_also_sees_memories_that_have_none(store):
    for project in ("shop", "blog", None):
        store.add(f"tabs in {project}", project=project)
    assert found(store, "tabs", project="shop") == ["tabs in None", "tabs in shop"]
    assert found(store, "tabs", project="") == ["tabs in None"]
    assert len(found(store, "tabs")) == 3


def test_a_filter_that_was_used_before_sees_later_changes(store):
    moved = store.add("tabs one", tags=["style"])
    assert found(store, "tabs", tags=["style"]) == ["tabs one"]
    store.add("tabs two", tags=["style"])
    store.edit(moved.id, tags=[])
    assert found(store, "tabs", tags=["style"]) == ["tabs two"]


def test_validity_windows_and_as_of(open_store, clock):
    store, start = open_store(clock=clock), clock()
    old = store.add("The port is 80", at=start - timedelta(days=9))
    store.add("The port is 443", at=start - timedelta(days=2), replaces=old.id)
    store.add("The port is closed today", valid_until=start + timedelta(days=1))
    store.add("The port will be 8443", at=start + timedelta(days=30))
    assert found(store, "port", as_of=start - timedelta(days=5)) == ["The port is 80"]
    assert len(found(store, "port")) == 3
    clock.advance(days=2)
    assert found(store, "port") == ["The port is 443", "The port will be 8443"]


def test_entity_filter(store):
    store.add("We rewrote it in Rust")
    store.add("There is rust on the gate")
    store.add("Rust guards src/lib.rs, says Mary Jones")
    store.add("I fixed the gate", speaker="Mary Jones")
    store.add("张伟负责部署")
    assert len(listed(store, entity="Rust")) == 2
    assert len(listed(store, entity="rust")) == 3
    assert len(listed(store, entity="Mary Jones")) == 2
    assert listed(store, entity="张伟") == ["张伟负责部署"]
    assert found(store, "rust", entity="lib.rs") == ["Rust guards src/lib.rs, says Mary Jones"]


def test_content_filters(store):
    first = store.add("Backups run at midnight, every day")
    store.add("backups run at midnight every day!")
    store.add("Backups are tested monthly")
    assert listed(store, duplicate_of=first.id) == ["backups run at midnight every day!"]
    assert found(store, "backups", containing="test") == ["Backups are tested monthly"]


def test_an_epoch_is_a_filter_and_evidence(open_store, clock):
    store, now = open_store(clock=clock), clock()
    for name, days in (("early", 60), ("middle", 30), ("late", 0)):
        store.add(f"We fixed a leak, {name}", at=now - timedelta(days=days))
    store.set_epoch("Sprint 7", since=now - timedelta(days=35))
    epoch = store.set_epoch("sprint 7", until=now - timedelta(days=21))
    assert store.epochs() == [epoch]
    assert epoch.since == now - timedelta(days=35)
    assert found(store, "leak", epoch="SPRINT 7") == ["We fixed a leak, middle"]
    assert store.search("which leak in sprint 7?")[0].memory.text == "We fixed a leak, middle"
    with pytest.raises(HmsyncError, match="end before it starts"):
        store.set_epoch("sprint 8", since=now, until=now)
    store.forget(epoch.id)
    with pytest.raises(HmsyncError, match="no epoch"):
        store.list(epoch="sprint 7")


def test_nothing_crosses_between_users(store):
    ana, ben = store.for_user("ana"), store.for_user("ben")
    hers = ana.add("My locker at Tesco is number 12")
    [alone] = ana.search("locker number", reinforce=False)
    ben.add_many({"text": f"My locker at Tesco is number {n}"} for n in range(20))
    store.add("The owner's locker at Tesco")
    store.for_user("ana", namespace="other").add("A locker in another application")
    ben.set_epoch("spring clean")
    [hit] = ana.search("locker number", reinforce=False)
    assert (hit.memory.id, hit.why) == (hers.id, alone.why)
    assert found(store, "locker") == ["The owner's locker at Tesco"]
    assert listed(ana, entity="Tesco") == [hers.text]
    assert ana.related(hers.id) == ana.epochs() == ana.list(duplicate_of=hers.id) == []
    assert [entity.memories for entity in ana.entities(hers.id)] == [1]
    with pytest.raises(HmsyncError):
        ben.related(hers.id)


def test_related_walks_links_and_entities(store):
    start = store.add("The importer calls parseRow")
    child = store.add("It runs nightly", parent=start.id)
    sharing = store.add("We moved parseRow into csv_tools")
    beyond = store.add("Nobody owns csv_tools")
    store.forget(store.add("Delete parseRow").id)
    store.add("Lunch is at noon")
    assert [memory.id for memory in store.related(start.id)] == [child.id, sharing.id, beyond.id]
    assert "by way of csv_tools" in related_hits(store, start.id, 10)[-1].why
