"""The two append-only logs of each space, and the items at their places."""

from collections.abc import Iterable, Sequence
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import astuple

from hmsync_protocol import wire
from hmsync_protocol.limits import PAGE_ITEMS_MAX
from hmsync_protocol.messages import Cursor, Logged, Page
from hmsync_protocol.wire import Invalid, Item
from hmsync_relay.database.base import Connection, Transaction

# Stands in for bytes that the disk has damaged. Devices reject it and send an honest copy.
UNREADABLE = Item(b"", b"")
# What a place costs beside its item: its row and indexes here, or its id in a reply.
PLACE_BYTES = 200

_COLUMNS = {
    "space": "BYTEA",
    "log": "SMALLINT",
    "position": "BIGINT",
    "hash": "BYTEA",
    "id": "BYTEA",
    "size": "INTEGER",
    "item": "BYTEA",
}


class Log(IntEnum):
    RECORDS = 0
    ENTRIES = 1


class Place(Struct, frozen=True):
    space: bytes
    log: Log
    cursor: Cursor
    id: bytes
    item: Item
    repair: bool


async def held(connection: Connection, ids: Iterable[bytes]) -> dict[bytes, Item]:
    """Ids hash their space, so those of checked items cannot collide across spaces."""
    rows = await connection.fetch(
        "SELECT id, item FROM places WHERE id = ANY($1) AND item IS NOT NULL", list(ids)
    )
    return {id: _item(stored) for id, stored in rows}


async def entries_of(
    connection: Connection, space: bytes, ids: Iterable[bytes]
) -> dict[bytes, Item]:
    """For ids that a client has merely named, which may be of any space or log."""
    rows = await connection.fetch(
        "SELECT id, space, log, item FROM places WHERE id = ANY($1) AND item IS NOT NULL", list(ids)
    )
    return {id: _item(item) for id, *where, item in rows if where == [space, Log.ENTRIES]}


async def sizes(connection: Connection, ids: Iterable[bytes]) -> dict[bytes, int]:
    rows = await connection.fetch("SELECT id, size FROM places WHERE id = ANY($1)", list(ids))
    return {row[0]: row[1] for row in rows}


async def append(transaction: Transaction, places: Sequence[Place]) -> None:
    rows = [
        (
            p.space,
            p.log,
            *astuple(p.cursor),
            p.id,
            p.item.size,
            None if p.repair else wire.encode(p.item),
        )
        for p in places
    ]
    await transaction.insert("places", _COLUMNS, rows)
    await replace(transaction, {place.id: place.item for place in places if place.repair})


async def replace(transaction: Transaction, items: dict[bytes, Item]) -> None:
    await transaction.execute_many(
        """UPDATE places SET size = $2, item = CASE WHEN item IS NULL THEN item ELSE $3 END
        WHERE id = $1""",
        [(id, item.size, wire.encode(item)) for id, item in items.items()],
    )


async def truncate(transaction: Transaction, space: bytes, log: Log, length: int) -> Cursor:
    """Returns the log's new end."""
    where = "FROM places WHERE space = $1 AND log = $2 AND position"
    await transaction.execute(f"DELETE {where} > $3", space, log, length)
    rows = await transaction.fetch(f"SELECT position, hash {where} = $3", space, log, length)
    return Cursor(*rows[0]) if rows else Cursor()


async def cost(connection: Connection, space: bytes) -> int:
    """What the space's logs count against its quota."""
    [(count, size)] = await connection.fetch(
        """SELECT count(*), COALESCE(sum(size) FILTER (WHERE item IS NOT NULL), 0)
        FROM places WHERE space = $1""",
        space,
    )
    return int(count * PLACE_BYTES + size)


async def position_of(connection: Connection, id: bytes) -> int:
    rows = await connection.fetch("SELECT position FROM places WHERE id = $1", id)
    return min((int(position) for (position,) in rows), default=0)


async def page(
    connection: Connection, space: bytes, log: Log, cursor: Cursor, length: int, budget: int
) -> Page:
    """The items after `cursor` and up to `length`, stopping once `budget` bytes are spent."""
    reset = not await _is_in_log(connection, space, log, cursor)
    start = 0 if reset else cursor.position
    ahead = await connection.fetch(
        """SELECT size FROM places WHERE space = $1 AND log = $2
        AND position > $3 AND position <= $4 ORDER BY position""",
        *(space, log, start, min(length, start + PAGE_ITEMS_MAX)),
    )
    end = start
    for (size,) in ahead:
        if budget <= 0:
            break
        budget -= size + PLACE_BYTES
        end += 1
    rows = await connection.fetch(
        """SELECT id, hash, COALESCE(item, (
            SELECT item FROM places AS first WHERE first.id = places.id AND item IS NOT NULL
        )) FROM places WHERE space = $1 AND log = $2
        AND position > $3 AND position <= $4 ORDER BY position""",
        *(space, log, start, end),
    )
    items = tuple(Logged(id, _item(item)) for id, _, item in rows)
    return Page(items, max(length, start), reset, rows[-1][1] if rows else b"")


async def _is_in_log(connection: Connection, space: bytes, log: Log, cursor: Cursor) -> bool:
    return cursor == Cursor() or bool(
        await connection.fetch(
            "SELECT 1 FROM places WHERE space = $1 AND log = $2 AND position = $3 AND hash = $4",
            *(space, log, cursor.position, cursor.hash),
        )
    )


def _item(stored: bytes | None) -> Item:
    try:
        return wire.decode(stored or b"", Item)
    except Invalid:
        return UNREADABLE
