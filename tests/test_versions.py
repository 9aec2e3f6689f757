"""No write replaces a change that its maker has not seen."""

import pytest

from hmsync import CannotUndo
from hmsync.api.services.changes import change_marker
from hmsync.api.services.reviewing import reopen_doubt
from hmsync.model.errors import ChangedMeanwhile
from tests.support.web import raise_doubt


@pytest.mark.parametrize(
    "change", [{"text": "Port 81"}, {"tags": ["net"]}, {"pinned": True}, {"meta": {"a": 2**70}}]
)
def test_a_write_with_an_old_version_changes_nothing(store, change):
    seen = store.add("Port 80")
    newer = store.edit(seen.id, version=seen.version, **change)
    with pytest.raises(ChangedMeanwhile):
        store.edit(seen.id, text="Port 82", version=seen.version)
    for purge in (False, True):
        with pytest.raises(ChangedMeanwhile):
            store.forget(seen.id, purge=purge, version=seen.version)
    assert store.get(seen.id) == newer
    assert store.forget(seen.id, version=newer.version).status == "forgotten"


def test_using_a_memory_leaves_its_version(store):
    seen = store.add("Port 80")
    assert store.reinforce(seen.id).version == seen.version


@pytest.mark.parametrize(
    "change", [{"text": "I prefer oolong."}, {"pinned": True}, {"tags": ["a"]}]
)
def test_undoing_an_extraction_does_not_forget_what_was_edited_since(store, change):
    store.add("I prefer green tea in the morning.", kind="exchange", speaker="user")
    [extracted] = [each for each in store.sleep().changes if each.action == "extracted"]
    edited = store.edit(extracted.memory, **change)
    with pytest.raises(CannotUndo, match="changed since"):
        store.undo(extracted.id)
    assert store.get(edited.id) == edited


@pytest.mark.parametrize("edited", [False, True])
def test_undoing_a_merge_takes_back_only_what_sleep_gave(store, edited):
    text = "The build takes ten minutes"
    keeper = store.add(text, kind="fact", importance=0.3, pinned=True)
    loser = store.add(text, kind="fact", importance=0.8, title="Build time")
    [merge] = store.sleep().changes
    assert store.get(keeper.id).title == "Build time"
    if edited:
        store.edit(keeper.id, title="Mine")
    store.undo(merge.id)
    kept = store.get(keeper.id)
    assert (kept.title, kept.importance) == ("Mine" if edited else text, 0.3)
    assert store.get(loser.id).status == "active"


@pytest.mark.parametrize("replace", [False, True])
def test_either_answer_to_a_doubt_can_be_taken_back(store, replace):
    doubt = raise_doubt(store)
    store.settle(doubt.id, replace=replace)
    assert [reopen_doubt(store, doubt.id)] == store.doubts()
    assert store.count(kind="fact") == 2

    store.settle(doubt.id, replace=replace)
    store.forget(doubt.new)
    with pytest.raises(CannotUndo):
        reopen_doubt(store, doubt.id)


def test_the_marker_differs_after_each_write_and_only_then(store):
    old = store.add("Old")
    markers = []
    for write in (lambda: store.add("New"), lambda: store.forget(old.id, purge=True), store.sleep):
        write()
        markers += [change_marker(store), change_marker(store)]
    assert len(set(markers)) == 3
