"""Writing a memory's state into the tables that queries read."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple, Protocol

import apsw
import msgspec

from hmsync.model.memory import title_of
from hmsync.model.state import State
from hmsync.storage import cycles
from hmsync.storage.database import Database
from hmsync.storage.fold import POINTERS


class Change(NamedTuple):
    """`before` is None for a new memory, and `after` for one that is gone."""

    row: int
    space: int
    before: State | None
    after: State | None


class Index(Protocol):
    """A part of the view that a higher layer keeps, in the same transaction as the edits."""

    def update(self, connection: apsw.Connection, changes: Sequence[Change]) -> None: ...

    def clear(self, connection: apsw.Connection) -> None:
        """Empty the index. Every memory then comes to `update` as new, under the row it had."""

    def shrink(self, db: Database) -> None:
        """After a purge: leave no trace of what is gone in the index's pages."""


_MEMBERS = ("tags", "links", "derived_from", "distinct_from")
_COLUMNS = (
    *("namespace", "user", "kind", "layer", "importance", "pinned"),
    *("project", "session", "speaker", "source", "author"),
    *("at", "created_at", "updated_at", "forgotten_at", "superseded_at", "valid_until"),
)
_NOTHING = State(id="", text="", at=0, created_at=0, updated_at=0)
_members_of = attrgetter(*_MEMBERS)
_columns_of = attrgetter(*_COLUMNS)
_contents_of = attrgetter("title", "text", "meta", "tags", "links", "derived_from", "conflict")
_NAMES = ", ".join((*_COLUMNS, "in_conflict"))
_PLACES = ", ".join("?" * (len(_COLUMNS) + 1))
_INSERT = f"INSERT OR IGNORE INTO memories ({_NAMES}, id, space) VALUES ({_PLACES}, ?, ?)"
_UPDATE = f"UPDATE memories SET ({_NAMES}) = ({_PLACES}) WHERE row = ?"
# These three read the row's `meta` from `contents`.
_INSERT_FILES = (
    "INSERT OR IGNORE INTO memory_files SELECT path, row FROM files_in_meta WHERE row = ?"
)
_DELETE_FILES = """
    DELETE FROM memory_files
    WHERE row = ?1 AND path IN (SELECT path FROM files_in_meta WHERE row = ?1)
"""
_UPDATE_BRANCH = """
    UPDATE memories SET branch = (SELECT branch FROM branch_in_meta WHERE row = ?1) WHERE row = ?1
"""


def materialise(
    connection: apsw.Connection, space: int, before: State | None, after: State | None
) -> Change:
    """Bring the view from one state of a memory to another."""
    known = after or before
    assert known is not None
    if after is None:
        row = _row_of(connection, space, known.id)
        if known.meta != _NOTHING.meta:
            connection.execute(_DELETE_FILES, (row,))
        connection.execute("DELETE FROM memories WHERE row = ?", (row,))
        connection.execute("DELETE FROM contents WHERE row = ?", (row,))
    else:
        row = _write_row(connection, space, after, is_new=before is None)
        if before is None or _contents_of(before) != _contents_of(after):
            _write_contents(connection, row, (before or _NOTHING).meta, after)
    old, new = before or _NOTHING, after or _NOTHING
    if _members_of(old) != _members_of(new):
        for name in _MEMBERS:
            _write_members(connection, row, name, set(getattr(old, name)), set(getattr(new, name)))
    if old.pointer_edits or new.pointer_edits:
        for name in POINTERS:
            if (pointer := _pointer(new, name)) != _pointer(old, name):
                cycles.repoint(connection, space, name, known.id, pointer)
    return Change(row, space, before, after)


def clear(connection: apsw.Connection) -> None:
    """Empty all but the rows of `memories`, whose numbers other tables hold."""
    connection.execute(
        "DELETE FROM contents; DELETE FROM members; DELETE FROM pointers; DELETE FROM memory_files;"
        "UPDATE memories SET parent = NULL, superseded_by = NULL, branch = NULL"
    )


def _row_of(connection: apsw.Connection, space: int, id: str) -> int:
    query = "SELECT row FROM memories WHERE id = ? AND space = ?"
    row: int = connection.execute(query, (id, space)).get
    return row


def _write_row(connection: apsw.Connection, space: int, state: State, *, is_new: bool) -> int:
    values = (*_columns_of(state), bool(state.conflict))
    if is_new:
        connection.execute(_INSERT, (*values, state.id, space))
        if connection.changes():  # in a rebuild, the row is still there
            return connection.last_insert_rowid()
    row = _row_of(connection, space, state.id)
    connection.execute(_UPDATE, (*values, row))
    return row


def _write_contents(connection: apsw.Connection, row: int, old_meta: str, state: State) -> None:
    if old_meta not in (state.meta, _NOTHING.meta):
        connection.execute(_DELETE_FILES, (row,))
    lists = msgspec.json.encode((state.tags, state.links, state.derived_from, state.conflict))
    connection.execute(
        "REPLACE INTO contents VALUES (?, ?, ?, ?, ?)",
        (row, state.title or title_of(state.text), state.text, state.meta, lists.decode()),
    )
    # Most metas name neither, and these would take a tenth of a download's time.
    if state.meta != old_meta and '"files"' in state.meta:
        connection.execute(_INSERT_FILES, (row,))
    if state.meta != old_meta and '"branch"' in state.meta + old_meta:
        connection.execute(_UPDATE_BRANCH, (row,))


def _write_members(
    connection: apsw.Connection, row: int, name: str, old: set[str], new: set[str]
) -> None:
    connection.executemany(
        "DELETE FROM members WHERE name = ? AND value = ? AND row = ?",
        [(name, value, row) for value in old - new],
    )
    connection.executemany(
        "INSERT INTO members VALUES (?, ?, ?)", [(name, value, row) for value in new - old]
    )


def _pointer(state: State, name: str) -> tuple[str, bytes] | None:
    target = getattr(state, name)
    return (target, state.pointer_edits[name]) if target else None
