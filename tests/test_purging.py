import random

import pytest

from hmsync import HmsyncError
from tests.support.plaintext import decrypted_pages


@pytest.fixture
def doomed(store):
    store.add("The blog runs on a static host", project="blog")
    memory = store.add("Zanzibar was the codename", project="secret", tags=["quokka"])
    store.edit(memory.id, text="Marzipan is the codename")
    store.add("The codename is Marzipan", kind="fact", derived_from=[memory.id])
    return memory


def test_a_purged_project_leaves_no_word_in_any_page(store, doomed):
    assert b"zanzibar" in decrypted_pages(store).lower()
    plan = store.purge(project="secret", dry_run=True)
    assert (plan.ids, plan.derived, store.count()) == ([doomed.id], 1, 3)
    store.purge(project="secret")
    assert [memory.project for memory in store.list(status="any")] == ["blog"]
    assert store.search("codename") == []
    # The log was emptied. Its one page, written since, notes that the vacuum is done.
    log = (store.home / "memory.db-wal").read_bytes()
    with store._device.core.db.read() as connection:
        notes = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'local_values'")
        assert (len(log), int.from_bytes(log[32:36])) == (32 + 24 + 4096, notes.get)
    pages = decrypted_pages(store).lower()
    assert [
        word for word in (b"zanzibar", b"marzipan", b"quokka", b"codenam") if word in pages
    ] == []


def test_a_purge_reaches_words_that_an_unfinished_merge_has_copied(store):
    doomed = store.add("Aardvark was the codename")
    for batch in range(3):
        store.add_many({"text": f"filler{batch}x{n} padding{n}y{batch}"} for n in range(300))
    with store._device.core.db.write() as connection:
        connection.execute("INSERT INTO terms (terms, rank) VALUES ('merge', -1)")
    store.forget(doomed.id, purge=True)
    assert b"aardvark" not in decrypted_pages(store).lower()
    assert store.count(containing="filler2x7") == 1


@pytest.mark.parametrize(
    "filters",
    [
        {},
        {"project": ""},
        {"project": " "},
        {"project": None},
        {"tags": []},
        {"projet": "secret"},
        {"space": "personal"},
        {"kind": "fact", "project": None},
        {"project": "secret", "everything": True},
    ],
)
def test_a_doubtful_filter_purges_nothing(store, doomed, filters):
    with pytest.raises(HmsyncError):
        store.purge(**filters)
    assert store.count() == 3


def test_the_command_previews_and_needs_a_yes(cli, store, doomed):
    assert "No memory matches" in cli("purge", "--project", "secert", "--yes").out
    assert (cli("purge", "--yes").code, cli("purge", "--project", "", "--yes").code) == (2, 1)
    refused = cli("purge", "--project", "secret")
    assert (refused.code, "Marzipan" in refused.err, store.count()) == (1, True, 3)
    assert cli("purge", "--project", "secret", "--yes", "--json").json["ids"] == [doomed.id]


def test_the_file_shrinks_with_what_is_purged(store):
    chance = random.Random(0)
    empty = store.stats().database_bytes
    store.add_many(
        {"text": chance.randbytes(400).hex(" ", 4), "project": "gone" if n % 10 else "kept"}
        for n in range(600)
    )
    full = store.stats().database_bytes
    store.purge(project="gone")
    assert (store.home / "memory.db").stat().st_size - empty < (full - empty) * 0.3
