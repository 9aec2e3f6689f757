"""What an operator can see of spaces and do to them, and the relay-wide quota and notice."""

import asyncio
import re
from collections.abc import Sequence

from msgspec import Struct

from hmsync_protocol.messages import Changed
from hmsync_relay.database.base import Connection, Database, Row, Transaction
from hmsync_relay.errors import RelayError

# Deleting a large space in one transaction would hold up every writer.
PLACES_AT_ONCE = 500


class Usage(Struct, frozen=True):
    id: str
    token: str
    keys: int
    entries: int
    used: int
    quota: int
    created: int
    written: int
    deleted: int | None


async def usage(connection: Connection) -> list[Usage]:
    """Largest first."""
    rows = await connection.fetch(
        """SELECT id, token, (SELECT count(*) FROM members WHERE space = id), entries, used,
        COALESCE(quota, (SELECT quota FROM relay)), created, written, deleted
        FROM spaces ORDER BY used DESC, id"""
    )
    return [Usage(id.hex(), *rest) for id, *rest in rows]


async def space_named(connection: Connection, prefix: str) -> bytes:
    rows: Sequence[Row] = []
    if re.fullmatch("[0-9a-fA-F]{4,64}", prefix):
        lowest, highest = (bytes.fromhex(prefix.ljust(64, digit)) for digit in "0f")
        rows = await connection.fetch(
            "SELECT id FROM spaces WHERE id BETWEEN $1 AND $2 LIMIT 2", lowest, highest
        )
    if len(rows) != 1:
        raise RelayError(
            f"{'More than one' if rows else 'No'} space has an id that starts with {prefix!r}.",
            "Give at least four digits of an id from `hmsync-relay space list`.",
        )
    return bytes(rows[0][0])


async def set_quota(transaction: Transaction, space: bytes, quota: int | None) -> None:
    await transaction.execute("UPDATE spaces SET quota = $2 WHERE id = $1", space, quota)


async def set_default_quota(transaction: Transaction, quota: int) -> None:
    await transaction.execute("UPDATE relay SET quota = $1", quota)


async def set_notice(transaction: Transaction, text: str, expires: int) -> None:
    await transaction.execute("UPDATE relay SET notice = $1, notice_expires = $2", text, expires)


async def delete(database: Database, space: bytes, now: int) -> None:
    """The space's row stays, marked, or its devices would refill it. Safe to repeat."""
    async with database.write() as transaction:
        await transaction.execute(
            "UPDATE spaces SET deleted = COALESCE(deleted, $2) WHERE id = $1", space, now
        )
        await transaction.announce([Changed(space)])
    while await _delete_some_places(database, space):
        await asyncio.sleep(0.01)  # Lets a running relay take SQLite's lock.
    async with database.write() as transaction:
        for table in ("purges", "erasures", "members", "invites"):
            await transaction.execute(f"DELETE FROM {table} WHERE space = $1", space)
        await transaction.execute("UPDATE spaces SET used = 0, entries = 0 WHERE id = $1", space)
    await database.wipe_deleted()


async def allow_again(database: Database, space: bytes, now: int) -> None:
    async with database.read() as reader:
        [(deleted,)] = await reader.fetch("SELECT deleted FROM spaces WHERE id = $1", space)
    if deleted is None:
        raise RelayError("That space has not been deleted.", "Run `hmsync-relay space list`.")
    await delete(database, space, now)  # In case the deletion was interrupted.
    async with database.write() as transaction:
        await transaction.execute("DELETE FROM spaces WHERE id = $1", space)


async def _delete_some_places(database: Database, space: bytes) -> bool:
    async with database.write() as transaction:
        deleted = await transaction.fetch(
            """DELETE FROM places WHERE (space, log, position) IN (
                SELECT space, log, position FROM places WHERE space = $1 LIMIT $2
            ) RETURNING 1""",
            space,
            PLACES_AT_ONCE,
        )
    return bool(deleted)
