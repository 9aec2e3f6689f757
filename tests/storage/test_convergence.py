import random
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmsync import InvalidInput
from hmsync.model.drafts import parse_changes, parse_draft
from hmsync.model.filters import Scope
from tests.storage.replicas import Replica, exchange


@pytest.fixture
def a():
    return Replica("a")


@pytest.fixture
def b():
    return Replica("b")


def test_an_edit_that_has_seen_another_beats_it_whatever_the_clocks_say(a, b):
    a.clock.advance(days=365)
    id = a.add("text")
    a.edit(id, text="from the future", project="future")
    exchange(a, b)
    b.edit(id, text="later", project="later")
    exchange(a, b)
    assert (a.get(id).text, a.get(id).project, a.get(id).conflict) == ("later", "later", [])


def test_concurrent_scalars_go_to_the_later_and_tags_merge_singly(a, b):
    id = a.add("text", tags=["kept", "dropped"])
    exchange(a, b)
    b.clock.advance(seconds=5)
    a.edit(id, project="early", tags=["kept", "a"])
    b.edit(id, project="late", tags=["kept", "dropped", "b"])
    exchange(a, b)
    assert (a.get(id).project, a.get(id).tags) == ("late", ["kept", "a", "b"])


def test_rival_texts_are_kept_whole_until_someone_edits(a, b):
    id = a.add("port is 8080")
    exchange(a, b)
    a.edit(id, text="port is 9000")
    b.edit(id, text="port is 3000")
    exchange(a, b)
    assert sorted(a.get(id).conflict) == ["port is 3000", "port is 9000"]
    b.edit(id, text=b.get(id).text)
    exchange(a, b)
    assert a.get(id).conflict == []


def test_deleting_opposite_lines_does_not_empty_a_memory(a, b):
    id = a.add("one\ntwo")
    exchange(a, b)
    a.edit(id, text="one")
    b.edit(id, text="two")
    exchange(a, b)
    assert sorted(a.get(id).conflict) == ["one", "two"]


def test_forgetting_beats_a_concurrent_edit_which_restoring_brings_back(a, b):
    id = a.add("text")
    exchange(a, b)
    a.core.writer.forget(a.find(id))
    b.clock.advance(days=1)
    b.edit(id, text="edited")
    exchange(a, b)
    assert b.get(id).status == "forgotten"
    b.core.writer.restore(b.find(id))
    assert (b.get(id).status, b.get(id).text) == ("active", "edited")


def test_a_key_added_again_elsewhere_does_not_undo_edits(a, b):
    id = a.add("text", key="k", tags=["old"], project="old")
    a.edit(id, text="edited", tags=[], project="new")
    b.clock.advance(days=1)
    b.add("text", key="k", tags=["old"], project="old")
    exchange(a, b)
    [memory] = b.everything().values()
    assert (memory.text, memory.conflict, memory.tags, memory.project) == ("edited", [], [], "new")


def test_a_cycle_of_parents_is_cut_once_and_mends(a, b):
    x, y = a.add("x"), a.add("y")
    exchange(a, b)
    a.edit(x, parent=y)
    b.edit(y, parent=x)
    exchange(a, b)
    assert a.everything() == b.everything()
    [child] = [memory for memory in a.everything().values() if memory.parent]
    a.edit(child.id, parent=None)
    assert a.get(child.parent).parent == child.id


def test_a_cycle_of_corrections_leaves_one_memory_active(a, b):
    x, y = a.add("x"), a.add("y")
    exchange(a, b)
    a.core.writer.supersede(a.find(x), a.find(y))
    b.core.writer.supersede(b.find(y), b.find(x))
    exchange(a, b)
    assert a.everything() == b.everything()
    assert sorted(memory.status for memory in a.everything().values()) == ["active", "superseded"]


def _step(chance, replica, written):
    ids = sorted(replica.everything())
    line = f"line {len(written)}"
    written.add(line)
    if not ids or chance.random() < 0.1:
        replica.add(line, key=str(chance.randrange(4)))
        return
    id, other = chance.choice(ids), chance.choice(ids)
    lines = replica.get(id).text.split("\n")
    start = chance.randint(0, len(lines))
    lines[start : start + chance.randint(0, 2)] = [line]
    writer, place = replica.core.writer, replica.find(id)
    with suppress(InvalidInput):  # a cycle that the device can see is refused
        chance.choice(
            [
                lambda: replica.edit(id, text="\n".join(lines)),
                lambda: replica.edit(id, text="\n".join(lines), project=line),
                lambda: replica.edit(id, tags=chance.sample("abc", 2)),
                lambda: replica.edit(id, parent=other),
                lambda: writer.supersede(place, replica.find(other)),
                lambda: writer.forget(place),
                lambda: writer.restore(place),
            ]
        )()


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_any_order_of_delivery_gives_the_same_memories_and_no_invented_line(seed):
    chance, written = random.Random(seed), set()
    replicas = [Replica(f"{seed} {name}") for name in "abc"]
    for _ in range(40):
        replica = chance.choice(replicas)
        replica.clock.advance(seconds=chance.randint(-100, 100))
        _step(chance, replica, written)
        if chance.random() < 0.4:
            sent = replica.change_sets()
            chance.choice(replicas).receive(chance.sample(sent, chance.randint(0, len(sent))))
    exchange(*replicas)
    expected = replicas[0].everything()

    shuffled, latecomer = replicas[0].change_sets(), Replica(seed)
    chance.shuffle(shuffled)
    for change_set in shuffled:
        latecomer.receive([change_set])
    replicas[0].core.ledger.rebuild_view()

    for replica in [*replicas, latecomer]:
        assert replica.everything() == expected
    for memory in expected.values():
        assert set(memory.text.split("\n")) <= written


def test_an_end_users_memory_stays_theirs_where_only_a_later_text_has_arrived(a, b):
    user = Scope("ada", "shop")
    [ref] = a.core.writer.add([parse_draft({"text": "first"})], user)
    a.core.writer.edit(ref, parse_changes({"text": "second"}))
    b.receive(a.change_sets()[1:])
    assert (b.everything(), b.core.reader.find(ref.id, user).id) == ({}, ref.id)
