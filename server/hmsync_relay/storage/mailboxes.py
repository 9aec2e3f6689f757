"""The mailboxes of devices that are pairing. Each change is one statement, so nodes cannot race."""

from hmsync_protocol import pairing
from hmsync_protocol.pairing import Mailbox
from hmsync_relay.database.base import Connection, Transaction


async def find(connection: Connection, number: int, caller: bytes, now: int) -> Mailbox:
    rows = await connection.fetch(
        """SELECT state, turn, message FROM mailboxes
        WHERE number = $1 AND (opener = $2 OR claimant = $2) AND expires > $3""",
        *(number, caller, now),
    )
    return Mailbox(number, *rows[0]) if rows else Mailbox(number, "gone")


async def count(connection: Connection, space: bytes) -> tuple[int, int]:
    """Of the whole relay, and of one space."""
    [(total, of_space)] = await connection.fetch(
        "SELECT count(*), count(*) FILTER (WHERE space = $1) FROM mailboxes", space
    )
    return total, of_space


async def add(
    transaction: Transaction, number: int, caller: bytes, step: pairing.Open, now: int
) -> bool:
    """False if the number is in use."""
    added = await transaction.fetch(
        """INSERT INTO mailboxes VALUES ($1, $2, $3, NULL, $4, 'open', $5, $6)
        ON CONFLICT DO NOTHING RETURNING 1""",
        *(number, step.space, caller, now + pairing.LIFE_SECONDS, pairing.OFFER, step.message),
    )
    return bool(added)


async def claim(transaction: Transaction, number: int, caller: bytes, now: int) -> None:
    await transaction.execute(
        """UPDATE mailboxes
        SET claimant = $2, expires = CASE WHEN expires > $4 THEN expires ELSE $4 END
        WHERE number = $1 AND claimant IS NULL AND state = 'open' AND expires > $3""",
        *(number, caller, now, now + pairing.CLAIMED_SECONDS),
    )


async def send(transaction: Transaction, caller: bytes, step: pairing.Send) -> None:
    """Does nothing out of turn, so a request that is repeated is harmless."""
    sender = "opener" if step.turn % 2 else "claimant"
    await transaction.execute(
        f"""UPDATE mailboxes SET turn = turn + 1, message = $4
        WHERE number = $1 AND {sender} = $2 AND turn = $3 AND state = 'open'""",
        *(step.number, caller, step.turn - 1, step.message),
    )


async def end(transaction: Transaction, caller: bytes, step: pairing.End) -> None:
    """The row stays until it expires, to tell the other side why."""
    await transaction.execute(
        """UPDATE mailboxes SET state = $3, message = $4
        WHERE number = $1 AND (opener = $2 OR claimant = $2) AND state = 'open'""",
        *(step.number, caller, step.why, b""),
    )


async def delete_expired(transaction: Transaction, now: int) -> None:
    await transaction.execute("DELETE FROM mailboxes WHERE expires <= $1", now)
