import io
import os
import threading
from datetime import UTC, datetime
from pathlib import Path

import pytest

from hmsync import HmsyncError, NotAllowed
from hmsync.model.errors import UpgradeNeeded
from hmsync.storage import homekey
from hmsync.sync import recovery
from hmsync.transfer import backup, backup_file, export_lines, import_path, restore_backup
from hmsync.transfer.errors import BadBackup, HomeInUse
from tests.support.transfer import texts, write


@pytest.fixture
def taken(store, tmp_path):
    """A backup of a device that never connected, and its words, asked for only afterwards."""
    store.add("The quokka password policy", tags=["wombat"])
    write(store.home / "settings.toml", 'kinds = ["recipe"]\n')
    backup(store, tmp_path / "backup")
    return tmp_path / "backup", store.recovery_key()


def test_the_recovery_key_opens_a_backup_on_a_new_machine(
    store, taken, open_store, scratch_user, monkeypatch
):
    path, words = taken
    assert not any(word in path.read_bytes() for word in (b"quokka", b"wombat", b"recipe"))
    monkeypatch.setenv("HMSYNC_PASSPHRASE", "the new machine's")
    report = restore_backup(path, words.upper(), home=scratch_user / "new")
    assert (report.memories, report.previous_files) == (1, None)
    restored = open_store("new")
    assert list(export_lines(restored)) == list(export_lines(store))
    assert restored.search("quokka")[0].memory.tags == ["wombat"]
    assert restored.add("Soup", kind="recipe").kind == "recipe"
    assert restored.recovery_key() == words
    assert recovery.home_secret(restored.home, words) == homekey.unlock(restored.home)


def test_each_restored_home_has_its_own_key_and_no_program_to_run(store, open_store, tmp_path):
    settings = 'kinds = ["recipe"]\n[llm]\nprovider = "command"\ncommand = ["anything"]\n'
    write(store.home / "settings.toml", settings)
    path, homes = backup(store, tmp_path).path, [tmp_path / "a", tmp_path / "b"]
    for home in homes:
        report = restore_backup(path, store.recovery_key(), home=home)
        assert Path(report.unapplied_settings).read_text() == settings
    assert len({homekey.unlock(home) for home in (store.home, *homes)}) == 3
    restored = open_store(homes[0]).settings
    assert (restored.kinds, restored.llm.provider) == (("recipe",), "off")


def test_a_backup_taken_during_writes_holds_whole_transactions(
    store, open_store, scratch_user, tmp_path
):
    started, stop = threading.Event(), threading.Event()

    def keep_writing():
        while not stop.wait(0.002):
            store.add_many({"text": f"Note {number}"} for number in range(7))
            started.set()

    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        started.wait()
        reports = [backup(store, tmp_path / str(number)) for number in range(3)]
    finally:
        stop.set()
        writer.join()
    for number, report in enumerate(reports):
        restore_backup(report.path, store.recovery_key(), home=scratch_user / str(number))
        assert open_store(str(number)).count() == report.memories > 0
        assert report.memories % 7 == 0


def test_wrong_words_or_a_damaged_file_restore_nothing(taken, open_store, tmp_path):
    path, words = taken
    whole = path.read_bytes()
    attempts = [
        (whole, open_store("other").recovery_key()),
        (whole, "not the words"),
        (whole[:-1], words),
        (whole + b"x", words),
        (b"{}", words),
    ]
    for content, key in attempts:
        with pytest.raises(HmsyncError):
            restore_backup(write(path, content), key, home=tmp_path / "new")
        assert list((tmp_path / "new").iterdir()) == []


def test_every_byte_of_the_file_is_checked():
    key, file = os.urandom(32), io.BytesIO()
    manifest = backup_file.Manifest(datetime(2026, 3, 14, tzinfo=UTC), 1, b"key")
    backup_file.write(file, key, b"box", manifest, io.BytesIO(b"database"))
    whole, database = file.getvalue(), io.BytesIO()
    assert backup_file.read(io.BytesIO(whole), "", lambda _: key, database) == manifest
    assert database.getvalue() == b"database"
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            with pytest.raises(BadBackup):
                backup_file.read(io.BytesIO(damaged), "", lambda _: key, io.BytesIO())
    with pytest.raises(UpgradeNeeded):
        backup_file.read(io.BytesIO(b"hmsync backup 2\n"), "", lambda _: key, database)


def test_a_device_is_replaced_only_on_request_and_is_kept(taken, open_store, scratch_user):
    with open_store("used") as used:
        used.add("Already here")
    with pytest.raises(HomeInUse, match="--replace"):
        restore_backup(*taken, home=scratch_user / "used")
    report = restore_backup(*taken, home=scratch_user / "used", replace=True)
    assert texts(open_store("used")) == ["The quokka password policy"]
    assert texts(open_store(report.previous_files)) == ["Already here"]


def test_a_home_that_was_only_opened_is_in_no_ones_way(taken, open_store, scratch_user):
    open_store("new").close()
    assert restore_backup(*taken, home=scratch_user / "new").memories == 1


def test_a_home_that_is_open_is_not_replaced(store, taken):
    with pytest.raises(HomeInUse, match="open"):
        restore_backup(*taken, home=store.home, replace=True)


def test_a_backup_is_not_for_importing_or_for_an_end_user(store, taken, tmp_path):
    assert "restore-backup" in import_path(store, taken[0]).problems[0].cause
    with pytest.raises(NotAllowed):
        backup(store.for_user("ada"), tmp_path / "x")
