"""The 30 days for which a forgotten memory can be restored, counted so that no clock jump helps.

The device adds up the time that it has seen pass. Each look at the clock adds the
step since the last look if that step is believable, and the longest step never counts.
"""

import time

import apsw
from msgspec import Struct

from hmsync.model.filters import Scope
from hmsync.model.times import MICROS_PER_DAY
from hmsync.storage import local_values
from hmsync.storage.reader import MemoryRef

GRACE = 30 * MICROS_PER_DAY
# A week and a day, so that a device that is used weekly keeps up with the calendar.
STEP_MAX = 8 * MICROS_PER_DAY
_KEY = "lifecycle.odometer"


class ObservedTime(Struct, frozen=True):
    clock: int
    uptime: int
    reading: int = 0
    # (reading after the step, its length), for each step that no later one is as long as.
    longest_steps: tuple[tuple[int, int], ...] = ()

    def advanced(self, clock: int, uptime: int) -> "ObservedTime":
        step = clock - self.clock
        # The machine has been up at least this long since the last look, rebooted or not.
        witnessed = uptime - self.uptime if uptime >= self.uptime else uptime
        if step > STEP_MAX:
            step = min(step, max(witnessed, MICROS_PER_DAY))
        elif step < -STEP_MAX:
            step = -MICROS_PER_DAY
        reading = self.reading + step
        unwitnessed = max(0, step - witnessed)
        kept = [
            (at, length)
            for at, length in self.longest_steps
            if length > unwitnessed and at > reading - 2 * GRACE
        ]
        return ObservedTime(clock, uptime, reading, (*kept, (reading, unwitnessed)))

    def surely_passed(self, since: int) -> int:
        """The time since the reading `since`, had the longest step been a jump."""
        doubtful = max((length for at, length in self.longest_steps if at > since), default=0)
        return self.reading - since - doubtful


def look(connection: apsw.Connection, now: int) -> ObservedTime:
    """The observed time as it would stand now, without saving it."""
    uptime = time.monotonic_ns() // 1000
    last = local_values.get(connection, _KEY, ObservedTime)
    return last.advanced(now, uptime) if last else ObservedTime(now, uptime)


def tick(connection: apsw.Connection, now: int) -> ObservedTime:
    observed = look(connection, now)
    local_values.put(connection, _KEY, observed)
    return observed


def expired(connection: apsw.Connection, scope: Scope, now: int) -> list[MemoryRef]:
    """The forgotten memories whose 30 days are over, in spaces that this device can write."""
    observed = look(connection, now)
    rows = connection.execute(
        "SELECT m.row, m.space, m.id, g.odometer FROM grace AS g"
        " CROSS JOIN memories AS m USING (row) CROSS JOIN spaces AS s ON s.id = m.space"
        " WHERE g.noticed_at <= ? AND m.namespace = ? AND m.user = ?"
        " AND s.read_only IS NULL",
        (now - GRACE, scope.namespace, scope.user),
    )
    return [MemoryRef(*place) for *place, since in rows if observed.surely_passed(since) >= GRACE]
