"""Chunks that were purged: dropped when named, and refused ever after."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from hmsync_protocol.entries import Erasure
from hmsync_protocol.limits import CHUNKS_MAX
from hmsync_protocol.wire import Item
from hmsync_relay.database.base import Connection, Transaction
from hmsync_relay.storage import places


async def find(connection: Connection, entries: Iterable[bytes]) -> dict[tuple[bytes, bytes], int]:
    """The erased chunks, one bit each, by space and entry."""
    rows = await connection.fetch(
        "SELECT space, entry, chunks FROM erasures WHERE entry = ANY($1)", list(entries)
    )
    return {(space, entry): int.from_bytes(chunks) for space, entry, chunks in rows}


def without(item: Item, erased: int) -> Item:
    kept = (b"" if erased >> index & 1 else chunk for index, chunk in enumerate(item.chunks))
    return replace(item, chunks=tuple(kept)) if erased else item


async def erase(transaction: Transaction, space: bytes, erasures: Iterable[Erasure]) -> int:
    """Returns the number of bytes freed."""
    named: dict[bytes, int] = defaultdict(int)
    for erasure in erasures:
        named[erasure.entry] |= sum(1 << index for index in set(erasure.chunks))
    before = await places.entries_of(transaction, space, await _remember(transaction, space, named))
    after = {id: without(item, named[id]) for id, item in before.items()}
    await places.replace(transaction, {id: after[id] for id in after if after[id] != before[id]})
    return sum(before[id].size - after[id].size for id in after)


async def _remember(transaction: Transaction, space: bytes, named: dict[bytes, int]) -> list[bytes]:
    """Returns the entries of which some chunk had not been named before."""
    found = await find(transaction, named)
    known = {entry: found.get((space, entry), 0) for entry in named}
    news = [entry for entry in named if named[entry] & ~known[entry]]
    await transaction.execute_many(
        """INSERT INTO erasures VALUES ($1, $2, $3)
        ON CONFLICT (entry, space) DO UPDATE SET chunks = excluded.chunks""",
        [(id, space, (named[id] | known[id]).to_bytes(CHUNKS_MAX // 8)) for id in news],
    )
    return news
