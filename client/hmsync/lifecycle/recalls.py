"""Counts uses of memories: in a buffer, then on this device, then in one synced batch a day.

A use strengthens a memory on this device at once. Other devices need it only when the memory would
otherwise begin to fade for them, so most uses of a fresh memory never become an edit of their own.
"""

import logging
import threading
from collections.abc import Iterable, Sequence
from typing import Any

import apsw
from msgspec import Struct

from hmsync.lifecycle import policies
from hmsync.lifecycle.index import write_strengths
from hmsync.lifecycle.pacing import in_short_writes
from hmsync.lifecycle.strength import RECALLED, SHOWN, strength, time_of_retention
from hmsync.model.errors import StorageFailed
from hmsync.model.memory import Hit
from hmsync.model.times import MICROS_PER_DAY
from hmsync.storage import forking, local_values
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef

logger = logging.getLogger(__name__)

# The tail of a result list was not what the caller was after, and must be left to fade.
HITS_COUNTED_MAX = 3
SHARE_OF_BEST_SCORE_MIN = 0.8
# Above this retention a use changes next to nothing, so it can stay in the buffer.
FRESH_ABOVE = 0.99
# Uses are shared once other devices see a retention this low: just before a review falls due.
SHARE_BELOW = 0.85
# They are also shared once they are this many, and this many times those shared already.
BATCH_GROWTH = 10
_BUFFERED_MICROS_MAX = 60_000_000
_BUSY_SECONDS = 0.05
_LAST_BATCH = "lifecycle.uses_shared_at"

_Key = tuple[str | None, str]  # a space's name if it is known, and a memory's id

_SAVE = """
    INSERT INTO recalls (row) VALUES (:row) ON CONFLICT DO NOTHING;
    UPDATE recalls SET
        unshared = unshared + :count,
        used_here_at = coalesce(:used_at, used_here_at),
        shown_here_at = coalesce(:shown_at, shown_here_at),
        days_used = days_used + coalesce(:day > coalesce(last_day_used, :day - 1), 0),
        last_day_used = coalesce(:day, last_day_used),
        share_at = iif(
            unshared + :count >= :growth * max(shared, 1), 0, coalesce(share_at, :share_at)
        )
    WHERE row = :row
"""
_POSTPONE = """
    UPDATE recalls SET share_at = :share_at
    WHERE row = :row AND unshared < :growth * max(shared, 1) RETURNING 1
"""
_DUE = """
    SELECT m.row, m.space, m.id FROM recalls AS r CROSS JOIN memories AS m USING (row)
    CROSS JOIN spaces AS s ON s.id = m.space WHERE r.share_at <= ? AND s.read_only IS NULL
"""


class _Uses(Struct):
    count: int = 0
    used_at: int | None = None
    shown_at: int | None = None


class Recalls:
    _unsaved: dict[_Key, _Uses]
    _due_at: int | None

    def __init__(self, core: Core) -> None:
        self._core = core
        self._start_empty()
        forking.in_child(self._start_empty)

    def count_hits(self, hits: Sequence[Hit]) -> None:
        """Count a search's best results as used. Only a fading one is worth a write now."""
        used = [
            hit.memory
            for hit in hits[:HITS_COUNTED_MAX]
            if hit.score >= SHARE_OF_BEST_SCORE_MIN * hits[0].score and hit.memory.layer > 1
        ]
        now = self._core.now()
        self._buffer(((memory.space, memory.id), _Uses(1, now)) for memory in used)
        if any(memory.retention < FRESH_ABOVE for memory in used):
            self.flush(_BUSY_SECONDS)

    def count_shown(self, ids: Iterable[str]) -> None:
        """Record that these memories were put before an agent."""
        now = self._core.now()
        self._buffer(((None, id), _Uses(shown_at=now)) for id in ids)
        self.flush_if_due()

    def use(self, place: MemoryRef) -> None:
        """Count one deliberate use, and share it at once."""
        with self._core.ledger.batch() as connection:
            self._save(connection, place, _Uses(1, self._core.now()), at_once=True)

    def flush_if_due(self) -> None:
        if (due_at := self._due_at) is not None and self._core.now() >= due_at:
            self.flush(_BUSY_SECONDS)

    def flush(self, timeout: float = 2.0) -> None:
        """Save the buffer. If the disk is busy or full it is kept, since reading must go on."""
        with self._lock:
            unsaved, self._unsaved, self._due_at = self._unsaved, {}, None

        def save(connection: apsw.Connection, key: _Key) -> None:
            for place in _locate(connection, key):
                self._save(connection, place, unsaved[key])
            self._core.db.after_commit(lambda: unsaved.__delitem__(key))

        try:
            in_short_writes(self._core, unsaved, save, timeout)
            self._share_daily(timeout)
        except StorageFailed as error:
            logger.info("Recall counts will be saved later: %s", error.problem)
            self._buffer(unsaved.items())

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        self._unsaved = {}
        self._due_at = None

    def _buffer(self, found: Iterable[tuple[_Key, _Uses]]) -> None:
        if self._core.is_job:
            return  # Each job's home is new, so each would share counts of its own.
        with self._lock:
            for key, uses in found:
                held = self._unsaved.setdefault(key, _Uses())
                held.count += uses.count
                held.used_at = uses.used_at or held.used_at
                held.shown_at = uses.shown_at or held.shown_at
            if self._unsaved and self._due_at is None:
                self._due_at = self._core.now() + _BUFFERED_MICROS_MAX

    def _save(
        self, connection: apsw.Connection, place: MemoryRef, uses: _Uses, at_once: bool = False
    ) -> None:
        state = self._core.writer.state(place)
        stability, since, fades_at = connection.execute(
            "SELECT stability, used_at, fades_at FROM memories WHERE row = ?", (place.row,)
        ).get
        values = {
            "row": place.row,
            "count": uses.count,
            "used_at": uses.used_at,
            "shown_at": uses.shown_at,
            "day": uses.used_at and uses.used_at // MICROS_PER_DAY,
            "share_at": stability and time_of_retention(SHARE_BELOW, stability, since),
            "growth": BATCH_GROWTH,
        }
        connection.execute(_SAVE, values)
        leaves_archive = fades_at is not None and fades_at <= self._core.now()
        if (at_once or leaves_archive) and not self._core.spaces.get(place.space).read_only:
            self._share(connection, place)
        else:
            write_strengths(connection, {place.row: state})

    def _share_daily(self, timeout: float) -> None:
        now = self._core.now()
        with self._core.db.read() as connection:
            last = local_values.get(connection, _LAST_BATCH, int)
            if last is not None and abs(now - last) < MICROS_PER_DAY:
                return
            due = [MemoryRef(*row) for row in connection.execute(_DUE, (now,))]
        if due:
            in_short_writes(self._core, due, self._share_or_postpone, timeout)
            with self._core.db.write(timeout) as connection:
                local_values.put(connection, _LAST_BATCH, now)

    def _share_or_postpone(self, connection: apsw.Connection, place: MemoryRef) -> None:
        """Another device may have shared a use since these fell due, and then they can wait."""
        state = self._core.ledger.state(place.space, place.id)
        if state is None:  # It has been purged since.
            return
        preset = str(policies.in_force(connection, state.scope)["preset"])
        stability, since, _ = strength(state, preset)  # as the other devices see it
        share_at = time_of_retention(SHARE_BELOW, stability, since) if stability else 0
        values = {"row": place.row, "share_at": share_at, "growth": BATCH_GROWTH}
        if share_at <= self._core.now() or not connection.execute(_POSTPONE, values).get:
            self._share(connection, place)

    def _share(self, connection: apsw.Connection, place: MemoryRef) -> None:
        """Turn the uses that wait on this device into edits."""
        count, used_at, shown_at = connection.execute(
            "SELECT unshared, used_here_at, shown_here_at FROM recalls WHERE row = ?", (place.row,)
        ).get or (0, None, None)
        connection.execute(
            "UPDATE recalls SET unshared = 0, used_here_at = NULL, shown_here_at = NULL,"
            " share_at = NULL WHERE row = ?",
            (place.row,),
        )
        if count and used_at:
            self._core.writer.change(place, counters={RECALLED: count}, time=used_at)
        elif count:  # Counts that 0.1.0 left have no time, so they wait for the next use.
            connection.execute("UPDATE recalls SET unshared = ? WHERE row = ?", (count, place.row))
        if shown_at and shown_at > (used_at or 0):
            self._core.writer.change(place, counters={SHOWN: 1}, time=shown_at)


def _locate(connection: apsw.Connection, key: _Key) -> list[MemoryRef]:
    rows: list[Any] = connection.execute(
        "SELECT m.row, m.space, m.id FROM memories AS m CROSS JOIN spaces AS s ON s.id = m.space"
        " WHERE s.name = coalesce(?, s.name) AND m.id = ?",
        key,
    ).fetchall()
    return [MemoryRef(*row) for row in rows]
