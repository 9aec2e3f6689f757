"""Migrations. Append new ones; never change one that has been released."""

from collections.abc import Callable

from hmsync_relay.database.base import Database, Transaction
from hmsync_relay.errors import RelayError

M001_INITIAL = (
    # One row.
    """CREATE TABLE relay (
        secret BYTEA NOT NULL,
        quota BIGINT NOT NULL DEFAULT 10000000000,
        notice TEXT NOT NULL DEFAULT '',
        notice_expires BIGINT NOT NULL DEFAULT 0
    )""",
    """CREATE TABLE tokens (
        name TEXT PRIMARY KEY,
        hash BYTEA NOT NULL UNIQUE,
        created BIGINT NOT NULL,
        spaces_max BIGINT NOT NULL,
        revoked BIGINT
    )""",
    """CREATE TABLE spaces (
        id BYTEA PRIMARY KEY,
        token TEXT NOT NULL,
        created BIGINT NOT NULL,
        written BIGINT NOT NULL,
        deleted BIGINT,
        quota BIGINT,
        used BIGINT NOT NULL DEFAULT 0,
        records BIGINT NOT NULL DEFAULT 0,
        records_hash BYTEA,
        entries BIGINT NOT NULL DEFAULT 0,
        entries_hash BYTEA
    )""",
    "CREATE INDEX spaces_by_token ON spaces (token)",
    # An id takes a further place when its item is repaired. Only its first place has `item`.
    """CREATE TABLE places (
        space BYTEA NOT NULL,
        log SMALLINT NOT NULL,
        position BIGINT NOT NULL,
        id BYTEA NOT NULL,
        hash BYTEA NOT NULL,
        size INTEGER NOT NULL,
        item BYTEA,
        PRIMARY KEY (space, log, position)
    )""",
    "CREATE INDEX places_by_id ON places (id)",
    # The planner's samples of a column would outlive a purge. Ciphertext does not compress.
    "ALTER TABLE places ALTER item SET STATISTICS 0, ALTER item SET STORAGE EXTERNAL",
    # `chunks` has one bit for each chunk of the entry, which need not have arrived yet.
    """CREATE TABLE erasures (
        entry BYTEA NOT NULL,
        space BYTEA NOT NULL,
        chunks BYTEA NOT NULL,
        PRIMARY KEY (entry, space)
    )""",
    "CREATE INDEX erasures_by_space ON erasures (space)",
    # `erases` is the entry's list, until all of it is `done` and in `erasures`.
    """CREATE TABLE purges (
        space BYTEA NOT NULL,
        entry BYTEA NOT NULL,
        done INTEGER NOT NULL,
        erases BYTEA,
        PRIMARY KEY (space, entry)
    )""",
    "CREATE INDEX purges_unfinished ON purges (space) WHERE erases IS NOT NULL",
    """CREATE TABLE members (
        space BYTEA NOT NULL,
        key BYTEA NOT NULL,
        PRIMARY KEY (space, key)
    )""",
    "CREATE INDEX members_by_key ON members (key)",
    """CREATE TABLE invites (
        space BYTEA NOT NULL,
        key BYTEA NOT NULL,
        expires BIGINT NOT NULL,
        box BYTEA NOT NULL,
        PRIMARY KEY (space, key)
    )""",
    "ALTER TABLE invites ALTER box SET STATISTICS 0, ALTER box SET STORAGE EXTERNAL",
)
M002_MAILBOXES = (
    # They last minutes, so backups leave them out.
    """CREATE TABLE mailboxes (
        number BIGINT PRIMARY KEY,
        space BYTEA NOT NULL,
        opener BYTEA NOT NULL,
        claimant BYTEA,
        expires BIGINT NOT NULL,
        state TEXT NOT NULL,
        turn INTEGER NOT NULL,
        message BYTEA NOT NULL
    )""",
    "ALTER TABLE mailboxes ALTER message SET STATISTICS 0, ALTER message SET STORAGE EXTERNAL",
)
MIGRATIONS = [M001_INITIAL, M002_MAILBOXES]
# The operator's commands do without these, so they can back a relay up before it is upgraded.
_FOR_SERVING_ONLY = [M002_MAILBOXES]


async def migrate(database: Database, random_bytes: Callable[[int], bytes]) -> None:
    """Bring the schema up to date in one transaction, while any other node waits."""
    async with database.write() as transaction:
        await transaction.lock_schema()
        applied = await _applied(transaction)
        for number, statements in enumerate(MIGRATIONS[applied:], applied + 1):
            for statement in statements:
                await transaction.execute(statement)
            await transaction.execute("INSERT INTO migrations VALUES ($1)", number)
        if not applied:
            await transaction.execute("INSERT INTO relay (secret) VALUES ($1)", random_bytes(32))


async def require_current(database: Database) -> None:
    async with database.write() as transaction:
        pending = MIGRATIONS[await _applied(transaction) :]
        if any(migration not in _FOR_SERVING_ONLY for migration in pending):
            raise RelayError(
                "The database is empty, or is an older relay's.",
                "Check that it is the right one, then run `hmsync-relay migrate`.",
            )


async def _applied(transaction: Transaction) -> int:
    await transaction.execute("CREATE TABLE IF NOT EXISTS migrations (number INTEGER PRIMARY KEY)")
    applied = len(await transaction.fetch("SELECT number FROM migrations"))
    if applied > len(MIGRATIONS):
        raise RelayError(
            f"The database has schema {applied}, and this relay knows only {len(MIGRATIONS)}.",
            "Upgrade hmsync, or restore a backup made before the upgrade.",
        )
    return applied
