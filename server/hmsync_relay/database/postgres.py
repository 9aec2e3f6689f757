"""PostgreSQL, shared by any number of relay processes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Self

import asyncpg

from hmsync_relay.database.base import Row, Watcher
from hmsync_relay.errors import DatabaseUnavailable

CHANNEL = "hmsync_changes"
SCHEMA_LOCK = int.from_bytes(b"hmsync")
POOL_CONNECTIONS_MAX = 8
CONNECT_SECONDS = 5
QUERY_SECONDS = 60
PROBE_SECONDS = 10
RECONNECT_SECONDS = 0.5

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
                init=_require_durable_commits,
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

    async def scrub(self) -> None:
        """Dead rows are autovacuum's to reclaim: PostgreSQL has no way to overwrite them."""

    async def close(self) -> None:
        for task in self._listening:
            task.cancel()
        await asyncio.gather(*self._listening, return_exceptions=True)
        self._pool.terminate()

    async def _subscribe(self, watcher: Watcher) -> "asyncpg.Connection[asyncpg.Record]":
        def deliver(_connection: object, _pid: int, _channel: str, payload: object) -> None:
            watcher.changed(bytes.fromhex(str(payload)))

        connection = await asyncpg.connect(
            self._url, timeout=CONNECT_SECONDS, server_settings=_SETTINGS
        )
        await connection.add_listener(CHANNEL, deliver)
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

    async def announce(self, spaces: Sequence[bytes]) -> None:
        await self.execute(
            "SELECT pg_notify($1, encode(space, 'hex')) FROM unnest($2::bytea[]) AS space",
            CHANNEL,
            spaces,
        )

    async def lock_schema(self) -> None:
        await self.execute("SELECT pg_advisory_xact_lock($1)", SCHEMA_LOCK)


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


async def _require_durable_commits(connection: "asyncpg.Connection[asyncpg.Record]") -> None:
    # Every other value flushes to disk, and may be stricter than `on`, so it is left alone.
    if await connection.fetchval("SHOW synchronous_commit") == "off":
        await connection.execute("SET synchronous_commit = on")


async def _keep_session(_connection: object) -> None:
    """The pool's own reset would cost a round trip a request, and undo the setting above."""


@contextmanager
def _faults() -> Iterator[None]:
    try:
        yield
    except _FAULTS as fault:
        raise DatabaseUnavailable(
            f"PostgreSQL cannot be used: {str(fault) or 'it did not answer in time'}.",
            "Check that it is running and that --database-url is right.",
        ) from fault
