"""PostgreSQL, shared by any number of relay processes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Self

import asyncpg

from hmsync_protocol import wire
from hmsync_protocol.messages import Changed
from hmsync_relay.database.base import Columns, Row, Watcher
from hmsync_relay.errors import DatabaseUnavailable, RelayError

# A notice holds 8,000 characters, and a change takes at most 154.
CHANGES_PER_NOTICE = 50
SCHEMA_LOCK = int.from_bytes(b"hmsync")
POOL_CONNECTIONS_MAX = 8
CONNECT_SECONDS = 5
QUERY_SECONDS = 60
PROBE_SECONDS = 10
RECONNECT_SECONDS = 0.5
VACUUM_SECONDS_MAX = 24 * 3600

# Channels belong to the whole database, in which each schema may be another relay's.
_CHANNEL = "'hmsync_' || md5(current_schema())"
# The tables that hold what devices have encrypted.
_SEALED_TABLES = ["places", "invites"]
_SETTINGS = {
    "application_name": "hmsync-relay",
    # A node that freezes while it holds a space's lock must not stop the others for good.
    "idle_in_transaction_session_timeout": "60s",
}
_FAULTS = (
    OSError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.PostgresError,
)

log = logging.getLogger(__name__)


class PostgresDatabase:
    def __init__(self, url: str, pool: "asyncpg.Pool[asyncpg.Record]") -> None:
        self._url = url
        self._pool = pool
        self._listening: list[asyncio.Task[None]] = []

    @classmethod
    async def connect(cls, url: str) -> Self:
        with _faults():
            pool = await asyncpg.create_pool(
                url,
                min_size=1,
                max_size=POOL_CONNECTIONS_MAX,
                timeout=CONNECT_SECONDS,
                command_timeout=QUERY_SECONDS,
                server_settings=_SETTINGS,
                init=_prepare_session,
                reset=_keep_session,
            )
        return cls(url, pool)

    @asynccontextmanager
    async def read(self) -> AsyncIterator["_Connection"]:
        with _faults():
            async with self._pool.acquire(timeout=CONNECT_SECONDS) as connection:
                yield _Connection(connection)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator["_Connection"]:
        async with self.read() as reader, reader.raw.transaction(isolation="repeatable_read"):
            yield reader

    @asynccontextmanager
    async def write(self) -> AsyncIterator["_Connection"]:
        async with self.read() as writer, writer.raw.transaction(isolation="read_committed"):
            yield writer

    async def watch(self, watcher: Watcher) -> None:
        with _faults():
            connection = await self._subscribe(watcher)
        self._listening.append(asyncio.create_task(self._keep_listening(connection, watcher)))

    async def wipe_deleted(self) -> None:
        """PostgreSQL has no way to overwrite a dead row."""

    async def reclaim(self) -> None:
        # Autovacuum would wait until a fifth of the table was dead, which may be never.
        async with self.read() as reader:
            for (table,) in await reader.fetch(
                """SELECT name FROM unnest($1::text[]) AS name
                WHERE pg_stat_get_dead_tuples(name::regclass) > 0""",
                _SEALED_TABLES,
            ):
                vacuum = f"VACUUM (SKIP_LOCKED, TRUNCATE false) {table}"
                await reader.raw.execute(vacuum, timeout=VACUUM_SECONDS_MAX)

    async def compact(self) -> None:
        async with self.read() as reader:
            for table in _SEALED_TABLES:
                file = f"SELECT pg_relation_filenode('{table}')"
                before = await reader.fetch(file)
                await reader.raw.execute(f"VACUUM FULL {table}", timeout=VACUUM_SECONDS_MAX)
                # Without the right to do it, PostgreSQL only warns.
                if await reader.fetch(file) == before:
                    raise RelayError(
                        f"PostgreSQL did not rewrite the table {table}.",
                        "Connect as the role that owns the relay's tables.",
                    )

    async def close(self) -> None:
        for task in self._listening:
            task.cancel()
        await asyncio.gather(*self._listening, return_exceptions=True)
        self._pool.terminate()

    async def _subscribe(self, watcher: Watcher) -> "asyncpg.Connection[asyncpg.Record]":
        def deliver(_connection: object, _pid: int, _channel: str, payload: object) -> None:
            for changed in wire.decode(bytes.fromhex(str(payload)), list[Changed]):
                watcher.changed(changed)

        connection = await asyncpg.connect(
            self._url, timeout=CONNECT_SECONDS, server_settings=_SETTINGS
        )
        await connection.add_listener(await connection.fetchval(f"SELECT {_CHANNEL}"), deliver)
        return connection

    async def _keep_listening(
        self, connection: "asyncpg.Connection[asyncpg.Record]", watcher: Watcher
    ) -> None:
        while True:
            await _until_lost(connection)
            log.warning("database notices lost")
            while connection.is_closed():
                await asyncio.sleep(RECONNECT_SECONDS)
                with suppress(*_FAULTS):
                    connection = await self._subscribe(watcher)
            log.info("database notices resumed")
            watcher.missed()


class _Connection:
    def __init__(self, raw: "asyncpg.pool.PoolConnectionProxy[asyncpg.Record]") -> None:
        self.raw = raw

    async def fetch(self, sql: str, *values: object) -> Sequence[Any]:
        return await self.raw.fetch(sql, *values)

    async def execute(self, sql: str, *values: object) -> None:
        await self.raw.execute(sql, *values)

    async def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            await self.raw.executemany(sql, rows)

    async def insert(self, table: str, columns: Columns, rows: Sequence[Row]) -> None:
        sql = f"INSERT INTO {table} ({', '.join(columns)}) SELECT * FROM {_arrays(columns)}"
        if rows:
            await self.execute(sql, *zip(*rows, strict=True))

    async def update(self, table: str, columns: Columns, rows: Sequence[Row]) -> None:
        changes = ", ".join(f"{name} = new.{name}" for name in columns if name != "id")
        sql = f"UPDATE {table} SET {changes} FROM {_arrays(columns)} WHERE {table}.id = new.id"
        if rows:
            await self.execute(sql, *zip(*rows, strict=True))

    async def announce(self, changes: Sequence[Changed]) -> None:
        starts = range(0, len(changes), CHANGES_PER_NOTICE)
        await self.execute_many(
            f"SELECT pg_notify({_CHANNEL}, $1)",
            [(wire.encode(changes[at : at + CHANGES_PER_NOTICE]).hex(),) for at in starts],
        )

    async def lock_schema(self) -> None:
        await self.execute("SELECT pg_advisory_xact_lock($1)", SCHEMA_LOCK)


def _arrays(columns: Columns) -> str:
    """The table `new`, from one parameter for each column."""
    arrays = ", ".join(f"${n}::{kind}[]" for n, kind in enumerate(columns.values(), 1))
    return f"unnest({arrays}) AS new ({', '.join(columns)})"


async def _until_lost(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    """Return when the connection closes, or stops answering as it does after a failover."""
    closed = asyncio.Event()
    connection.add_termination_listener(lambda _: closed.set())
    try:
        with suppress(*_FAULTS):
            while not connection.is_closed():
                with suppress(TimeoutError):
                    await asyncio.wait_for(closed.wait(), PROBE_SECONDS)
                await connection.execute("SELECT 1", timeout=CONNECT_SECONDS)
    finally:
        connection.terminate()


async def _prepare_session(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    # A plan made while a table was small is kept as it grows, so it must use the indexes. The
    # penalty that this puts on the one-row table would set the compiler off.
    await connection.execute("SET enable_seqscan = off; SET jit = off")
    # Every other value flushes to disk, and may be stricter than `on`, so it is left alone.
    if await connection.fetchval("SHOW synchronous_commit") == "off":
        await connection.execute("SET synchronous_commit = on")


async def _keep_session(_connection: object) -> None:
    """The pool's own reset would cost a round trip a request, and undo the settings above."""


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except _FAULTS as fault:
        raise DatabaseUnavailable(
            f"PostgreSQL cannot be used: {str(fault) or 'it did not answer in time'}.",
            "Check that it is running and that --database-url is right.",
        ) from fault
