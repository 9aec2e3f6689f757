"""Backups: the whole device in one encrypted file, which the recovery key opens anywhere."""

import os
from contextlib import closing
from pathlib import Path

from hmsync.api.inside import Inside
from hmsync.storage.database import Database
from hmsync.storage.home import (
    DATABASE_FILE,
    SETTINGS_FILE,
)
from hmsync.store import Store
from hmsync.sync import recovery
from hmsync.transfer import backup_file
from hmsync.transfer.backup_file import Manifest
from hmsync.transfer.files import output_path, replacing, scratch_folder
from hmsync.transfer.reports import BackupReport

_KEY_BYTES = 32


def backup(store: Store, path: str | os.PathLike[str]) -> BackupReport:
    """Write a consistent copy of the device, while it stays in use.

    If `path` is a folder, the file in it is named after the time.
    """
    core = Inside(store).core
    taken_at = core.clock()
    target = Path(path).expanduser()
    if target.is_dir():
        target /= f"hmsync-{taken_at:%Y%m%d-%H%M%S}.backup"
    target = output_path(target, core.home)
    file_key, database_key = os.urandom(_KEY_BYTES), os.urandom(_KEY_BYTES)
    # First, since a device that has no recovery key makes one here, and the copy must hold it.
    box = recovery.lock(core, file_key)
    with replacing(target) as file, scratch_folder(core.home) as scratch:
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


def _count_memories(database: Path, key: bytes) -> int:
    with closing(Database(database, key)) as db, db.read() as connection:
        return int(connection.execute("SELECT count(*) FROM memories").get)
