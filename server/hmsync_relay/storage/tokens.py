"""Sign-up tokens, which let their holder create spaces. Only their hashes are kept."""

import secrets

from msgspec import Struct

from hmsync_protocol import wire
from hmsync_relay.database.base import Connection, Transaction
from hmsync_relay.errors import RelayError

SPACES_DEFAULT = 100


class Token(Struct, frozen=True):
    name: str
    created: int
    spaces: int
    spaces_max: int
    revoked: int | None


# Stands for HMSYNC_RELAY_TOKEN, which is not stored, and so has a name that none can be given.
ENVIRONMENT = "(environment)"

_SELECT = """SELECT name, created,
    (SELECT count(*) FROM spaces WHERE token = name AND deleted IS NULL), spaces_max, revoked
    FROM tokens"""


def token_hash(token: str) -> bytes:
    return wire.digest("sign-up token", token.strip().encode())


async def find(connection: Connection, token: str) -> Token | None:
    rows = await connection.fetch(f"{_SELECT} WHERE hash = $1", token_hash(token))
    return Token(*rows[0]) if rows else None


async def lock(transaction: Transaction, name: str) -> None:
    await transaction.execute("SELECT 1 FROM tokens WHERE name = $1 FOR UPDATE", name)


async def may_create(connection: Connection, name: str) -> bool:
    if name == ENVIRONMENT:
        return True
    found = (Token(*row) for row in await connection.fetch(f"{_SELECT} WHERE name = $1", name))
    return any(token.revoked is None and token.spaces < token.spaces_max for token in found)


async def listed(connection: Connection) -> list[Token]:
    return [Token(*row) for row in await connection.fetch(f"{_SELECT} ORDER BY created, name")]


async def issue(transaction: Transaction, name: str, spaces_max: int, now: int) -> str:
    # The prefix keeps it from starting with a dash, and lets secret scanners know it.
    token = f"hmsr_{secrets.token_hex(16)}"
    if not await transaction.fetch(
        "INSERT INTO tokens VALUES ($1, $2, $3, $4, NULL) ON CONFLICT DO NOTHING RETURNING name",
        *(name, token_hash(token), now, spaces_max),
    ):
        raise RelayError(f"A token named {name!r} has been issued before.", "Choose another name.")
    return token


async def revoke(transaction: Transaction, name: str, now: int) -> None:
    if not await transaction.fetch(
        "UPDATE tokens SET revoked = COALESCE(revoked, $2) WHERE name = $1 RETURNING name",
        *(name, now),
    ):
        raise RelayError(f"No token is named {name!r}.", "Run `hmsync-relay token list`.")
