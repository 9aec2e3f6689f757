"""The sealed keys that wait for an invited device, until it joins or the invite expires."""

from hmsync_protocol.messages import InviteBlob
from hmsync_relay.database.base import Connection, Transaction


async def box(connection: Connection, space: bytes, key: bytes) -> bytes:
    rows = await connection.fetch(
        "SELECT box FROM invites WHERE space = $1 AND key = $2", space, key
    )
    return bytes(rows[0][0]) if rows else b""


async def sizes(connection: Connection, space: bytes) -> dict[bytes, int]:
    rows = await connection.fetch("SELECT key, length(box) FROM invites WHERE space = $1", space)
    return {row[0]: row[1] for row in rows}


async def put(transaction: Transaction, space: bytes, blob: InviteBlob, expires: int) -> None:
    await transaction.execute(
        """INSERT INTO invites VALUES ($1, $2, $3, $4)
        ON CONFLICT (space, key) DO UPDATE SET box = excluded.box""",
        *(space, blob.key, expires, blob.box),
    )


async def keep_only(transaction: Transaction, space: bytes, keys: set[bytes]) -> bool:
    """Returns whether any was deleted."""
    closed = (await sizes(transaction, space)).keys() - keys
    await transaction.execute_many(
        "DELETE FROM invites WHERE space = $1 AND key = $2", [(space, key) for key in closed]
    )
    return bool(closed)


async def delete_expired(transaction: Transaction, now: int) -> None:
    await transaction.execute("DELETE FROM invites WHERE expires <= $1", now)
