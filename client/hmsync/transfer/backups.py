"""Backups: the whole device in one encrypted file, which the recovery key opens anywhere."""

import os
from datetime import datetime
from itertools import count
from pathlib import Path

from hmsync.api.services.places import DATABASE_FILE, SETTINGS_FILE
from hmsync.api.services.transfer.device_copies import DeviceCopies
from hmsync.store import Store
from hmsync.transfer import backup_file
from hmsync.transfer.backup_file import Manifest
from hmsync.transfer.files import explaining_write_errors, output_path, replacing, scratch_folder
from hmsync.transfer.reports import BackupReport

_KEY_BYTES = 32


def backup(
    store: Store, path: str | os.PathLike[str], *, prefer_folder: bool = False
) -> BackupReport:
    """Write a consistent copy of the device, while it stays in use.

    If `path` is a folder, the file in it is named after the time. A new `path` that ends in a slash
    becomes a folder, and with `prefer_folder` so does one without a suffix.
    """
    device = DeviceCopies(store)
    taken_at = device.now()
    target = Path(path).expanduser()
    is_meant_as_folder = os.fspath(path).endswith(("/", os.sep)) or (
        prefer_folder and not target.suffix and not os.path.lexists(target)
    )
    if is_meant_as_folder:
        # Not its parents: one that is missing may be a disk that is not mounted.
        with explaining_write_errors(target):
            target.mkdir(mode=0o700, exist_ok=True)
    target = output_path(_new_name(target, taken_at) if target.is_dir() else target, store.home)
    replaced = target.is_file()
    file_key, database_key = os.urandom(_KEY_BYTES), os.urandom(_KEY_BYTES)
    # First, since a device that has no recovery key makes one here, and the copy must hold it.
    box = device.lock(file_key)
    with replacing(target) as file, scratch_folder(store.home) as scratch:
        copy, settings = scratch / DATABASE_FILE, store.home / SETTINGS_FILE
        manifest = Manifest(
            taken_at,
            device.copy_to(copy, database_key),
            database_key,
            settings.read_bytes() if settings.exists() else None,
        )
        with copy.open("rb") as database:
            size = backup_file.write(file, file_key, box, manifest, database)
    return BackupReport(str(target), size, manifest.memories, taken_at, replaced)


def newest_in(folder: Path) -> Path | None:
    return max(folder.glob("hmsync-[0-9]*.backup"), key=lambda path: path.stem, default=None)


def _new_name(folder: Path, at: datetime) -> Path:
    names = (f"hmsync-{at:%Y%m%d-%H%M%S}{f'-{n:03}' if n else ''}.backup" for n in count())
    return next(folder / name for name in names if not (folder / name).exists())
