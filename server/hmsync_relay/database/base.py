"""What the relay asks of a database.

Queries are written once, in the SQL that PostgreSQL and SQLite share, plus `$1` parameters,
`= ANY($1)` over a list of byte strings, `BYTEA`, `FOR UPDATE`, and a column's statistics and
storage, which SQLite has no use for.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from hmsync_protocol.messages import Changed

Row = Sequence[Any]
# The names and types of the values in some rows.
Columns = Mapping[str, str]


class Connection(Protocol):
    async def fetch(self, sql: str, *values: object) -> Sequence[Row]: ...

    async def execute(self, sql: str, *values: object) -> None: ...

    async def execute_many(self, sql: str, rows: Sequence[Row]) -> None: ...


class Transaction(Connection, Protocol):
    async def insert(self, table: str, columns: Columns, rows: Sequence[Row]) -> None:
        """Inserts many rows: on PostgreSQL, in one statement."""

    async def update(self, table: str, columns: Columns, rows: Sequence[Row]) -> None:
        """Updates many rows in one statement, by the column `id`, which comes first."""

    async def announce(self, changes: Sequence[Changed]) -> None:
        """Tell every node's watcher, on commit, how long these spaces' logs now are."""

    async def lock_schema(self) -> None:
        """Keep other nodes from migrating until this transaction ends."""


class Watcher(Protocol):
    def changed(self, changed: Changed) -> None: ...

    def missed(self) -> None:
        """Changes may have gone unannounced, so every listener must look for itself."""


class Database(Protocol):
    """Failures of the disk or the connection are raised as `DatabaseUnavailable`."""

    def read(self) -> AbstractAsyncContextManager[Connection]:
        """Each query sees what was durable when it started."""

    def snapshot(self) -> AbstractAsyncContextManager[Connection]:
        """All queries see the same moment, while writers carry on."""

    def write(self) -> AbstractAsyncContextManager[Transaction]:
        """All or nothing, and durable by the time the block is left."""

    async def watch(self, watcher: Watcher) -> None: ...

    async def wipe_deleted(self) -> None:
        """Remove what has been deleted from the files, as far as that can be done quickly."""

    async def reclaim(self) -> None:
        """Let deleted rows' room be written over. May take long, but holds nobody up."""

    async def compact(self) -> None:
        """Rewrite the files without what has been deleted. Writers wait meanwhile."""

    async def close(self) -> None: ...
