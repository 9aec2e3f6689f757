import pytest

from hmsync import NotAllowed
from hmsync.sync.recovery import DEVICE_FILE
from hmsync.transfer import backup, export, export_lines, import_path, restore_backup
from tests.support.sync import settle
from tests.support.transfer import (
    MARKDOWN,
    database,
    hmem_tables,
    import_cleanly,
    texts,
    write,
)


def test_two_devices_that_import_the_same_history_end_with_one_copy(pair, tmp_path):
    write(tmp_path / "in/CLAUDE.md", MARKDOWN)
    database(tmp_path / "in/hmem", hmem_tables(("L0001", "Lesson", {"access_count": 3})))
    assert [import_cleanly(store, tmp_path / "in").added for store in pair] == [5, 5]
    settle(*pair)
    for store in pair:
        assert (store.count(), store.count(conflict=True)) == (5, 0)
        assert "".join(export_lines(store)).count('"recalled":3') == 1
        assert import_cleanly(store, tmp_path / "in").already_present == 5


def test_an_imported_export_syncs_on(pair, store, tmp_path):
    store.edit(store.add("Draft").id, text="Final")
    export(store, tmp_path / "export")
    import_cleanly(pair[0], tmp_path / "export")
    settle(*pair)
    assert [version.text for version in pair[1].history(store.list()[0].id)] == ["Draft", "Final"]


def test_a_reader_cannot_import_into_the_space(team, tmp_path):
    for dry_run in (True, False):
        with pytest.raises(NotAllowed):
            import_path(team[2], write(tmp_path / "a.md", MARKDOWN), space="acme", dry_run=dry_run)


def test_a_restored_device_catches_up_and_writes(pair, open_store, scratch_user, tmp_path):
    a, b = pair
    b.add("Unsent when backed up")
    backup(b, tmp_path / "backup")
    a.add("Written later")
    a.sync()
    restore_backup(tmp_path / "backup", a.words, home=scratch_user / "restored")
    assert (scratch_user / "restored" / DEVICE_FILE).exists()
    restored = open_store("restored")
    restored.add("Written after restoring")
    settle(restored, a)
    assert len(texts(a)) == 3
    assert texts(restored) == texts(a)
