"""Entries that name chunks to erase, and how far the relay has got with each."""

from collections.abc import Sequence

from msgspec import Struct

from hmsync_protocol import wire
from hmsync_protocol.entries import Erasure
from hmsync_relay.database.base import Connection, Transaction


class Purge(Struct, frozen=True):
    space: bytes
    entry: bytes
    erases: tuple[Erasure, ...]
    done: int = 0


async def add(transaction: Transaction, purges: Sequence[Purge]) -> None:
    """One that is uploaded again is not started again."""
    await transaction.execute_many(
        "INSERT INTO purges VALUES ($1, $2, 0, $3) ON CONFLICT DO NOTHING",
        [(purge.space, purge.entry, wire.encode(purge.erases)) for purge in purges],
    )


async def unfinished(connection: Connection, space: bytes) -> Purge | None:
    for entry, erases, done in await connection.fetch(
        "SELECT entry, erases, done FROM purges WHERE space = $1 AND erases IS NOT NULL LIMIT 1",
        space,
    ):
        return Purge(space, entry, wire.decode(erases, tuple[Erasure, ...]), done)
    return None


async def unfinished_spaces(connection: Connection) -> list[bytes]:
    rows = await connection.fetch("SELECT DISTINCT space FROM purges WHERE erases IS NOT NULL")
    return [space for (space,) in rows]


async def advance(transaction: Transaction, purge: Purge, count: int) -> None:
    done = purge.done + count
    finish = ", erases = NULL" if done == len(purge.erases) else ""
    await transaction.execute(
        f"UPDATE purges SET done = $3{finish} WHERE space = $1 AND entry = $2",
        *(purge.space, purge.entry, done),
    )
