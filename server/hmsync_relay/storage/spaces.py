"""Spaces: where their logs end, how much they hold, and who is in them."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import astuple

from hmsync_protocol.messages import Changed, Cursor
from hmsync_relay.database.base import Connection, Row, Transaction
from hmsync_relay.storage.places import Log

SPACES_LISTED_MAX = 1024

_COLUMNS = """id, deleted IS NOT NULL, COALESCE(spaces.quota, (SELECT quota FROM relay)), used,
    records, records_hash, entries, entries_hash"""
_SAVED = {
    "id": "BYTEA",
    "written": "BIGINT",
    "used": "BIGINT",
    "records": "BIGINT",
    "records_hash": "BYTEA",
    "entries": "BIGINT",
    "entries_hash": "BYTEA",
}


class Space(Struct):
    id: bytes
    deleted: bool = False
    quota: int = 0
    used: int = 0
    records: Cursor = Cursor()
    entries: Cursor = Cursor()

    def end(self, log: Log) -> Cursor:
        return self.records if log is Log.RECORDS else self.entries


def _space(row: Row) -> Space:
    id, deleted, quota, used, records, records_hash, entries, entries_hash = row
    ends = Cursor(records, records_hash or b""), Cursor(entries, entries_hash or b"")
    return Space(id, bool(deleted), quota, used, *ends)


async def find(
    connection: Connection, ids: Iterable[bytes], now: int
) -> tuple[dict[bytes, Space], str]:
    """The spaces that exist, and the operator's notice: all that an idle sync needs."""
    rows = await connection.fetch(
        f"""SELECT CASE WHEN notice_expires > $1 THEN notice ELSE '' END, {_COLUMNS}
        FROM relay LEFT JOIN spaces ON id = ANY($2)""",
        now,
        list(ids),
    )
    return {row[1]: _space(row[1:]) for row in rows if row[1]}, rows[0][0]


async def lock(transaction: Transaction, ids: Iterable[bytes]) -> dict[bytes, Space]:
    """Positions are given out under this lock, which lasts until commit. So they become visible
    in order, and no cursor can pass an entry that commits late. Sorting rules out deadlock."""
    rows = await transaction.fetch(
        f"SELECT {_COLUMNS} FROM spaces WHERE id = ANY($1) ORDER BY id FOR UPDATE", list(ids)
    )
    return {row[0]: _space(row) for row in rows}


async def create(transaction: Transaction, id: bytes, token: str, now: int) -> None:
    await transaction.execute(
        """INSERT INTO spaces (id, token, created, written) VALUES ($1, $2, $3, $3)
        ON CONFLICT DO NOTHING""",
        id,
        token,
        now,
    )


async def save(transaction: Transaction, spaces: Iterable[Space], now: int) -> None:
    rows = [(s.id, now, s.used, *astuple(s.records), *astuple(s.entries)) for s in spaces]
    await transaction.update("spaces", _SAVED, rows)


async def set_members(transaction: Transaction, space: bytes, keys: set[bytes]) -> None:
    rows = await transaction.fetch("SELECT key FROM members WHERE space = $1", space)
    before = {key for (key,) in rows}
    await transaction.execute_many(
        "DELETE FROM members WHERE space = $1 AND key = $2", [(space, k) for k in before - keys]
    )
    await transaction.execute_many(
        "INSERT INTO members VALUES ($1, $2)", [(space, k) for k in keys - before]
    )


async def of_member(connection: Connection, key: bytes) -> list[bytes]:
    """Oldest first, so that nobody can crowd a key's spaces out by naming it in new ones."""
    rows = await connection.fetch(
        """SELECT id FROM members JOIN spaces ON id = space
        WHERE key = $1 AND deleted IS NULL ORDER BY created, id LIMIT $2""",
        key,
        SPACES_LISTED_MAX,
    )
    return [id for (id,) in rows]


async def lengths_by_member(
    connection: Connection, ids: Iterable[bytes]
) -> dict[tuple[bytes, bytes], Changed]:
    rows = await connection.fetch(
        """SELECT id, key, records, entries FROM spaces JOIN members ON space = id
        WHERE id = ANY($1) AND deleted IS NULL""",
        list(ids),
    )
    return {(id, key): Changed(id, records, entries) for id, key, records, entries in rows}


async def totals(connection: Connection) -> tuple[int, int]:
    """How many spaces there are, and the bytes that they use."""
    [(count, used)] = await connection.fetch(
        "SELECT count(*), COALESCE(sum(used), 0) FROM spaces WHERE deleted IS NULL"
    )
    return count, int(used)
