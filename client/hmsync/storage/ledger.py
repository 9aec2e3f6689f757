"""The one way that edits enter and leave the database. The view follows in the same transaction."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import apsw
from msgspec.structs import replace

from hmsync.model.edits import Edit, edit_id, encode_edit
from hmsync.model.state import State
from hmsync.storage import edit_rows, restrictions, snapshots, vacuum, view
from hmsync.storage.database import BUSY_SECONDS_MAX, Database
from hmsync.storage.edit_rows import Received
from hmsync.storage.fold import Signed, fold
from hmsync.storage.snapshots import Snapshot
from hmsync.storage.spaces import Space
from hmsync.storage.view import Change, Index

_CHANGES_INDEXED_AT_ONCE = 500


class Ledger:
    def __init__(self, db: Database) -> None:
        self._db = db
        self.indexes: list[Index] = []
        self._write_listeners: list[Callable[[], None]] = []
        self._purge_listeners: list[Callable[[int], None]] = []
        self._change_listeners: list[Callable[[], None]] = []
        self._unindexed: list[Change] | None = None  # only the one writing thread touches it

    def add_index(self, index: Index) -> None:
        self.indexes.append(index)

    def on_local_write(self, listener: Callable[[], None]) -> None:
        """Call `listener` after each commit that leaves something to send. It must be quick."""
        self._write_listeners.append(listener)

    def on_purge(self, listener: Callable[[int], None]) -> None:
        """Call `listener` with the space, inside the transaction of each purge made here."""
        self._purge_listeners.append(listener)

    def on_change(self, listener: Callable[[], None]) -> None:
        """Call `listener` after each commit, in this process, that changes the view."""
        self._change_listeners.append(listener)

    @contextmanager
    def batch(self, timeout: float = BUSY_SECONDS_MAX) -> Iterator[apsw.Connection]:
        """A write transaction in which the indexes hear of changes in bulk, by its end."""
        with self._db.write(timeout) as connection:
            outer = self._unindexed
            self.flush(connection)
            self._unindexed = []
            try:
                yield connection
                self.flush(connection)
            finally:
                self._unindexed = None if outer is None else []

    def edits(self, space: int, memory: str) -> list[Signed]:
        with self._db.read() as connection:
            return edit_rows.of(connection, space, memory)

    def state(self, space: int, memory: str) -> State | None:
        with self._db.read() as connection:
            return snapshots.state(connection, space, memory)

    def snapshot(self, space: int, memory: str) -> Snapshot:
        with self._db.read() as connection:
            return snapshots.load(connection, space, memory).snapshot

    def is_purged(self, space: int, memory: str) -> bool:
        with self._db.read() as connection:
            return edit_rows.is_purged(connection, space, memory)

    def write(
        self, connection: apsw.Connection, space: Space, edit: Edit, *, first: bool = False
    ) -> Change | None:
        """Inside a `batch`: add a local edit, which supersedes all that it has seen.

        A caller who knows that the memory has no edits yet saves a query by saying `first`.
        """
        restrictions.check(connection, space, edit)
        self._announce(self._write_listeners)
        if first:
            return self._materialise(
                connection, space.id, None, fold([_insert_own(connection, space, edit)])
            )
        before, is_worth_storing = snapshots.load(connection, space.id, edit.memory)
        edit = replace(edit, supersedes=before.superseded_by(edit))
        after = snapshots.advance(before, [_insert_own(connection, space, edit)])
        if after is None:
            after, is_worth_storing = snapshots.load(connection, space.id, edit.memory)
        if is_worth_storing:
            snapshots.store(connection, space.id, edit.memory, after)
        return self._materialise(connection, space.id, before.state, after.state)

    def receive(self, space: int, received: Iterable[Received]) -> int:
        """Add other devices' edits, but none to a purged memory. Returns how many were new."""
        by_memory: dict[str, list[Received]] = {}
        for item in received:
            by_memory.setdefault(item.edit.memory, []).append(item)
        with self.batch() as connection:
            known = edit_rows.known(connection, space, by_memory)
            return sum(
                self._receive(connection, space, memory, items, fresh=memory not in known)
                for memory, items in by_memory.items()
                if memory not in known or not edit_rows.is_purged(connection, space, memory)
            )

    def adopt(
        self,
        connection: apsw.Connection,
        space: Space,
        edits: Iterable[tuple[Edit, bytes]],
        *,
        check: bool = True,
    ) -> int:
        """Inside a `batch`: take one memory's finished edits, unchanged, as this device's own.

        Returns how many were new. `check` is False for edits that this device had accepted before.
        """
        items = [Received(edit, body, space.me) for edit, body in edits]
        for item in items if check else ():
            restrictions.check(connection, space, item.edit)
        self._announce(self._write_listeners)
        return self._receive(connection, space.id, items[0].edit.memory, items, waiting=True)

    def replace(self, space: int, memory: str, valid: Iterable[Received]) -> None:
        """Make these, and what is still waiting, the edits of a memory that is not purged."""
        with self.batch() as connection:
            before = snapshots.state(connection, space, memory)
            connection.execute(
                "DELETE FROM edits WHERE memory = :memory AND space = :space AND NOT waiting;"
                "DELETE FROM tombstones WHERE memory = :memory AND space = :space AND NOT waiting",
                {"memory": memory, "space": space},
            )
            if not edit_rows.is_purged(connection, space, memory):
                edits = {signed.id: signed for signed in edit_rows.of(connection, space, memory)}
                edit_rows.merge(connection, space, edits, valid, waiting=False)
                self._materialise(connection, space, before, fold(edits.values()))

    def with_derived(self, space: int, memories: Iterable[str]) -> list[str]:
        """`memories`, then all that was derived from them, however indirectly."""
        found = dict.fromkeys(memories)
        pending = list(found)
        with self._db.read() as connection:
            for source in pending:
                for (derived,) in connection.execute(
                    "SELECT id FROM members CROSS JOIN memories USING (row)"
                    " WHERE name = 'derived_from' AND value = ? AND space = ?",
                    (source, space),
                ):
                    if derived not in found and source in self.snapshot(space, derived).sources:
                        found[derived] = None
                        pending.append(derived)
        return list(found)

    def purge(self, space: Space, memories: Iterable[str]) -> list[str]:
        """Erase memories, and what derives from them, everywhere. A vacuum is then due."""
        restrictions.check_purge(space)
        with self._any_batch() as connection:
            erased = self.with_derived(space.id, memories)
            for memory in erased:
                self.tombstone(space.id, memory, waiting=True)
            self.flush(connection)
            self._announce(self._write_listeners)
            for listener in self._purge_listeners:
                listener(space.id)
            return erased

    def tombstone(self, space: int, memory: str, *, waiting: bool = False) -> None:
        """Replace one memory with a tombstone. A secure vacuum is then due."""
        with self._any_batch() as connection:
            before = snapshots.state(connection, space, memory)
            connection.execute("DELETE FROM edits WHERE memory = ? AND space = ?", (memory, space))
            if connection.changes():
                vacuum.mark_due(connection)
            connection.execute(
                "INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", (space, memory, waiting)
            )
            self._materialise(connection, space, before, None)

    def rebuild_view(self) -> None:
        with self.batch() as connection:
            view.clear(connection)
            connection.execute("DELETE FROM snapshots")
            for index in self.indexes:
                index.clear(connection)
            for memory, space in list(
                connection.execute("SELECT DISTINCT memory, space FROM edits")
            ):
                self._materialise(
                    connection, space, None, fold(edit_rows.of(connection, space, memory))
                )
            connection.execute("DELETE FROM memories WHERE row NOT IN (SELECT row FROM contents)")

    def _any_batch(self) -> AbstractContextManager[apsw.Connection]:
        """This thread's batch as it is, or else a new one. For steps that are repeated in bulk.

        Ending a savepoint takes time in proportion to all that enclosing ones have changed.
        """
        connection = self._db.writing()
        return (
            nullcontext(connection) if connection and self._unindexed is not None else self.batch()
        )

    def _receive(
        self,
        connection: apsw.Connection,
        space: int,
        memory: str,
        items: list[Received],
        *,
        waiting: bool = False,
        fresh: bool = False,
    ) -> int:
        if fresh:
            edits: dict[bytes, Signed] = {}
            edit_rows.merge(connection, space, edits, items, waiting=waiting)
            self._materialise(connection, space, None, fold(edits.values()))
            return len(edits)
        before, is_worth_storing = snapshots.load(connection, space, memory)
        new = [Signed(edit_id(body), edit, author) for edit, body, author in items]
        if after := snapshots.advance(before, new):
            count = edit_rows.merge(connection, space, {}, items, waiting=waiting)
        else:
            edits = {signed.id: signed for signed in edit_rows.of(connection, space, memory)}
            count = edit_rows.merge(connection, space, edits, items, waiting=waiting)
            after, is_worth_storing = snapshots.of_edits(list(edits.values()))
        if is_worth_storing:
            snapshots.store(connection, space, memory, after)
        self._materialise(connection, space, before.state, after.state)
        return count

    def _materialise(
        self, connection: apsw.Connection, space: int, before: State | None, after: State | None
    ) -> Change | None:
        assert self._unindexed is not None, "not inside a batch"
        if before == after:
            return None
        change = view.materialise(connection, space, before, after)
        self._unindexed.append(change)
        if len(self._unindexed) >= _CHANGES_INDEXED_AT_ONCE:
            self.flush(connection)
        return change

    def flush(self, connection: apsw.Connection) -> None:
        """Inside a `batch`: bring the indexes up to date now."""
        if changes := self._unindexed:
            self._unindexed = []
            for index in self.indexes:
                index.update(connection, changes)
            self._announce(self._change_listeners)

    def _announce(self, listeners: list[Callable[[], None]]) -> None:
        for listener in listeners:
            self._db.after_commit(listener)


def _insert_own(connection: apsw.Connection, space: Space, edit: Edit) -> Signed:
    body = encode_edit(edit)
    signed = Signed(edit_id(body), edit, space.me)
    edit_rows.insert(connection, space.id, signed, body, waiting=True)
    return signed
