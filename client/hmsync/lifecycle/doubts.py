"""Possible corrections that sleep was not sure of, or had no right to make."""

from typing import Any

import apsw

from hmsync.lifecycle import statements
from hmsync.lifecycle.errors import CannotUndo
from hmsync.lifecycle.joins import with_memories
from hmsync.lifecycle.reports import Doubt
from hmsync.model.edits import Fields
from hmsync.model.errors import NotFound
from hmsync.model.filters import Scope
from hmsync.storage.core import Core

_ID_CHARS = 10
_REOPENED = "an earlier answer was taken back"

_OPEN = """
    CROSS JOIN memories AS o ON o.row = d.old
    WHERE m.namespace = ?1 AND m.user = ?2
        AND m.forgotten_at IS NULL AND m.superseded_by IS NULL AND coalesce(m.valid_until > ?3, 1)
        AND o.forgotten_at IS NULL AND o.superseded_by IS NULL AND coalesce(o.valid_until > ?3, 1)
        AND NOT EXISTS (
            SELECT 1 FROM members WHERE name = 'distinct_from' AND value = m.id AND row = o.row
        )
"""
_TEXT = "(SELECT text FROM contents WHERE row = {}.row)"


def doubt_id(old: str, new: str) -> str:
    """The same on every device."""
    return f"{old[:_ID_CHARS]}-{new[:_ID_CHARS]}"


def listed(connection: apsw.Connection, scope: Scope, now: int, limit: int) -> list[Doubt]:
    """The newest first."""
    rows = connection.execute(
        f"SELECT o.id, {_TEXT.format('o')}, m.id, {_TEXT.format('m')}, d.reason {_open(scope)}"
        " ORDER BY d.new DESC LIMIT ?4",
        (scope.namespace, scope.user, now, limit),
    )
    return [Doubt(doubt_id(row[0], row[2]), *row) for row in rows]


def resolve(core: Core, scope: Scope, id: str, replace: bool) -> Doubt:
    """Retire the older memory, or mark the two as distinct so that no device asks again."""
    old_id, _, new_id = id.partition("-")
    with core.ledger.batch() as connection:
        found = _find(connection, scope, core.now(), old_id, new_id)
        if len(found) != 1:
            raise NotFound(f"There is no open doubt {id!r:.80}.", "See `hmsync sleep doubts`.")
        space, reason = found[0]
        old, new = (core.reader.find(prefix, scope, space) for prefix in (old_id, new_id))
        if replace:
            statements.confirm(core, new)
            core.writer.supersede(old, new)
        elif not core.spaces.get(space).read_only:
            core.writer.change(old, added={"distinct_from": (new.id,)})
        connection.execute("DELETE FROM doubts WHERE old = ? AND new = ?", (old.row, new.row))
        old_text, new_text = (core.writer.state(place).text for place in (old, new))
    return Doubt(doubt_id(old.id, new.id), old.id, old_text, new.id, new_text, reason)


def reopen(core: Core, scope: Scope, id: str) -> Doubt:
    """Take back either answer, so that the question is asked again."""
    old_id, _, new_id = id.partition("-")
    with core.ledger.batch() as connection:
        old = core.reader.find(old_id, scope)
        new = core.reader.find(new_id, scope, old.space)
        state = core.writer.state(old)
        if state.superseded_by == new.id:
            current: Fields = {"superseded_by": None, "superseded_at": None, "superseded_as": None}
            core.writer.change(old, fields=current)
        elif new.id in state.distinct_from:
            core.writer.change(old, removed={"distinct_from": (new.id,)})
        connection.execute(
            "INSERT OR IGNORE INTO doubts (old, new, reason) VALUES (?, ?, ?)",
            (old.row, new.row, _REOPENED),
        )
        found = _find(connection, scope, core.now(), old.id[:_ID_CHARS], new.id[:_ID_CHARS])
        if not found:
            raise CannotUndo(
                "One of the two memories has been retired or forgotten since.",
                "Look at them with `hmsync show`, and use `hmsync memory restore`.",
            )
        new_text = core.writer.state(new).text
    return Doubt(doubt_id(old.id, new.id), old.id, state.text, new.id, new_text, found[0][1])


def _open(scope: Scope) -> str:
    """The newer memory is `m`, and the older `o`."""
    return f"FROM {with_memories('doubts AS d', 'd.new', scope)} {_OPEN}"


def _find(
    connection: apsw.Connection, scope: Scope, now: int, old: str, new: str
) -> list[tuple[Any, ...]]:
    return connection.execute(
        f"SELECT o.space, d.reason {_open(scope)}"
        f" AND substr(o.id, 1, {_ID_CHARS}) = ?4 AND substr(m.id, 1, {_ID_CHARS}) = ?5",
        (scope.namespace, scope.user, now, old, new),
    ).fetchall()
