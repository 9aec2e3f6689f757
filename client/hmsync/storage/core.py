"""One open home: its settings, its database, and the ways in and out of it."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from hmsync.model.errors import InvalidInput, NotAllowed, StorageDamaged
from hmsync.model.times import Clock, to_micros
from hmsync.settings import Settings, for_job, load_settings
from hmsync.storage import homekey, local_values, spool
from hmsync.storage.database import Database
from hmsync.storage.erasing import Eraser
from hmsync.storage.home import (
    ACCESS_KEY_VARIABLE,
    DATABASE_FILE,
    JOB_MARK,
    NEW_DATABASE_FILE,
    SETTINGS_FILE,
    access_key,
    explaining_file_errors,
    home_lock,
)
from hmsync.storage.ledger import Ledger
from hmsync.storage.location import location_hazard
from hmsync.storage.migrations import migrate
from hmsync.storage.reader import Reader
from hmsync.storage.spaces import Spaces
from hmsync.storage.writer import Writer

_log = logging.getLogger(__name__)


class Core:
    def __init__(
        self,
        home: Path,
        secret: bytes,
        db: Database,
        settings: Settings,
        clock: Clock,
        random_bytes: Callable[[int], bytes] = os.urandom,
        access_key: str | None = None,
    ) -> None:
        migrate(db)
        self.home = home
        self.secret = secret
        self.db = db
        self.settings = settings
        self.clock = clock
        self.random_bytes = random_bytes
        self.access_key = access_key  # set in a job
        self.spaces = Spaces(db)
        self.ledger = Ledger(db)
        self.eraser = Eraser(db, self.ledger)
        self.reader = Reader(db, self.spaces, clock)
        self.writer = Writer(
            self.ledger, self.reader, self.spaces, clock, random_bytes, settings.kinds
        )

    @property
    def is_job(self) -> bool:
        return self.access_key is not None

    def now(self) -> int:
        return to_micros(self.clock())


def open_core(home: Path, clock: Clock) -> Core:
    """Open a home, making it first if there is none."""
    if not callable(clock) or getattr(clock(), "tzinfo", None) is None:
        raise InvalidInput(
            "`clock` must return an aware datetime.", "Pass `lambda: datetime.now(UTC)`."
        )
    path, key = home / DATABASE_FILE, access_key()
    with explaining_file_errors(home):
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        settings = load_settings(home / SETTINGS_FILE)
        secret = homekey.unlock(home)
        spool.publish_key(home, secret)
        if is_new := (home / NEW_DATABASE_FILE).exists():
            _make_database_file(home)
        # Before SQLite opens it, which would delete the log of an empty file.
        elif not path.exists() or not path.stat().st_size:
            raise _lost(path)
    db = Database(path, secret)
    try:
        if not is_new and not _has_schema(db):
            raise _lost(path)
        core = Core(home, secret, db, for_job(settings) if key else settings, clock, access_key=key)
        if not key:
            _refuse_job_home(core)
        if is_new:
            with explaining_file_errors(home):
                (home / NEW_DATABASE_FILE).unlink(missing_ok=True)
    except BaseException:
        db.close()
        raise
    return core


def _refuse_job_home(core: Core) -> None:
    """Or a person's own notes would go to a company space, and their devices join as its key."""
    with core.db.read() as connection:
        if local_values.get(connection, JOB_MARK, bytes):
            raise NotAllowed(
                f"{core.home} is an access key's home, and {ACCESS_KEY_VARIABLE} is not set.",
                "Set it, or set HMSYNC_HOME to another folder for a memory of your own.",
            )


def _make_database_file(home: Path) -> None:
    with home_lock(home):
        if (home / DATABASE_FILE).exists():
            return
        (home / DATABASE_FILE).touch(mode=0o600)
    if hazard := location_hazard(home):
        _log.warning("%s %s", hazard.detail, hazard.next_step)


def _has_schema(db: Database) -> bool:
    with db.read() as connection:
        return bool(connection.pragma("user_version"))


def _lost(path: Path) -> StorageDamaged:
    return StorageDamaged(
        f"{path} is {'empty' if path.exists() else 'missing'}, though this home has been in use.",
        "Put the file back, or run `hmsync doctor --repair`.",
    )
