"""The index and its in-memory copy, under other writers, failures and purges."""

from concurrent.futures import ThreadPoolExecutor

import pytest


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
