"""The one way that edits enter and leave the database. The view follows in the same transaction."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import apsw
from msgspec.structs import replace

from hmsync.model.edits import Edit, decode_edit, edit_id, encode_edit
from hmsync.model.errors import NotAllowed
from hmsync.model.state import State
from hmsync.storage import view
from hmsync.storage.database import Database
from hmsync.storage.fold import Signed, fold, superseded_by
from hmsync.storage.spaces import Space
from hmsync.storage.view import Change, Index

_CHANGES_INDEXED_AT_ONCE = 500


class Received(NamedTuple):
    """An edit from `changesets.unpack`, with the person who signed its entry."""

    edit: Edit
    body: bytes
    author: str


class Waiting(NamedTuple):
    """A local edit that no entry carries yet. `changesets.pack(body)` is its change set."""

    sequence: int
    memory: str
    body: bytes


class Ledger:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._indexes: list[Index] = []
        self._write_listeners: list[Callable[[], None]] = []
        self._change_listeners: list[Callable[[], None]] = []
        self._unindexed: list[Change] | None = None  # only the one writing thread touches it

    def add_index(self, index: Index) -> None:
        self._indexes.append(index)

    def on_local_write(self, listener: Callable[[], None]) -> None:
        """Call `listener` after each commit that leaves something to send. It must be quick."""
        self._write_listeners.append(listener)

    def on_change(self, listener: Callable[[], None]) -> None:
        """Call `listener` after each commit, in this process, that changes the view."""
        self._change_listeners.append(listener)

    @contextmanager
    def batch(self) -> Iterator[apsw.Connection]:
        """A write transaction in which the indexes hear of changes in bulk, by its end."""
        with self._db.write() as connection:
            outer = self._unindexed
            self._flush(connection)
            self._unindexed = []
            try:
                yield connection
                self._flush(connection)
            finally:
                self._unindexed = None if outer is None else []

    def edits(self, space: int, memory: str) -> list[Signed]:
        with self._db.read() as connection:
            return _edits(connection, space, memory)

    def state(self, space: int, memory: str) -> State | None:
        return fold(self.edits(space, memory))

    def is_purged(self, space: int, memory: str) -> bool:
        with self._db.read() as connection:
            return _is_purged(connection, space, memory)

    def write(self, connection: apsw.Connection, space: Space, edit: Edit) -> Change | None:
        """Inside a `batch`: add a local edit, which supersedes all that it has seen."""
        _check_writable(space)
        earlier = _edits(connection, space.id, edit.memory)
        if earlier:
            edit = replace(edit, supersedes=superseded_by(edit, earlier))
        body = encode_edit(edit)
        signed = Signed(edit_id(body), edit, space.me)
        _insert(connection, space.id, signed, body, waiting=True)
        self._announce(self._write_listeners)
        return self._show(connection, space.id, fold(earlier), fold([*earlier, signed]))

    def receive(self, space: int, received: Iterable[Received]) -> int:
        """Add other devices' edits, but none to a purged memory. Returns how many were new."""
        by_memory: dict[str, list[Received]] = {}
        for item in received:
            by_memory.setdefault(item.edit.memory, []).append(item)
        with self.batch() as connection:
            return sum(
                self._receive(connection, space, memory, items)
                for memory, items in by_memory.items()
                if not _is_purged(connection, space, memory)
            )

    def retract(self, space: int, memory: str, edit_ids: Collection[bytes]) -> None:
        """Take out edits that are no longer valid."""
        with self.batch() as connection:
            edits = _edits(connection, space, memory)
            connection.executemany(
                "DELETE FROM edits WHERE memory = ? AND space = ? AND id = ?",
                [(memory, space, id) for id in edit_ids],
            )
            kept = [signed for signed in edits if signed.id not in edit_ids]
            self._show(connection, space, fold(edits), fold(kept))

    def waiting(self, space: int, limit: int) -> list[Waiting]:
        with self._db.read() as connection:
            rows = connection.execute(
                "SELECT sequence, memory, body FROM edits WHERE waiting AND space = ?"
                " ORDER BY sequence LIMIT ?",
                (space, limit),
            )
            return [Waiting(*row) for row in rows]

    def mark_sealed(self, sequences: Iterable[int]) -> None:
        with self._db.write() as connection:
            connection.executemany(
                "UPDATE edits SET waiting = 0 WHERE sequence = ?", [(n,) for n in sequences]
            )

    def write_as(self, space: int, person: str) -> None:
        """Make `person` the author of what this device wrote before connecting, and from now on."""
        with self._db.write() as connection:
            for table in ("edits", "memories"):
                connection.execute(
                    f"UPDATE {table} SET author = ? WHERE space = ? AND author = ''",
                    (person, space),
                )
            connection.execute("UPDATE spaces SET me = ? WHERE id = ?", (person, space))

    def with_derived(self, space: int, memories: Iterable[str]) -> list[str]:
        """`memories`, then all that was derived from them, however indirectly."""
        found = dict.fromkeys(memories)
        pending = list(found)
        with self._db.read() as connection:
            while pending:
                for (derived,) in connection.execute(
                    "SELECT id FROM members CROSS JOIN memories USING (row)"
                    " WHERE name = 'derived_from' AND value = ? AND space = ?",
                    (pending.pop(), space),
                ):
                    if derived not in found:
                        found[derived] = None
                        pending.append(derived)
        return list(found)

    def purge(self, space: Space, memories: Iterable[str]) -> list[str]:
        """Erase memories on this device's say, for others to follow. Then call `scrub`."""
        _check_writable(space)
        with self.batch():
            self._announce(self._write_listeners)
            return self.erase(space.id, memories, waiting=True)

    def erase(self, space: int, memories: Iterable[str], *, waiting: bool = False) -> list[str]:
        """Replace memories, and what derives from them, with tombstones. Then call `scrub`."""
        with self.batch() as connection:
            erased = self.with_derived(space, memories)
            for memory in erased:
                before = fold(_edits(connection, space, memory))
                connection.execute(
                    "DELETE FROM edits WHERE memory = ? AND space = ?", (memory, space)
                )
                connection.execute(
                    "INSERT OR IGNORE INTO tombstones VALUES (?, ?, ?)", (space, memory, waiting)
                )
                self._show(connection, space, before, None)
            return erased

    def scrub(self) -> None:
        """Clear what was erased out of index pages and the log. Not inside a transaction."""
        with self._db.write() as connection:
            for index in self._indexes:
                index.shrink(connection)
        self._db.scrub()

    def rebuild_view(self) -> None:
        with self.batch() as connection:
            view.clear(connection)
            for index in self._indexes:
                index.clear(connection)
            for memory, space in list(
                connection.execute("SELECT DISTINCT memory, space FROM edits")
            ):
                self._show(connection, space, None, fold(_edits(connection, space, memory)))
            connection.execute("DELETE FROM memories WHERE row NOT IN (SELECT row FROM contents)")

    def _receive(
        self, connection: apsw.Connection, space: int, memory: str, items: list[Received]
    ) -> int:
        edits = {signed.id: signed for signed in _edits(connection, space, memory)}
        before, count_before = fold(edits.values()), len(edits)
        for edit, body, author in items:
            if (id := edit_id(body)) not in edits:
                edits[id] = Signed(id, edit, author)
                _insert(connection, space, edits[id], body, waiting=False)
        self._show(connection, space, before, fold(edits.values()))
        return len(edits) - count_before

    def _show(
        self, connection: apsw.Connection, space: int, before: State | None, after: State | None
    ) -> Change | None:
        assert self._unindexed is not None, "not inside a batch"
        if before == after:
            return None
        change = view.show(connection, space, before, after)
        self._unindexed.append(change)
        if len(self._unindexed) >= _CHANGES_INDEXED_AT_ONCE:
            self._flush(connection)
        return change

    def _flush(self, connection: apsw.Connection) -> None:
        if changes := self._unindexed:
            self._unindexed = []
            for index in self._indexes:
                index.update(connection, changes)
            self._announce(self._change_listeners)

    def _announce(self, listeners: list[Callable[[], None]]) -> None:
        for listener in listeners:
            self._db.after_commit(listener)


def _check_writable(space: Space) -> None:
    if space.read_only:
        raise NotAllowed(f"This device cannot write in {space.name!r}.", space.read_only)


def _edits(connection: apsw.Connection, space: int, memory: str) -> list[Signed]:
    rows = connection.execute(
        "SELECT id, body, author FROM edits WHERE memory = ? AND space = ?", (memory, space)
    )
    return [Signed(id, decode_edit(body), author) for id, body, author in rows]


def _insert(
    connection: apsw.Connection, space: int, signed: Signed, body: bytes, *, waiting: bool
) -> None:
    connection.execute(
        "INSERT INTO edits (space, memory, id, author, waiting, body) VALUES (?, ?, ?, ?, ?, ?)",
        (space, signed.edit.memory, signed.id, signed.author, waiting, body),
    )


def _is_purged(connection: apsw.Connection, space: int, memory: str) -> bool:
    query = "SELECT 1 FROM tombstones WHERE memory = ? AND space = ?"
    return bool(connection.execute(query, (memory, space)).get)
