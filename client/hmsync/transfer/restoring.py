"""Restoring: a whole home is built beside the real one, so that a failure changes nothing."""

import os
from contextlib import closing
from functools import partial
from pathlib import Path

from hmsync.api.services.places import SETTINGS_FILE, access_key, find_home, write_private
from hmsync.api.services.syncing import Syncing
from hmsync.api.services.transfer import device_copies
from hmsync.model.errors import NotAllowed
from hmsync.store import Store
from hmsync.transfer import backup_file
from hmsync.transfer.backup_file import Manifest
from hmsync.transfer.backups import newest_in
from hmsync.transfer.errors import BadBackup, HomeInUse
from hmsync.transfer.files import scratch_folder
from hmsync.transfer.reports import RestoreReport

_UNAPPLIED_SETTINGS_FILE = "settings.restored.toml"


def restore_backup(
    path: str | os.PathLike[str],
    recovery_key: str,
    *,
    home: str | os.PathLike[str] | None = None,
    replace: bool = False,
) -> RestoreReport:
    """Make `home` a new device, with all that the backup holds. Nothing may have `home` open.

    A home that holds memories needs `replace`. Its files are then moved aside, never deleted.
    If `path` is a folder, its newest backup is taken.
    """
    if access_key():
        raise NotAllowed("A job cannot restore a backup.", "Unset HMSYNC_ACCESS_KEY first.")
    source, folder = Path(path).expanduser(), find_home(home)
    if source.is_dir():
        source = newest_in(source) or source
    if not source.exists() or source.is_dir():
        raise BadBackup(f"There is no file {source}.", "Check the path.")
    _check_replaceable(folder, replace=replace)
    device_copies.make_home(folder)
    with scratch_folder(folder) as staged:
        manifest = _stage(source, recovery_key, staged)
        unapplied = (staged / _UNAPPLIED_SETTINGS_FILE).exists()
        _check_replaceable(folder, replace=replace)  # Again, since staging may take minutes.
        previous = device_copies.swap_in(staged, folder, (SETTINGS_FILE, _UNAPPLIED_SETTINGS_FILE))
    with closing(Store(folder)) as store:
        device_copies.DeviceCopies(store).reseal_recovery_files()
        original = Syncing(store).become_new_device(recovery_key)
    settings = str(folder / _UNAPPLIED_SETTINGS_FILE) if unapplied else None
    memories, taken_at = manifest.memories, manifest.taken_at
    return RestoreReport(str(folder), memories, taken_at, previous, settings, original)


def _stage(source: Path, words: str, staged: Path) -> Manifest:
    as_taken, unlock = staged / "as-taken.db", partial(device_copies.unlock, recovery_key=words)
    with source.open("rb") as file, as_taken.open("wb") as copy:
        manifest = backup_file.read(file, str(source), unlock, copy)
    if manifest.settings is not None:
        _stage_settings(manifest.settings, staged)
    device_copies.stage(as_taken, manifest.database_key, staged)
    return manifest


def _stage_settings(content: bytes, staged: Path) -> None:
    """A backup is not signed, and `[llm]` can name a program to run or a server to send text to."""
    import tomlkit

    try:
        settings = tomlkit.parse(content.decode("utf-8-sig"))
        is_whole = not settings.pop("llm", None)
    except ValueError:  # It was being edited when the backup was taken.
        settings, is_whole = tomlkit.document(), False
    if not is_whole:
        write_private(staged / _UNAPPLIED_SETTINGS_FILE, content)
    write_private(staged / SETTINGS_FILE, settings.as_string().encode())


def _check_replaceable(home: Path, *, replace: bool) -> None:
    holds_device, is_open = device_copies.use_of(home)
    if holds_device and not replace:
        raise HomeInUse(
            f"{home} already holds a device.",
            "Add --replace to move it aside, or set HMSYNC_HOME to a new folder.",
        )
    if is_open:
        raise HomeInUse(
            f"Another program has {home} open.",
            "Close your agents, run `hmsync daemon stop`, and try again.",
        )
