"""A database that is emptied, missing or cut short."""

import os
import shutil

import pytest

from hmsync import Store
from hmsync.model.errors import StorageDamaged
from hmsync.storage import outgoing
from hmsync.sync import recovery
from tests.support.sync import settle, texts

LOSSES = {"emptied": lambda path: os.truncate(path, 0), "missing": os.unlink}


def damage(store):
    with store._device.core.db.read() as sql:
        page = sql.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'contents'").get
    store.close()
    with (store.home / "memory.db").open("r+b") as file:
        file.seek(page * 4096 - 2000)
        file.write(bytes(100))


def repair(cli, store, monkeypatch):
    monkeypatch.setenv("HMSYNC_HOME", str(store.home))
    return cli("doctor", "--repair")


@pytest.mark.parametrize("loss", LOSSES)
def test_a_lost_database_is_reported_and_fetched_again(pair, device, cli, monkeypatch, loss):
    a, b = pair
    a.add("Invoices go out monthly")
    settle(a, b)
    identity = b.sync_status().device
    b.close()
    LOSSES[loss](b.home / "memory.db")
    with pytest.raises(StorageDamaged, match="doctor --repair"):
        Store(b.home)
    assert repair(cli, b, monkeypatch).code == 0
    b = device("b")
    assert (texts(b), b.sync_status().device) == (["Invoices go out monthly"], identity)


@pytest.mark.parametrize("loss", LOSSES)
def test_without_a_relay_the_loss_is_told_and_repair_starts_anew(store, cli, loss):
    store.add("only here")
    store.close()
    LOSSES[loss](store.home / "memory.db")
    assert "doctor --repair" in cli("list").err
    assert "the new one is empty" in cli("doctor", "--repair").out
    assert cli("add", "afterwards").code == 0


@pytest.mark.parametrize("loss", LOSSES)
def test_an_open_store_does_not_write_into_a_file_that_is_gone(store, loss):
    store.add("before")
    LOSSES[loss](store.home / "memory.db")
    with pytest.raises(StorageDamaged, match="not saved"):
        store.add("after")


def test_a_setup_that_was_cut_short_is_not_a_loss(scratch_user, open_store, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("hmsync.storage.core.migrate", lambda db: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            open_store()
    assert open_store().add("first").text == "first"


@pytest.mark.parametrize(("bytes_cut", "least"), [(100, 190), (4096, 190), (40_960, 150)])
def test_what_a_truncated_file_still_holds_is_saved(open_store, cli, bytes_cut, least):
    store = open_store()
    store.add_many({"text": f"note {n} " + "x" * 300} for n in range(200))
    store.close()
    path = store.home / "memory.db"
    os.truncate(path, path.stat().st_size - bytes_cut)
    assert cli("doctor", "--repair").code == 0
    assert open_store().count() >= least


@pytest.mark.parametrize("which", [0, 1], ids=["first page", "schema"])
def test_edits_are_saved_when_the_schema_is_lost(open_store, cli, which):
    store = open_store()
    store.add_many({"text": f"note {n}"} for n in range(50))
    with store._device.core.db.read() as sql:
        query = "SELECT pageno FROM dbstat WHERE name = 'sqlite_schema' ORDER BY path"
        pages = sql.execute(query).get
    store.close()
    with (store.home / "memory.db").open("r+b") as file:
        file.seek((pages[which] - 1) * 4096)
        file.write(bytes(4096))
    assert cli("doctor", "--repair").code == 0
    assert open_store().count() == 50


def test_the_log_beside_an_emptied_file_is_read(open_store, cli, tmp_path):
    store = open_store()
    store.add("in the log")
    shutil.copy(store.home / "memory.db-wal", tmp_path)
    store.close()
    os.truncate(store.home / "memory.db", 0)
    shutil.copy(tmp_path / "memory.db-wal", store.home)
    assert cli("doctor", "--repair").code == 0
    assert texts(open_store()) == ["in the log"]


@pytest.mark.parametrize("relay_is_back", [True, False])
def test_repair_saves_what_was_sealed_and_not_sent(
    pair, relay, device, cli, monkeypatch, relay_is_back
):
    a, b = pair
    secret = b.add("a secret")
    b.add("sent")
    settle(a, b)
    relay.stop()
    b.add("sealed")
    b.purge([secret.id])
    assert not b.sync().ok
    with b._device.core.db.read() as sql:
        assert not outgoing.has_edits(sql, 1)
    damage(b)
    if relay_is_back:
        relay.start()
    report = repair(cli, b, monkeypatch)
    if relay_is_back:
        assert "were saved: 2." in report.out and "may be lost" not in report.out
    else:
        relay.start()
    b = device("b")
    settle(b, a)
    assert texts(a) == texts(b) == ["sealed", "sent"]


def test_repair_keeps_a_team_members_words_and_what_review_now_holds(
    team, device, cli, monkeypatch
):
    ada, bob, _ = team
    words = recovery.current(bob._device.core).identity
    bob.add("only on this device")
    bob.add("written before review", space="acme")
    ada.require_review("acme")
    damage(bob)
    assert "were saved: 2." in repair(cli, bob, monkeypatch).out
    bob = device("bob")
    settle(bob, ada)
    assert texts(bob) == ["only on this device"]
    assert [entry.texts for entry in ada.held()] == [["written before review"]]
    assert recovery.current(bob._device.core).identity == words


def test_a_jobs_home_is_repaired_too(team, cli, monkeypatch):
    ada, _, _ = team
    ada.add("A rule", space="acme")
    monkeypatch.setenv("HMSYNC_ACCESS_KEY", ada.create_access_key(space="acme", name="ci").key)
    with Store() as job:
        damage(job)
    assert repair(cli, job, monkeypatch).code == 0
    assert "A rule" in cli("list").out
