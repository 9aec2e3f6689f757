"""Counting recalls: in memory first, then on this device, and in synced batches when it matters."""

import logging
import threading
from collections import Counter
from collections.abc import Sequence
from typing import Any

import apsw

from hmsync.lifecycle.index import write_strengths
from hmsync.lifecycle.pacing import in_short_writes
from hmsync.lifecycle.strength import RECALLED
from hmsync.model.errors import StorageFailed
from hmsync.model.memory import Hit
from hmsync.model.retention import retention
from hmsync.storage.core import Core
from hmsync.storage.reader import Located

logger = logging.getLogger(__name__)

# The tail of a result list was not what the caller was after, and must be left to fade.
HITS_COUNTED_MAX = 3
SHARE_OF_BEST_SCORE_MIN = 0.8
# Above this retention a use changes next to nothing, so it can wait for the next batch.
FRESH_ABOVE = 0.99
# Waiting counts are shared once they are this many times those shared already.
BATCH_GROWTH = 10
_BUFFERED_MICROS_MAX = 60_000_000
_PATIENCE_SECONDS = 0.05

_Key = tuple[str, str]  # a space's name, and a memory's id


class Recalls:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.Lock()
        self._counts: Counter[_Key] = Counter()
        self._times: dict[_Key, int] = {}
        self._due_at: int | None = None

    def count_hits(self, hits: Sequence[Hit]) -> None:
        """Count a search's best results as used. Only a fading one is worth a write now."""
        now = self._core.now()
        used = [
            hit.memory
            for hit in hits[:HITS_COUNTED_MAX]
            if hit.score >= SHARE_OF_BEST_SCORE_MIN * hits[0].score and hit.memory.layer > 1
        ]
        with self._lock:
            for memory in used:
                self._counts[memory.space, memory.id] += 1
                self._times[memory.space, memory.id] = now
            if used and self._due_at is None:
                self._due_at = now + _BUFFERED_MICROS_MAX
        if any(memory.retention < FRESH_ABOVE for memory in used):
            self.flush(_PATIENCE_SECONDS)

    def flush_if_due(self) -> None:
        if (due_at := self._due_at) is not None and self._core.now() >= due_at:
            self.flush(_PATIENCE_SECONDS)

    def flush(self, patience: float = 2.0) -> None:
        """Save the buffer. Reading must go on if the disk is busy or full, so that only waits."""
        with self._lock:
            counts, times = self._counts, self._times
            self._counts, self._times, self._due_at = Counter(), {}, None
        unsaved = counts.copy()

        def save(connection: apsw.Connection, key: _Key) -> None:
            self._save(connection, key, counts[key], times[key])
            self._core.db.after_commit(lambda: unsaved.__delitem__(key))

        try:
            in_short_writes(self._core, counts, save, patience)
        except StorageFailed as error:
            logger.info("Recall counts will be saved later: %s", error.problem)
            with self._lock:
                self._counts.update(unsaved)
                self._times = {key: times[key] for key in unsaved} | self._times
                self._due_at = self._core.now() + _BUFFERED_MICROS_MAX

    def use(self, place: Located) -> None:
        """Count one deliberate use, and save it at once."""
        with self._core.ledger.batch() as connection:
            self._share(connection, place, 1, self._core.now())

    def _save(self, connection: apsw.Connection, key: _Key, count: int, time: int) -> None:
        found: list[Any] = connection.execute(
            "SELECT m.row, m.space, m.stability, m.used_at, r.shared, r.unshared FROM memories AS m"
            " CROSS JOIN spaces AS s ON s.id = m.space LEFT JOIN recalls AS r USING (row)"
            " WHERE s.name = ? AND m.id = ?",
            key,
        ).fetchall()
        for row, space, stability, used_at, shared, unshared in found:
            waiting = (unshared or 0) + count
            fading = retention(stability, used_at, time) < FRESH_ABOVE
            if fading or waiting > BATCH_GROWTH * (shared or 0):
                waiting = self._share(connection, Located(row, space, key[1]), waiting, time)
            connection.execute(
                "INSERT INTO recalls (row, unshared) VALUES (?1, ?2)"
                " ON CONFLICT DO UPDATE SET unshared = ?2",
                (row, waiting),
            )

    def _share(self, connection: apsw.Connection, place: Located, count: int, time: int) -> int:
        """Write a batch of recalls. Returns how many could not be shared."""
        if not self._core.spaces.get(place.space).read_only:
            self._core.writer.change(place, counters={RECALLED: count}, time=time)
            return 0
        connection.execute(
            "INSERT INTO recalls (row, used_here_at) VALUES (?1, ?2)"
            " ON CONFLICT DO UPDATE SET used_here_at = ?2",
            (place.row, time),
        )
        write_strengths(connection, {place.row: self._core.writer.state(place)})
        return count
