"""Takes steps, keeps a record of each, and undoes them. The record holds no memory's text."""

from collections.abc import Sequence
from typing import Any

import apsw
import msgspec
from msgspec.structs import replace

from hmsync.lifecycle.errors import CannotUndo
from hmsync.lifecycle.joins import with_memories
from hmsync.lifecycle.pacing import in_short_writes
from hmsync.lifecycle.reports import Change
from hmsync.lifecycle.sleep.snapshots import Snapshot
from hmsync.lifecycle.sleep.steps import Patch, Reversal, Step
from hmsync.lifecycle.strength import FOLDED_TAG
from hmsync.model.edits import Edit
from hmsync.model.errors import NotFound
from hmsync.model.filters import Scope
from hmsync.model.state import State
from hmsync.storage.core import Core
from hmsync.storage.fold import fold
from hmsync.storage.reader import MemoryRef

_EDITABLE = ("title", "kind", "importance", "pinned", "project", "parent", "meta")
_COLUMNS = """j.id, j.action, m.id, (SELECT title FROM contents WHERE row = j.row), j.other,
    j.reason, j.undone"""


def take(core: Core, scope: Scope, steps: Sequence[Step], at: int) -> list[Step]:
    """Write the steps that still apply, and return those."""
    taken = []

    def take_one(connection: apsw.Connection, step: Step) -> None:
        place = _write(core, connection, scope, step)
        if place is None:
            return
        connection.execute(
            "REPLACE INTO sleep_changes (id, row, at, action, other, reason, reversal)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            (
                *(step.as_change().id, place.row, at, step.action, step.other, step.reason),
                msgspec.msgpack.encode(step.reversal),
            ),
        )
        taken.append(step)

    in_short_writes(core, steps, take_one)
    return taken


def undo(core: Core, scope: Scope, id: str) -> Change:
    """Undoing a change twice is harmless."""
    with core.ledger.batch() as connection:
        found = connection.execute(
            f"SELECT m.row, m.space, j.at, j.reversal, {_COLUMNS} {_of(scope)} AND j.id = ?",
            (scope.namespace, scope.user, id),
        ).get
        if found is None:
            raise NotFound(
                f"Sleep made no change {id!r:.40} on this device.", "See `hmsync sleep report`."
            )
        row, space, at, encoded, *columns, undone = found
        change = _change(columns, undone=True)
        if not undone:
            reversal = msgspec.msgpack.decode(encoded, type=Reversal)
            _check_unchanged(core, MemoryRef(row, space, change.memory), reversal)
            for patch in reversal.patches:
                _patch(core, connection, space, _sparing_later_edits(core, space, patch, at), None)
            connection.execute("UPDATE sleep_changes SET undone = 1 WHERE id = ?", (id,))
        return change


def latest_time(connection: apsw.Connection, scope: Scope) -> int | None:
    """When the last sleep that changed anything began."""
    query = f"SELECT j.at {_of(scope)} ORDER BY j.sequence DESC LIMIT 1"
    at: int | None = connection.execute(query, (scope.namespace, scope.user)).get
    return at


def changes_since(
    connection: apsw.Connection, scope: Scope, since: int, limit: int
) -> list[Change]:
    """The latest sleep first. Archiving comes last: there can be much of it."""
    rows = connection.execute(
        f"SELECT {_COLUMNS} {_of(scope)} AND j.at >= ?"
        " ORDER BY j.action = 'archived', j.at DESC, j.sequence LIMIT ?",
        (scope.namespace, scope.user, since, limit),
    )
    return [_change(columns, bool(undone)) for *columns, undone in rows]


def counts_since(
    connection: apsw.Connection, scope: Scope, since: int
) -> dict[tuple[str, str], int]:
    """By action and reason."""
    rows = connection.execute(
        f"SELECT j.action, j.reason, count(*) {_of(scope)} AND j.at >= ? AND NOT j.undone"
        " GROUP BY 1, 2",
        (scope.namespace, scope.user, since),
    )
    return {(action, reason): count for action, reason, count in rows}


def _of(scope: Scope) -> str:
    joined = with_memories("sleep_changes AS j", "j.row", scope)
    return f"FROM {joined} WHERE m.namespace = ? AND m.user = ?"


def _change(columns: Sequence[Any], undone: bool) -> Change:
    id, action, memory, title, other, reason = columns
    return Change(id, action, memory, title, other, reason, undone)


def _write(core: Core, connection: apsw.Connection, scope: Scope, step: Step) -> MemoryRef | None:
    if not all(_is_as_read(connection, memory) for memory in step.relies_on):
        return None
    place = _locate(connection, step.space, step.memory)
    if step.draft:
        # Another process or device may have got there first, and someone may have purged that.
        if place or core.ledger.is_purged(step.space, step.memory):
            return None
        [place] = core.writer.add([step.draft], scope)
    for patch in step.patches if place else ():
        _patch(core, connection, step.space, patch, step.time)
    return place


def _is_as_read(connection: apsw.Connection, memory: Snapshot) -> bool:
    found = connection.execute(
        "SELECT text = ?, pinned, superseded_by, valid_until, forgotten_at"
        " FROM memories CROSS JOIN contents USING (row) WHERE id = ? AND space = ?",
        (memory.text, memory.id, memory.space),
    ).get
    return bool(
        found == (1, memory.pinned, memory.superseded_by, memory.valid_until, memory.forgotten_at)
    )


def _locate(connection: apsw.Connection, space: int, id: str) -> MemoryRef | None:
    row = connection.execute("SELECT row FROM memories WHERE id = ? AND space = ?", (id, space)).get
    return None if row is None else MemoryRef(row, space, id)


def _patch(
    core: Core, connection: apsw.Connection, space: int, patch: Patch, time: int | None
) -> None:
    """Straight to the ledger, so that the indexes hear of a transaction's edits all at once."""
    if _locate(connection, space, patch.memory):
        edit = Edit(
            memory=patch.memory,
            time=core.now() if time is None else time,
            nonce=core.random_bytes(8),
            fields=patch.fields,
            added=patch.added,
            removed=patch.removed,
            counters=patch.counters,
        )
        core.ledger.write(connection, core.spaces.get(space), edit)


def _check_unchanged(core: Core, place: MemoryRef, reversal: Reversal) -> None:
    state = core.writer.state(place)
    for name, value in reversal.expects.items():
        held = state.forgotten_at is not None if name == "forgotten" else getattr(state, name)
        # Two devices may have ended a memory at different times.
        if held != value and not (name == "valid_until" and held and value):
            raise _changed_since(place, "`hmsync edit` or `hmsync memory restore`")
    if any(patch.fields.get("forgotten") for patch in reversal.patches):
        # Sleep made this memory. Once someone has worked on it, it is theirs to forget.
        edits = core.ledger.edits(place.space, place.id)
        made = fold(signed for signed in edits if signed.edit.creates)
        if made and _hand_written(made) != _hand_written(state):
            raise _changed_since(place, "`hmsync forget`")


def _hand_written(state: State) -> tuple[object, ...]:
    tags = set(state.tags) - {FOLDED_TAG}
    return state.text, state.conflict, tags, *(getattr(state, name) for name in _EDITABLE)


def _changed_since(place: MemoryRef, commands: str) -> CannotUndo:
    return CannotUndo(
        f"Memory {place.id[:8]} has been changed since.",
        f"Look at it with `hmsync show`, and use {commands}.",
    )


def _sparing_later_edits(core: Core, space: int, patch: Patch, since: int) -> Patch:
    """`patch`, less the fields that no longer hold what the sleep at `since` put there."""
    state = core.ledger.state(space, patch.memory)
    edits = [signed.edit for signed in core.ledger.edits(space, patch.memory)]
    later = [edit for edit in edits if edit.time >= since and not edit.creates]
    left: dict[str, object] = {}
    for edit in sorted(later, key=lambda edit: edit.time, reverse=True):
        left |= edit.fields  # The earliest write to a field is sleep's own.
    edited = {name for name in _EDITABLE if name in left and left[name] != getattr(state, name)}
    fields = {name: value for name, value in patch.fields.items() if name not in edited}
    return replace(patch, fields=fields)
