"""Restoring: a whole home is built beside the real one, so that a failure changes nothing."""

import os
import tempfile
from contextlib import closing
from pathlib import Path

from hmsync.api.inside import Inside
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
from hmsync.sync.spaces import lifeline
from hmsync.transfer import backup_file
from hmsync.transfer.backup_file import Manifest
from hmsync.transfer.errors import BadBackup, HomeInUse
from hmsync.transfer.files import scratch_folder
from hmsync.transfer.reports import RestoreReport

_SECRET_BYTES = 32
_UNAPPLIED_SETTINGS_FILE = "settings.restored.toml"
_BOXES = (recovery.BOX_FILE, recovery.LIFELINE_FILE)
_LOGS = (f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm")
_IS_USED = "SELECT EXISTS (SELECT 1 FROM edits) OR EXISTS (SELECT 1 FROM spaces WHERE me != '')"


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
    with scratch_folder(folder) as staged:
        manifest = _stage(source, recovery_key, staged)
        unapplied = (staged / _UNAPPLIED_SETTINGS_FILE).exists()
        _check_replaceable(folder, replace=replace)  # Again, since staging may take minutes.
        with home_lock(folder):
            previous = _swap_in(staged, folder)
    with closing(Store(folder)) as store:
        # These two files are sealed with the home's secret, which is new.
        core = Inside(store).core
        with core.db.write():
            recovery.keep(core, recovery.current(core))
            lifeline.save_after_commit(core)
    settings = str(folder / _UNAPPLIED_SETTINGS_FILE) if unapplied else None
    return RestoreReport(str(folder), manifest.memories, manifest.taken_at, previous, settings)


def _stage(source: Path, words: str, staged: Path) -> Manifest:
    as_taken, database = staged / "as-taken.db", staged / DATABASE_FILE
    with source.open("rb") as file, as_taken.open("wb") as copy:
        manifest = backup_file.read(file, str(source), lambda b: recovery.unlock(b, words), copy)
    # Under the backup's own key, an old backup would open the live database for good.
    secret = os.urandom(_SECRET_BYTES)
    with closing(Database(as_taken, manifest.database_key)) as db:
        migrate(db)
        db.copy_to(database, secret)
    with closing(Database(database, secret)) as db, db.connection() as connection:
        connection.pragma("journal_mode", "wal")
    if manifest.settings is not None:
        _stage_settings(manifest.settings, staged)
    homekey.keep(staged, secret)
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


def _swap_in(staged: Path, home: Path) -> str | None:
    """Returns where the files that were there went."""
    staged_names = (KEY_FILE, SETTINGS_FILE, _UNAPPLIED_SETTINGS_FILE, DATABASE_FILE)
    names = [name for name in staged_names if (staged / name).exists()]
    old = [home / name for name in (*names, *_LOGS, *_BOXES) if (home / name).exists()]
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
