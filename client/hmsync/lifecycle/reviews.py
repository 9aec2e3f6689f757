"""Retention curves, and the queue of memories that matter and are fading."""

import apsw

from hmsync.lifecycle.reports import CurvePoint, RetentionCurve, Review
from hmsync.model.filters import Scope
from hmsync.model.retention import retention
from hmsync.model.times import MICROS_MAX, MICROS_PER_DAY, from_micros
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef

CURVE_DAYS_MAX = 36_500
CURVE_STEPS_MAX = 100
DUE_COUNTED_MAX = 1_000

# An eighth of the way to the archive, retention is 0.8. The schema indexes this very expression.
_DUE_AT = "m.used_at + (m.fades_at - m.used_at) / 8"
_DUE = f"""
    FROM memories AS m INDEXED BY memories_by_review CROSS JOIN spaces AS s ON s.id = m.space
    WHERE m.fades_at IS NOT NULL AND (m.layer != 2 OR m.importance >= 0.8)
        AND m.namespace = ?1 AND m.user = ?2 AND {_DUE_AT} <= ?3
        AND m.forgotten_at IS NULL AND m.superseded_by IS NULL
        AND coalesce(m.valid_until > ?3, 1) AND s.read_only IS NULL
"""


def curve(core: Core, place: MemoryRef, days: int) -> RetentionCurve:
    now = core.now()
    with core.db.read() as connection:
        stability, used_at, fades_at, recalls = connection.execute(
            "SELECT stability, used_at, fades_at, coalesce(shared + unshared, 0)"
            " FROM memories LEFT JOIN recalls USING (row) WHERE row = ?",
            (place.row,),
        ).get
    steps = max(1, min(days, CURVE_STEPS_MAX))
    times = {min(now + days * MICROS_PER_DAY * n // steps, MICROS_MAX) for n in range(steps + 1)}
    points = [
        CurvePoint(from_micros(time), round(retention(stability, used_at, time), 3))
        for time in sorted(times)
    ]
    archived_at = None if fades_at is None else from_micros(fades_at)
    return RetentionCurve(place.id, points[0].retention, stability, archived_at, recalls, points)


def due(core: Core, scope: Scope, limit: int) -> list[Review]:
    """The most important first. Those that have reached the archive come last."""
    now = core.now()
    with core.db.read() as connection:
        due_at = dict(
            connection.execute(
                f"SELECT m.row, {_DUE_AT} {_DUE}"
                " ORDER BY m.fades_at <= ?3, m.importance DESC, 2, m.id LIMIT ?4",
                (scope.namespace, scope.user, now, limit),
            )
        )
        memories = core.reader.memories(due_at)
    return [
        Review(memory.id, memory.text, memory.retention, from_micros(due_at[row]))
        for row, memory in memories.items()
    ]


def count_due(connection: apsw.Connection, scope: Scope, now: int) -> int:
    query = f"SELECT count(*) FROM (SELECT 1 {_DUE} LIMIT {DUE_COUNTED_MAX})"
    return int(connection.execute(query, (scope.namespace, scope.user, now)).get)
