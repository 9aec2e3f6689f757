"""Keeps the life cycle's part of the view in step with the edits."""

import json
from collections.abc import Callable, Mapping, Sequence
from operator import attrgetter

import apsw

from hmsync.lifecycle import grace, policies
from hmsync.lifecycle.strength import RECALLED, SHOWN, strength
from hmsync.model.filters import Scope
from hmsync.model.kinds import Layer
from hmsync.model.state import State, Usage
from hmsync.storage import local_values
from hmsync.storage.database import Database
from hmsync.storage.view import Change

# Set while strengths were computed under a preset that has since changed.
PRESET_CHANGED = "lifecycle.preset_changed"

_HOUR = 3_600_000_000
_what_sleep_reads = attrgetter(
    *("text", "conflict", "project", "speaker", "at"),
    *("superseded_by", "valid_until", "forgotten_at"),
)
_ROW_TABLES = ("digests", "recalls", "grace", "sleep_changes")


class LifecycleIndex:
    def __init__(self, now: Callable[[], int]) -> None:
        self._now = now
        self._ticked_at = now()

    def update(self, connection: apsw.Connection, changes: Sequence[Change]) -> None:
        states = {row: after for row, _, _, after in changes}
        write_strengths(connection, {row: state for row, state in states.items() if state})
        new = [(row,) for row, _, before, _ in changes if before is None]
        connection.executemany("INSERT INTO digests (row, stage, version) VALUES (?, 0, 0)", new)
        for row, _, before, after in changes:
            if _is_preset(before) or _is_preset(after):
                local_values.put(connection, PRESET_CHANGED, True)
            if before and before.kind == "exchange" and _has_lost_text(before, after):
                connection.execute("DELETE FROM short_term WHERE source = ?", (before.id,))
            if after is None:
                _remove(connection, row)
                continue
            if before and _is_news(before, after):
                _queue_for_sleep(connection, row, before, after)
            if after.usage or (before and before.usage):
                _count_recalls(connection, row, after)
            if after.forgotten_at != (before and before.forgotten_at):
                self._watch_grace(connection, row, before, after)
        if abs(self._now() - self._ticked_at) > _HOUR:
            self._tick(connection)

    def clear(self, connection: apsw.Connection) -> None:
        connection.execute("DELETE FROM digests; DELETE FROM doubts")

    def shrink(self, db: Database) -> None:
        """Plain tables keep nothing of a deleted row."""

    def _watch_grace(
        self, connection: apsw.Connection, row: int, before: State | None, after: State
    ) -> None:
        if before:
            connection.execute("DELETE FROM grace WHERE row = ?", (row,))
        if after.forgotten_at is not None:
            observed = self._tick(connection)
            connection.execute(
                "INSERT OR IGNORE INTO grace VALUES (?, ?, ?)",
                (row, observed.clock, observed.reading),
            )

    def _tick(self, connection: apsw.Connection) -> grace.ObservedTime:
        self._ticked_at = self._now()
        return grace.tick(connection, self._ticked_at)


def write_strengths(connection: apsw.Connection, states: Mapping[int, State]) -> None:
    """Work out the strength of each memory, by row, under the preset in force for its user."""
    unshared = connection.execute(
        "SELECT row, used_here_at, shown_here_at FROM json_each(?) CROSS JOIN recalls"
        " ON row = value WHERE used_here_at OR shown_here_at",
        (json.dumps(list(states)),),
    )
    local_uses = {
        row: [Usage(at, {name: 1}) for at, name in ((used, RECALLED), (shown, SHOWN)) if at]
        for row, used, shown in unshared
    }
    presets: dict[Scope, str] = {}
    strengths = []
    for row, state in states.items():
        if (scope := state.scope) not in presets:
            presets[scope] = str(policies.in_force(connection, scope)["preset"])
        strengths.append((*strength(state, presets[scope], local_uses.get(row, ())), row))
    connection.executemany(
        "UPDATE memories SET (stability, used_at, fades_at) = (?1, ?2, ?3)"
        " WHERE row = ?4 AND (stability, used_at, fades_at) IS NOT (?1, ?2, ?3)",
        strengths,
    )


def _is_news(before: State, after: State) -> bool:
    # A note that has become a lasting kind is compared with just the same memories as before.
    promoted = before.kind == "note" and after.layer == Layer.SEMANTIC
    rekinded = before.kind != after.kind and not promoted
    moved = before.parent != after.parent and after.kind != "exchange"
    return rekinded or moved or _what_sleep_reads(before) != _what_sleep_reads(after)


def _has_lost_text(before: State, after: State | None) -> bool:
    return after is None or after.forgotten_at is not None or before.text not in after.text


def _is_preset(state: State | None) -> bool:
    return state is not None and state.kind == "policy" and state.text.lstrip().startswith("preset")


def _queue_for_sleep(connection: apsw.Connection, row: int, before: State, after: State) -> None:
    connection.execute(
        "UPDATE digests SET stage = 0, version = version + 1, terms = NULL, topics = NULL"
        " WHERE row = ?",
        (row,),
    )
    if (before.text, before.project) != (after.text, after.project):
        _drop_doubts(connection, row)


def _count_recalls(connection: apsw.Connection, row: int, state: State) -> None:
    connection.execute(
        "INSERT INTO recalls (row, shared) VALUES (?1, ?2) ON CONFLICT DO UPDATE SET shared = ?2",
        (row, state.count(RECALLED)),
    )


def _remove(connection: apsw.Connection, row: int) -> None:
    for table in _ROW_TABLES:
        connection.execute(f"DELETE FROM {table} WHERE row = ?", (row,))
    _drop_doubts(connection, row)


def _drop_doubts(connection: apsw.Connection, row: int) -> None:
    connection.execute("DELETE FROM doubts WHERE old = ?1 OR new = ?1", (row,))
