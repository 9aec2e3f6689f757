"""Bringing a database up to this version's schema. A released migration never changes."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

import apsw

from hmsync.model.errors import UpgradeNeeded
from hmsync.storage.database import Database
from hmsync.storage.home import explaining_file_errors, home_lock

Migration = Callable[[apsw.Connection], None]

_SCHEMA = Path(__file__).parent / "schema"


def m001_initial(connection: apsw.Connection) -> None:
    _run_scripts(connection, "m001")


def m002_coding_sessions(connection: apsw.Connection) -> None:
    _run_scripts(connection, "m002")


MIGRATIONS: Sequence[Migration] = (m001_initial, m002_coding_sessions)


def migrate(db: Database, migrations: Sequence[Migration] = MIGRATIONS) -> None:
    """Apply what is missing in one transaction, after copying the database as it was."""
    if _version(db, len(migrations)) == len(migrations):
        return
    lock: AbstractContextManager[object] = home_lock(db.path.parent) if db.path else nullcontext()
    with lock:
        version = _version(db, len(migrations))
        if version == 0:
            with db.connection() as connection:
                connection.pragma("auto_vacuum", "incremental")
                connection.pragma("journal_mode", "wal")
        elif db.path and version < len(migrations):
            db.copy_to(db.path.with_name(f"before-migration-{version + 1}.db"))
        with db.write() as connection:
            for migration in migrations[version:]:
                migration(connection)
            connection.pragma("user_version", len(migrations))


def delete_copies(db: Database) -> None:
    """After an erasure: the copies that `migrate` made would still hold what was erased."""
    if db.path:
        with explaining_file_errors(db.path.parent):
            for copy in db.path.parent.glob("before-migration-*.db*"):
                copy.unlink(missing_ok=True)


def _run_scripts(connection: apsw.Connection, folder: str) -> None:
    for script in sorted((_SCHEMA / folder).glob("*.sql")):
        connection.execute(script.read_text(encoding="utf-8")).fetchall()


def _version(db: Database, newest: int) -> int:
    with db.read() as connection:
        version: int = connection.pragma("user_version")
    if version > newest:
        raise UpgradeNeeded(
            f"{db.path} was written by a newer hmsync (format {version}; this one reads {newest}).",
            "Upgrade hmsync on this device.",
        )
    return version
