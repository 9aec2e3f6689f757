"""Backups: the whole device in one encrypted file, which the recovery key opens anywhere."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from hmsync.api.transfer import whole_device
from hmsync.model.errors import HmsyncError
from hmsync.storage import homekey
from hmsync.storage.database import Database
from hmsync.storage.home import (
    DATABASE_FILE,
    KEY_FILE,
    SETTINGS_FILE,
    explaining_file_errors,
    find_home,
    home_lock,
    write_private,
)
from hmsync.storage.migrations import migrate
from hmsync.store import Store
from hmsync.sync import recovery
from hmsync.transfer import backup_file
from hmsync.transfer.backup_file import Manifest
from hmsync.transfer.errors import BadBackup, HomeInUse
from hmsync.transfer.files import explaining_write_errors, output_path, replacing
from hmsync.transfer.reports import BackupReport, RestoreReport

_KEY_BYTES = 32
_LOGS = (f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm")
_IS_USED = "SELECT EXISTS (SELECT 1 FROM edits) OR EXISTS (SELECT 1 FROM spaces WHERE me != '')"


def backup(store: Store, path: str | os.PathLike[str]) -> BackupReport:
    """Write a consistent copy of the device, while it stays in use.

    If `path` is a folder, the file in it is named after the time.
    """
    core = whole_device(store).core
    taken_at = core.clock()
    target = Path(path).expanduser()
    if target.is_dir():
        target /= f"hmsync-{taken_at:%Y%m%d-%H%M%S}.backup"
    target = output_path(target, core.home)
    file_key, database_key = os.urandom(_KEY_BYTES), os.urandom(_KEY_BYTES)
    # First, since a device that has no recovery key makes one here, and the copy must hold it.
    box = recovery.lock(core, file_key)
    with replacing(target) as file, _scratch(core.home) as scratch:
        copy = scratch / DATABASE_FILE
        core.db.copy_to(copy, database_key)
        settings = core.home / SETTINGS_FILE
        manifest = Manifest(
            taken_at,
            _count_memories(copy, database_key),
            database_key,
            settings.read_bytes() if settings.exists() else None,
        )
        with copy.open("rb") as database:
            size = backup_file.write(file, file_key, box, manifest, database)
    return BackupReport(str(target), size, manifest.memories, taken_at)


def restore_backup(
    path: str | os.PathLike[str],
    recovery_key: str,
    *,
    home: str | os.PathLike[str] | None = None,
    replace: bool = False,
) -> RestoreReport:
    """Make `home` the device that the backup was taken of. Nothing may have `home` open.

    A home that holds memories needs `replace`. Its files are then moved aside, never deleted.
    """
    source, folder = Path(path).expanduser(), find_home(home)
    if not source.exists() or source.is_dir():
        raise BadBackup(f"There is no file {source}.", "Check the path.")
    _check_replaceable(folder, replace=replace)
    with explaining_file_errors(folder):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _scratch(folder) as staged:
        manifest = _stage(source, recovery_key, staged)
        with home_lock(folder):
            previous = _swap_in(staged, folder)
    with closing(Store(folder)) as store:
        # The database has a new key, which the recovery key must unlock as it did the old one.
        core = whole_device(store).core
        recovery.keep(core, recovery.current(core))
    return RestoreReport(str(folder), manifest.memories, manifest.taken_at, previous)


def _stage(source: Path, words: str, staged: Path) -> Manifest:
    """Build the whole home beside the real one, so that a failure changes nothing."""
    database = staged / DATABASE_FILE
    database.touch(mode=0o600)
    with source.open("rb") as file, database.open("wb") as copy:
        manifest = backup_file.read(file, str(source), lambda b: recovery.unlock(b, words), copy)
        copy.flush()
        os.fsync(copy.fileno())
    with closing(Database(database, manifest.database_key)) as db:
        with db.connection() as connection:
            connection.pragma("journal_mode", "wal")
        migrate(db)
    if manifest.settings is not None:
        write_private(staged / SETTINGS_FILE, manifest.settings)
    homekey.keep(staged, manifest.database_key)
    return manifest


def _swap_in(staged: Path, home: Path) -> str | None:
    """Returns where the files that were there went."""
    names = [name for name in (KEY_FILE, SETTINGS_FILE, DATABASE_FILE) if (staged / name).exists()]
    old = [home / name for name in (*names, *_LOGS, recovery.BOX_FILE) if (home / name).exists()]
    aside = Path(tempfile.mkdtemp(prefix="before-restore-", dir=home)) if old else None
    if aside:
        for file in old:
            file.rename(aside / file.name)
    for name in names:
        (staged / name).rename(home / name)
    return str(aside) if aside else None


def _check_replaceable(home: Path, *, replace: bool) -> None:
    """Any command makes an empty home, which is in no one's way."""
    if not (home / DATABASE_FILE).exists():
        return
    try:
        with closing(Database(home / DATABASE_FILE, homekey.unlock(home))) as db, db.read() as c:
            is_used = c.execute(_IS_USED).get
        # The last connection to close removes the log.
        is_open = (home / _LOGS[0]).exists()
    except HmsyncError:
        is_used, is_open = True, False  # Locked or damaged, which is what backups are for.
    if is_used and not replace:
        raise HomeInUse(
            f"{home} already holds a device.",
            "Add --replace to move it aside, or set HMSYNC_HOME to a new folder.",
        )
    if is_open:
        raise HomeInUse(
            f"Another program has {home} open.",
            "Close your agents, run `hmsync daemon stop`, and try again.",
        )


def _count_memories(database: Path, key: bytes) -> int:
    with closing(Database(database, key)) as db, db.read() as connection:
        return int(connection.execute("SELECT count(*) FROM memories").get)


@contextmanager
def _scratch(home: Path) -> Iterator[Path]:
    """On the home's own disk, where there is room for a copy and from which it can be renamed."""
    with (
        explaining_write_errors(home),
        tempfile.TemporaryDirectory(prefix=".copy-", dir=home) as name,
    ):
        yield Path(name)
