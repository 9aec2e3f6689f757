"""A copy of a device's database for a backup, and a home made from one."""

import os
import tempfile
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from hmsync.api.base import Calls
from hmsync.model.errors import HmsyncError
from hmsync.storage import homekey, spool
from hmsync.storage.database import Database
from hmsync.storage.home import DATABASE_FILE, KEY_FILE, explaining_file_errors, home_lock
from hmsync.storage.migrations import migrate
from hmsync.sync import recovery
from hmsync.sync.spaces import device_file

_SECRET_BYTES = 32
_BOXES = (recovery.BOX_FILE, recovery.DEVICE_FILE)
_LOGS = (f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm")
_IS_USED = "SELECT EXISTS (SELECT 1 FROM edits) OR EXISTS (SELECT 1 FROM spaces WHERE me != '')"


class DeviceCopies:
    def __init__(self, store: Calls) -> None:
        self._core = store._owner_device().core

    def now(self) -> datetime:
        return self._core.clock()

    def lock(self, key: bytes) -> bytes:
        """A box that only the recovery key opens. A device that has no such key makes one."""
        return recovery.lock(self._core, key)

    def copy_to(self, path: Path, key: bytes) -> int:
        """Writes a consistent copy under `key`. Returns how many memories it holds."""
        self._core.db.copy_to(path, key)
        with closing(Database(path, key)) as db, db.read() as connection:
            return int(connection.execute("SELECT count(*) FROM memories").get)

    def reseal_recovery_files(self) -> None:
        """They are sealed with the home's secret, which a restore replaces."""
        with self._core.db.write():
            recovery.keep(self._core, recovery.current(self._core))
            device_file.save_after_commit(self._core)


class HomeUse(NamedTuple):
    holds_device: bool
    is_open: bool


def unlock(box: bytes, recovery_key: str) -> bytes:
    return recovery.unlock(box, recovery_key)


def use_of(home: Path) -> HomeUse:
    """Any command makes an empty home, which holds no device."""
    if not (home / DATABASE_FILE).exists():
        return HomeUse(False, False)
    try:
        with closing(Database(home / DATABASE_FILE, homekey.unlock(home))) as db, db.read() as c:
            is_used = bool(c.execute(_IS_USED).get)
    except HmsyncError:
        return HomeUse(True, False)  # Locked or damaged, which is what backups are for.
    # The last connection to close removes the log.
    return HomeUse(is_used, (home / _LOGS[0]).exists())


def make_home(home: Path) -> None:
    with explaining_file_errors(home):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)


def stage(copy: Path, key: bytes, staged: Path) -> None:
    """Makes a database and its key file in `staged`, from a copy of any earlier version."""
    # Under the backup's own key, an old backup would open the live database for good.
    secret = os.urandom(_SECRET_BYTES)
    with closing(Database(copy, key)) as db:
        migrate(db)
        db.copy_to(staged / DATABASE_FILE, secret)
    with closing(Database(staged / DATABASE_FILE, secret)) as db, db.connection() as connection:
        connection.pragma("journal_mode", "wal")
    homekey.keep(staged, secret)


def swap_in(staged: Path, home: Path, settings_files: tuple[str, ...]) -> str | None:
    """Moves a staged device into `home`. Returns where the files that were there went."""
    names = [n for n in (KEY_FILE, *settings_files, DATABASE_FILE) if (staged / n).exists()]
    # Hooks leave their events in the spool while the database is damaged. If its key cannot be had
    # now, it goes aside with that key's file.
    spooled = spool.waiting(home)
    old_secret = _secret_of(home) if spooled else None
    with home_lock(home):
        old = [home / name for name in (*names, *_LOGS, *_BOXES) if (home / name).exists()]
        old += [spooled[0].parent] if spooled and not old_secret else []
        aside = Path(tempfile.mkdtemp(prefix="before-restore-", dir=home)) if old else None
        if aside:
            for file in old:
                file.rename(aside / file.name)
        for name in names:
            (staged / name).rename(home / name)
    if old_secret:
        _reseal_spool(home, old_secret)
    return str(aside) if aside else None


def _secret_of(home: Path) -> bytes | None:
    with suppress(HmsyncError):
        return homekey.unlock(home) if (home / KEY_FILE).exists() else None
    return None


def _reseal_spool(home: Path, old_secret: bytes) -> None:
    spool.publish_key(home, homekey.unlock(home))
    for entry, path in zip(spool.take(home, old_secret), spool.waiting(home), strict=False):
        # A damaged one stays damaged, and is reported when it is taken up.
        spool.put(home, f"{path.name}-restored", entry or b"")
