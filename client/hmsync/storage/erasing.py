"""Erasing that takes many transactions, so that other writers get their turn."""

import os
from collections.abc import Callable, Sequence
from typing import TypeVar

import apsw

from hmsync.storage import local_values, vacuum
from hmsync.storage.database import Database, yield_write_lock
from hmsync.storage.ledger import Ledger

T = TypeVar("T")

_ERASED_AT_ONCE = 200  # about a tenth of a second of the write lock
_DROPPED_SPACES = "dropped spaces"


class Eraser:
    def __init__(self, db: Database, ledger: Ledger) -> None:
        self._db, self._ledger = db, ledger
        self._jobs: list[int] = []  # the process of each running `in_steps`: a child inherits it

    def in_steps(self, items: Sequence[T], erase: Callable[[Sequence[T]], object]) -> None:
        """Call `erase` on a few items to a transaction. Then call `secure_vacuum`."""
        self._jobs.append(os.getpid())
        try:
            for start in range(0, len(items), _ERASED_AT_ONCE):
                if start:
                    yield_write_lock()
                with self._ledger.batch():
                    erase(items[start : start + _ERASED_AT_ONCE])
        finally:
            self._jobs.remove(os.getpid())

    def drop_space(self, space: int) -> None:
        """Begin taking a space off this device. The next vacuum finishes it."""
        with self._db.write() as connection:
            connection.execute(
                "UPDATE spaces SET read_only = 'This device has left it.' WHERE id = ?", (space,)
            )
            local_values.put(connection, _DROPPED_SPACES, _dropped_spaces(connection) | {space})
            vacuum.mark_due(connection)

    def vacuum_if_due(self) -> None:
        """Not while this process is erasing in steps: that job ends with one vacuum for all."""
        with self._db.read() as connection:
            is_due = vacuum.due(connection)
        if is_due and os.getpid() not in self._jobs:
            self.secure_vacuum()

    def secure_vacuum(self) -> None:
        """Remove dropped spaces, then every erased byte. Not inside a transaction."""
        with self._db.read() as connection:
            dropped = _dropped_spaces(connection)
        for space in sorted(dropped):
            self._remove_space(space)
        vacuum.run(self._db, self._ledger.indexes)

    def _remove_space(self, space: int) -> None:
        def erase(memories: Sequence[str]) -> None:
            for memory in memories:
                self._ledger.tombstone(space, memory)

        query = "SELECT memory FROM edits WHERE space = ? GROUP BY memory ORDER BY min(sequence)"
        with self._db.read() as connection:
            memories = [memory for (memory,) in connection.execute(query, (space,))]
        self.in_steps(memories, erase)
        with self._db.write() as connection:
            connection.execute(
                "DELETE FROM tombstones WHERE space = :space; DELETE FROM spaces WHERE id = :space;"
                "DELETE FROM authors WHERE space = :space",
                {"space": space},
            )
            local_values.put(connection, _DROPPED_SPACES, _dropped_spaces(connection) - {space})


def _dropped_spaces(connection: apsw.Connection) -> set[int]:
    return local_values.get(connection, _DROPPED_SPACES, set[int]) or set()
