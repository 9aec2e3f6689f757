"""The rows of `edits` and `tombstones`. Only the ledger writes these, as the view must follow."""

import json
from collections.abc import Iterable
from typing import NamedTuple

import apsw

from hmsync.model.edits import Edit, decode_edit, edit_id
from hmsync.storage.fold import Signed


class Received(NamedTuple):
    """An edit from `changesets.unpack`, with the person who signed its entry."""

    edit: Edit
    body: bytes
    author: str


def of(
    connection: apsw.Connection, space: int, memory: str, *, after: int = 0, limit: int = -1
) -> list[Signed]:
    """A memory's edits in the order of their arrival, from the one that follows `after`."""
    rows = connection.execute(
        "SELECT id, body, author FROM edits WHERE memory = ? AND space = ? AND sequence > ?"
        " ORDER BY sequence LIMIT ?",
        (memory, space, after, limit),
    )
    return [Signed(id, decode_edit(body), author) for id, body, author in rows]


def known(connection: apsw.Connection, space: int, memories: Iterable[str]) -> set[str]:
    """Those with an edit or a tombstone. A new device's download has none, and skips both."""
    rows = connection.execute(
        "SELECT value FROM json_each(:ids)"
        " WHERE EXISTS (SELECT 1 FROM edits WHERE memory = value AND space = :space)"
        " OR EXISTS (SELECT 1 FROM tombstones WHERE memory = value AND space = :space)",
        {"ids": json.dumps(list(memories)), "space": space},
    )
    return {memory for (memory,) in rows}


def merge(
    connection: apsw.Connection,
    space: int,
    edits: dict[bytes, Signed],
    items: Iterable[Received],
    *,
    waiting: bool,
) -> int:
    """Add to `edits` and to the table, and return how many were new.

    Of several signers of an edit, the least is its author.
    """
    count_before = len(edits)
    for edit, body, author in items:
        if (id := edit_id(body)) not in edits:
            edits[id] = Signed(id, edit, author)
            insert(connection, space, edits[id], body, waiting=waiting)
        elif author < edits[id].author and not waiting:
            edits[id] = Signed(id, edit, author)
            connection.execute(
                "UPDATE edits SET author = ? WHERE memory = ? AND space = ? AND id = ?",
                (author, edit.memory, space, id),
            )
    return len(edits) - count_before


def insert(
    connection: apsw.Connection, space: int, signed: Signed, body: bytes, *, waiting: bool
) -> None:
    # For OR FAIL, see schema/m002/90_older_programs.sql.
    connection.execute(
        "INSERT OR FAIL INTO edits (space, memory, id, author, waiting, body)"
        " VALUES (?, ?, ?, ?, ?, ?)",
        (space, signed.edit.memory, signed.id, signed.author, waiting, body),
    )


def is_purged(connection: apsw.Connection, space: int, memory: str) -> bool:
    query = "SELECT 1 FROM tombstones WHERE memory = ? AND space = ?"
    return bool(connection.execute(query, (memory, space)).get)
