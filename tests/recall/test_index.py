"""The index and its in-memory copy, under other writers, failures and purges."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from hmsync.recall.index.matrix import Matrix, stored_cosines
from hmsync.storage import migrations
from hmsync.storage.vectors import sign_bits


def found(store, query):
    return sorted(hit.memory.text for hit in store.search(query, limit=100))


def index_bytes(store):
    """Every page of the search index, decrypted."""
    with store._device.core.db.read() as connection:
        blobs = connection.execute(
            "SELECT block FROM terms_data UNION ALL SELECT CAST(term AS BLOB) FROM terms_idx"
            " UNION ALL SELECT vector FROM vectors UNION ALL SELECT facts FROM documents"
        )
        return b"".join(blob for (blob,) in blobs)


def test_a_search_sees_what_another_connection_wrote(open_store):
    reader, writer = open_store(), open_store()
    first = writer.add("otter one")
    assert found(reader, "otter") == ["otter one"]
    second = writer.add("otter two")
    writer.edit(first.id, text="otter three")
    assert found(reader, "otter") == ["otter three", "otter two"]
    writer.forget(second.id, purge=True)
    writer.add("otter four")
    assert found(reader, "otter") == ["otter four", "otter three"]


def test_a_search_inside_a_write_that_fails_leaves_no_trace(store):
    store.add("otter kept")
    with pytest.raises(ZeroDivisionError), store._device.core.db.write():
        store.add("otter lost", project="gone")
        assert len(store.search("otter", project="here", reinforce=False)) == 1
        raise ZeroDivisionError
    store.add("otter later", project="here")
    assert len(store.search("otter", project="here")) == 2


def test_threads_find_their_own_writes(store):
    def write_and_find(number):
        memory = store.add(f"heron{number}x was here", kind="exchange", session=str(number % 3))
        return store.search(f"heron{number}x")[0].memory.id == memory.id

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(write_and_find, range(64)))


def test_a_purge_leaves_no_word_in_the_index_even_of_earlier_texts(store):
    store.add("An ordinary note")
    memory = store.add("The password hint is xylophonequartz")
    store.edit(memory.id, text="Now it is jackdawsphinx")
    assert b"ackdawsphinx" in index_bytes(store)
    store.forget(memory.id, purge=True)
    assert b"ackdawsphinx" not in index_bytes(store)
    assert b"ylophonequartz" not in index_bytes(store)
    assert found(store, "ordinary") == ["An ordinary note"]


def test_the_index_shrinks_with_a_purge(store):
    store.add_many(
        {"text": f"entry w{n}a w{n * 7}b w{n * 13}c", "project": "drop" if n % 10 else "keep"}
        for n in range(500)
    )
    before = len(index_bytes(store))
    store.purge(project="drop")
    assert len(index_bytes(store)) < before / 5
    assert len(found(store, "entry")) == 50


def test_rebuilding_the_view_gives_the_same_hits(open_store, clock):
    store = open_store(clock=clock)
    store.add_many({"text": f"otter {n}", "kind": "exchange", "session": "s"} for n in range(9))
    before = store.search("otter 4", reinforce=False)
    store._device.core.ledger.rebuild_view()
    assert store.search("otter 4", reinforce=False) == before


def test_sqlite_vec_scores_the_best_passage_of_each_memory(store):
    chance = np.random.default_rng(0)
    stored = [chance.integers(-127, 128, (count, 70), np.int8) for count in (1, 3, 2)]
    query = chance.normal(size=70).astype(np.float32)
    with store._device.core.db.write() as sql:
        for row, passages in enumerate([*stored, np.zeros((1, 70), np.int8)], 1):
            sql.execute("INSERT INTO vectors VALUES (?1, ?1, 1, ?2)", (row, passages.tobytes()))
        # Vector 4 is all zeros, and 9 is missing.
        cosines = stored_cosines(sql, query, np.array([3, 9, 1, 4, 2]), np.array([2, 1, 1, 1, 3]))
    one, two, three = (
        max(each @ query / np.linalg.norm(each, axis=1)) / np.linalg.norm(query) for each in stored
    )
    assert cosines == pytest.approx([three, 0, one, 0, two], abs=0.01)


@pytest.mark.parametrize("width", [70, 384])
@pytest.mark.parametrize("allowed_one_in", [1, 500])
def test_the_shortlist_holds_the_nearest_of_the_allowed(monkeypatch, width, allowed_one_in):
    monkeypatch.setattr("hmsync.recall.index.matrix._SAMPLED_SLOTS", 100)
    vectors = np.random.default_rng(0).integers(-127, 128, (3_000, width), np.int8)
    signs, owners = sign_bits(f"model/{width}", vectors.tobytes()), np.arange(1, 3_001)
    matrix = Matrix(width)
    matrix.add(owners, signs, np.full(3_000, len(signs) // 3_000))
    query = vectors[1_499].astype(np.float32)
    distances = matrix.distances(query)
    assert distances.tolist() == ((vectors > 0) != (query > 0)).sum(axis=1).tolist()
    allowed = np.arange(3_001) % allowed_one_in == 0
    slots = matrix.nearest(distances, allowed, 40)
    cut = np.sort(distances[allowed[1:]])[:40][-1]
    assert slots.tolist() == np.flatnonzero(allowed[1:] & (distances <= cut)).tolist()
    assert matrix.best_owners(slots, query, 1).tolist() == [1_500]


def test_a_0_1_0_index_is_migrated_to_what_would_be_written_now(real_model, store):
    store.add("Why is the build slow? The cache was cold.", kind="exchange")
    store.add("We moved to Lisbon", kind="exchange", speaker="Ada")
    store.index()
    script = (Path(migrations.__file__).parent / "schema/m002/16_documents.sql").read_text()
    with store._device.core.db.write() as sql:
        expected = sql.execute("SELECT row, facts, signs FROM documents").fetchall()
        for row, facts, signs in expected:
            assert len(signs) == 48
            older = facts[:-1] + bytes([facts[-1] & 127])
            sql.execute("UPDATE documents SET facts = ? WHERE row = ?", (older, row))
        sql.execute(f"ALTER TABLE documents DROP COLUMN signs; {script}")
        assert sql.execute("SELECT row, facts, signs FROM documents").fetchall() == expected
