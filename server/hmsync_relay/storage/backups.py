"""A backup is a SQLite file, whichever database it came from, and restores into either."""

import secrets
from collections.abc import AsyncIterator, Sequence
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import apsw

from hmsync_relay.database.base import Connection, Database, Row, Transaction
from hmsync_relay.database.sqlite import SqliteConnection, SqliteDatabase
from hmsync_relay.errors import RelayError
from hmsync_relay.storage import schema, spaces

# Each table, with its primary key, which is also its first columns.
TABLES = {
    "tokens": ("name",),
    "spaces": ("id",),
    "places": ("space", "log", "position"),
    "erasures": ("entry", "space"),
    "purges": ("space", "entry"),
    "members": ("space", "key"),
    "invites": ("space", "key"),
}
# At most 100 MB, if each is the largest entry.
ROWS_AT_ONCE = 128


async def back_up(database: Database, path: Path) -> int:
    """Copies one moment of a running relay. Returns the number of spaces."""
    if path.exists():
        raise RelayError(f"{path} already exists.", "Name a new file.")
    with TemporaryDirectory(prefix=".backup-", dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.touch(mode=0o600)
        target = SqliteDatabase(partial)
        try:
            await schema.migrate(target, secrets.token_bytes)
            async with database.snapshot() as source, target.write() as transaction:
                count = await _copy(source, transaction)
        finally:
            await target.close()
        partial.rename(path)
    return count


async def restore(path: Path, database: Database) -> int:
    """All or nothing, into a database without spaces. Returns the number of spaces."""
    # Opened as immutable, a relay's own file would be read without its newest writes.
    if path.with_name(f"{path.name}-wal").exists():
        raise _unusable(path, "it is a relay's own database, and part of it is in its -wal file")
    uri = f"{path.resolve().as_uri()}?immutable=1"
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(uri, flags)) as backup:
            _check(backup, path)
            async with database.write() as transaction:
                if await transaction.fetch("SELECT 1 FROM spaces LIMIT 1"):
                    raise RelayError(
                        "The database already holds spaces, and was left as it is.",
                        "Restore into a new --data folder or an empty PostgreSQL database.",
                    )
                await transaction.execute("DELETE FROM tokens")
                count = await _copy(SqliteConnection(backup), transaction)
                # A code may have been used since. Its inviter sends the keys again if it has not.
                await transaction.execute("DELETE FROM invites")
                return count
    except apsw.Error as error:
        raise _unusable(path, str(error)) from error


def _check(backup: apsw.Connection, path: Path) -> None:
    if backup.pragma("quick_check") != "ok":
        raise _unusable(path, "it is damaged")
    if backup.execute("SELECT count(*) FROM migrations").get > len(schema.MIGRATIONS):
        raise RelayError(f"{path} was made by a newer relay.", "Upgrade hmsync.")


def _unusable(path: Path, why: str) -> RelayError:
    return RelayError(
        f"{path} is not a usable backup: {why}.", "Name a file made by `hmsync-relay backup`."
    )


async def _copy(source: Connection, target: Transaction) -> int:
    # The secret is left behind, so that a stolen backup cannot be used to forge sessions.
    [settings] = await source.fetch("SELECT quota, notice, notice_expires FROM relay")
    await target.execute("UPDATE relay SET quota = $1, notice = $2, notice_expires = $3", *settings)
    for table, key in TABLES.items():
        async for rows in _batches(source, table, key):
            await target.execute_many(f"INSERT INTO {table} VALUES ({_marks(len(rows[0]))})", rows)
    count, _ = await spaces.totals(target)
    return count


async def _batches(source: Connection, table: str, key: Sequence[str]) -> AsyncIterator[list[Row]]:
    columns = ", ".join(key)
    order = f"ORDER BY {columns} LIMIT {ROWS_AT_ONCE}"
    rows = await source.fetch(f"SELECT * FROM {table} {order}")
    while rows:
        yield [tuple(row) for row in rows]
        rows = await source.fetch(
            f"SELECT * FROM {table} WHERE ({columns}) > ({_marks(len(key))}) {order}",
            *rows[-1][: len(key)],
        )


def _marks(count: int) -> str:
    return ", ".join(f"${number}" for number in range(1, count + 1))
