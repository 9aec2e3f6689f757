import subprocess
import sys
import threading
from pathlib import Path

import pytest

from hmsync import Store
from hmsync.model.errors import StorageBusy, StorageFailed, UpgradeNeeded
from hmsync.storage import edit_rows, homekey
from hmsync.storage.database import Database
from hmsync.storage.location import is_on_network, location_hazard
from hmsync.storage.migrations import MIGRATIONS, migrate

KILLED_MIGRATION = """
import os, sys
from pathlib import Path
from hmsync.storage import homekey
from hmsync.storage.database import Database
from hmsync.storage.migrations import MIGRATIONS, migrate

def dies(connection):
    connection.execute("PRAGMA cache_size = 1; DROP TABLE edits; DROP TABLE contents")
    os._exit(9)

home = Path(sys.argv[1])
migrate(Database(home / "memory.db", homekey.unlock(home)), [*MIGRATIONS, dies])
"""


@pytest.fixture
def home():
    with Store() as store:
        store.add("kept")
    return store.home


@pytest.fixture
def db(home):
    database = Database(home / "memory.db", homekey.unlock(home))
    yield database
    database.close()


def test_a_killed_migration_changes_nothing(home):
    assert subprocess.run([sys.executable, "-c", KILLED_MIGRATION, home]).returncode == 9
    with Store(home) as store:
        assert [memory.text for memory in store.history(store.list()[0].id)] == ["kept"]


def test_a_migration_leaves_an_encrypted_copy_and_old_versions_refuse_the_result(home, db):
    migrate(db, [*MIGRATIONS, lambda connection: connection.execute("CREATE TABLE later (a)")])
    with pytest.raises(UpgradeNeeded, match="Upgrade hmsync"):
        Store(home)
    db.close()
    [copy] = home.glob("before-migration-*.db")
    assert b"kept" not in copy.read_bytes()
    copy.replace(home / "memory.db")
    with Store(home) as store:
        assert store.count() == 1


@pytest.mark.parametrize(
    ("fault", "named"), [("max_page_count = 1", "full"), ("query_only = ON", "cannot be written")]
)
def test_a_write_that_cannot_be_saved_is_an_error(home, store, fault, named):
    with store._device.core.db.connection() as connection:
        connection.execute(f"PRAGMA {fault}").fetchall()
    with pytest.raises(StorageFailed, match=named):
        store.add("lost " * 100_000)
    assert [memory.text for memory in store.list()] == ["kept"]


def test_an_impatient_writer_gives_up(db, store):
    failures = []

    def write(database):
        try:
            with database.write(timeout=0.01):
                pass
        except StorageBusy as error:
            failures.append(error)

    with db.write():
        for database in (db, store._device.core.db):
            thread = threading.Thread(target=write, args=[database])
            thread.start()
            thread.join()
    assert len(failures) == 2


def test_a_home_that_is_a_file_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StorageFailed, match="HMSYNC_HOME"):
        Store(tmp_path / "file")


def test_unsafe_places_for_a_home_are_recognised(tmp_path, caplog):
    mounts = "/dev/a / ext4 rw\nnas:/x /net\\040work nfs4 rw\ntmpfs /net\\040work/local tmpfs rw"
    assert is_on_network(Path("/net work/home"), mounts)
    assert not is_on_network(Path("/net work/local/home"), mounts)
    assert location_hazard(tmp_path / "Dropbox clone".lower()) is None
    Store(tmp_path / "OneDrive - Acme" / "home").close()
    assert "another program syncs" in caplog.text


def test_storing_an_edit_does_not_flush_the_keyword_index(store):
    """A savepoint would, and so leave a download with many small segments to merge."""
    core = store._device.core
    store.add("A note")
    with core.db.write() as connection:
        space, memory, body = connection.execute("SELECT space, memory, body FROM edits").get
        [signed] = edit_rows.of(connection, space, memory)
        before = connection.execute("SELECT count(*) FROM terms_data").get
        connection.execute("INSERT INTO terms (rowid, body) VALUES (99, 'pending')")
        edit_rows.insert(connection, space, signed, body, waiting=False)
        assert connection.execute("SELECT count(*) FROM terms_data").get == before
