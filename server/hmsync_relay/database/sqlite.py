"""One SQLite file, for a relay of one process."""

import asyncio
import re
from collections.abc import AsyncIterator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import apsw

from hmsync_protocol.messages import Changed
from hmsync_relay.database.base import Columns, Row, Watcher
from hmsync_relay.errors import DatabaseUnavailable

BUSY_MILLISECONDS = 10_000
READER_CACHE_KB = 2 * 1024
# Ids are random, so inserts roam their index.
WRITER_CACHE_KB = 32 * 1024
# A backup in progress holds the log. Writers must not queue behind it, so the wait is short.
_EMPTY_LOG = f"""PRAGMA busy_timeout = 50; PRAGMA wal_checkpoint(TRUNCATE);
    PRAGMA busy_timeout = {BUSY_MILLISECONDS}"""
_FAULTS = (
    apsw.BusyError,
    apsw.CantOpenError,
    apsw.CorruptError,
    apsw.FullError,
    apsw.IOError,
    apsw.NotADBError,
    apsw.ReadOnlyError,
)


class SqliteDatabase:
    """Queries run on the caller's thread; only waits for a lock or the disk go to another.

    Without a path the database is in memory and no call ever suspends, so it needs no event loop.
    """

    def __init__(self, path: Path | None = None) -> None:
        self._path = path
        with self._faults():
            self._writer = _connect(path)
            self._reader = _connect(path) if path else self._writer
            # Every commit empties the reader's cache, so a large one would only cost memory.
            self._reader.pragma("cache_size", -READER_CACHE_KB)
            self._writer.pragma("cache_size", -WRITER_CACHE_KB)
        self._waiter = ThreadPoolExecutor(1, "sqlite") if path else None
        self._turn = asyncio.Lock()
        self._watchers: list[Watcher] = []

    @asynccontextmanager
    async def read(self) -> AsyncIterator["SqliteConnection"]:
        with self._faults():
            yield SqliteConnection(self._reader)

    @asynccontextmanager
    async def snapshot(self) -> AsyncIterator["SqliteConnection"]:
        with self._faults(), self._reader:
            yield SqliteConnection(self._reader)

    @asynccontextmanager
    async def write(self) -> AsyncIterator["SqliteConnection"]:
        transaction = SqliteConnection(self._writer)
        async with self._turn:
            with self._faults():
                try:
                    await self._begin()
                    yield transaction
                    await self._wait_for("COMMIT")
                except BaseException:
                    self._roll_back()
                    raise
        for watcher in self._watchers:
            for changed in transaction.announced:
                watcher.changed(changed)

    async def watch(self, watcher: Watcher) -> None:
        self._watchers.append(watcher)

    async def wipe_deleted(self) -> None:
        # secure_delete has zeroed the pages, but their old versions are still in the log.
        async with self._turn:
            with self._faults():
                await self._wait_for(_EMPTY_LOG)

    async def reclaim(self) -> None:
        """SQLite reuses free pages at once."""

    async def compact(self) -> None:
        async with self._turn:
            with self._faults():
                await self._wait_for(f"VACUUM; {_EMPTY_LOG}")

    async def close(self) -> None:
        if self._waiter:
            self._waiter.shutdown()
        self._reader.close()
        self._writer.close()

    async def _begin(self) -> None:
        """The lock is free unless an operator's command has it, so try without the thread first."""
        self._writer.set_busy_timeout(0)
        with suppress(apsw.BusyError):
            self._run("BEGIN IMMEDIATE")
        self._writer.set_busy_timeout(BUSY_MILLISECONDS)
        if not self._writer.in_transaction:
            await self._wait_for("BEGIN IMMEDIATE")

    async def _wait_for(self, sql: str) -> None:
        if self._waiter:
            await asyncio.wrap_future(self._waiter.submit(self._run, sql))
        else:
            self._run(sql)

    def _run(self, sql: str) -> None:
        self._writer.execute(sql).fetchall()

    def _roll_back(self) -> None:
        if self._waiter:
            # After a cancellation the thread may still be inside BEGIN or COMMIT.
            self._waiter.submit(int).result()
        if self._writer.in_transaction:
            self._run("ROLLBACK")

    @contextmanager
    def _faults(self) -> Iterator[None]:
        try:
            yield
        except _FAULTS as fault:
            raise DatabaseUnavailable(
                f"The database {self._path} cannot be used: {fault}.",
                "Check its disk space and permissions; if it is damaged, restore a backup.",
            ) from fault


class SqliteConnection:
    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self.announced: list[Changed] = []

    async def fetch(self, sql: str, *values: Any) -> Sequence[Row]:
        # carray takes its type from its first element, so it cannot be empty. No id is.
        bound = [apsw.carray((*v, b"")) if isinstance(v, list) else v for v in values]
        return self._connection.execute(_translated(sql), bound).fetchall()

    async def execute(self, sql: str, *values: Any) -> None:
        await self.fetch(sql, *values)

    async def execute_many(self, sql: str, rows: Sequence[Row]) -> None:
        if rows:
            self._connection.executemany(_translated(sql), rows)

    async def insert(self, table: str, columns: Columns, rows: Sequence[Row]) -> None:
        names, marks = ", ".join(columns), ", ".join("?" * len(columns))
        await self.execute_many(f"INSERT INTO {table} ({names}) VALUES ({marks})", rows)

    async def update(self, table: str, columns: Columns, rows: Sequence[Row]) -> None:
        changes = ", ".join(f"{name} = ${n}" for n, name in enumerate(columns, 1) if name != "id")
        await self.execute_many(f"UPDATE {table} SET {changes} WHERE id = $1", rows)

    async def announce(self, changes: Sequence[Changed]) -> None:
        self.announced.extend(changes)

    async def lock_schema(self) -> None:
        """A write transaction already excludes every other."""


def _connect(path: Path | None) -> apsw.Connection:
    connection = apsw.Connection(str(path or ":memory:"))
    connection.set_busy_timeout(BUSY_MILLISECONDS)
    connection.pragma("journal_mode", "wal")
    connection.pragma("synchronous", "full")
    connection.pragma("fullfsync", True)  # On macOS, fsync alone stops at the drive's cache.
    connection.pragma("secure_delete", True)
    connection.pragma("journal_size_limit", 64 * 2**20)
    return connection


@cache
def _translated(sql: str) -> str:
    if " SET STATISTICS " in sql:
        return ""
    sql = re.sub(r"= ANY\((\$\d+)\)", r"IN carray(\1)", sql)
    return sql.replace("$", "?").replace(" FOR UPDATE", "").replace("BYTEA", "BLOB")
