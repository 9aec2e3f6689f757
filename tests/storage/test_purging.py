import random
from contextlib import closing

import apsw
import pytest

from hmsync import HmsyncError
from hmsync.model.errors import NotAllowed
from hmsync.storage.database import connect
from tests.support.plaintext import decrypted_pages
from tests.support.sync import settle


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


def test_a_purge_reaches_a_much_edited_memory(store):
    for n in range(20):
        memory = store.add(f"Pangolin build {n}", key="ci")
    store.purge([memory.id])
    assert b"pangolin" not in decrypted_pages(store).lower()


@pytest.mark.parametrize("how", ["purge", "leave"])
def test_erasing_many_takes_short_transactions_and_few_savepoints(team, monkeypatch, how):
    _, bob, _ = team
    bob.add_many({"text": f"note {n}", "space": "acme"} for n in range(500))
    bob.sync()
    statements = []
    bob._device.core.db._close_idle()

    def trace(connection):
        connection.exec_trace = lambda _, sql, values: statements.append(sql) or True

    monkeypatch.setattr(apsw, "connection_hooks", [trace])
    if how == "purge":
        bob.purge(space="acme", everything=True)
    else:
        bob.leave_space("acme")
    transactions = "\n".join(statements).split("COMMIT")
    assert 0 < max(each.count("DELETE FROM memories") for each in transactions) <= 200
    assert sum(each.count("SAVEPOINT") for each in transactions) < 250
    assert bob.count() == 0


def test_leaving_that_is_cut_short_is_finished_later(open_store):
    store = open_store()
    core = store._device.core
    space = core.spaces.create("acme", "salt")
    store.add("Okapi is the codename", space="acme")
    core.eraser.drop_space(space.id)
    store.close()
    assert [space.name for space in open_store()._device.core.spaces.all()] == ["personal"]
    assert b"okapi" not in decrypted_pages(open_store()).lower()


def test_a_purge_that_has_worked_does_not_fail_for_a_busy_log(store, doomed, monkeypatch, caplog):
    monkeypatch.setattr("hmsync.storage.database._CHECKPOINT_SECONDS_MAX", 0)
    core = store._device.core
    with closing(connect(core.db.path, core.secret)) as reader:
        reader.execute("BEGIN; SELECT count(*) FROM edits").fetchall()
        assert store.purge(project="secret").ids == [doomed.id]
    assert "erased bytes stay" in caplog.text
    core.eraser.vacuum_if_due()
    assert b"marzipan" not in decrypted_pages(store).lower()


def test_a_purge_beside_a_writer_leaves_no_word(store, doomed, open_store, monkeypatch):
    other = open_store()
    other.add_many({"text": f"filler{n} padding{n}"} for n in range(300))
    numbers = iter(range(10_000))
    monkeypatch.setattr("hmsync.recall.index.merging._PAGES_AT_ONCE", 1)
    monkeypatch.setattr(
        "hmsync.recall.index.merging.yield_write_lock",
        lambda: other.add(f"Build {next(numbers)}", key="ci"),
    )
    store.purge(project="secret")
    assert next(numbers) > 0 and b"marzipan" not in decrypted_pages(store).lower()


def test_a_vacuum_that_ends_late_does_not_cancel_that_of_a_later_purge(store):
    core, first, second = store._device.core, store.add("Okapi"), store.add("Wombat")
    personal = core.spaces.named("personal")

    def meanwhile():  # another thread ends the same vacuum, and purges again
        del core.db.secure_vacuum
        core.eraser.secure_vacuum()
        core.ledger.purge(personal, [second.id])

    core.ledger.purge(personal, [first.id])
    core.db.secure_vacuum = meanwhile
    core.eraser.secure_vacuum()
    core.eraser.vacuum_if_due()
    assert b"wombat" not in decrypted_pages(store).lower()


def test_a_purge_from_another_device_takes_the_copy_that_an_upgrade_left(pair):
    a, b = pair
    secret = a.add("the secret")
    settle(a, b)
    b._device.core.db.copy_to(copy := b.home / "before-migration-2.db")
    a.add("no erasure")
    settle(a, b)
    assert copy.exists()
    a.purge([secret.id])
    settle(a, b)
    assert not copy.exists()


def test_a_purge_that_is_refused_in_one_space_takes_nothing_in_another(team, monkeypatch):
    ada, _, cy = team
    ids = [cy.add("mine").id, ada.add("not for a reader to purge", space="acme").id]
    settle(ada, cy)
    monkeypatch.setattr("hmsync.storage.erasing._ERASED_AT_ONCE", 1)
    with pytest.raises(NotAllowed, match="reader"):
        cy.purge(ids)
    assert cy.count() == 2
