"""The sessions that wait for the model, the count of calls, and the delays after failures."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from hmsync.lifecycle.errors import ModelFailed
from hmsync.model.times import MICROS_PER_DAY
from hmsync.storage import local_values
from hmsync.storage.core import Core

_MINUTE = 60_000_000
# A session goes quiet at every coffee break, and each call is paid for.
_REPEAT_AFTER = 60 * _MINUTE
_FIRST_RETRY_AFTER = 5 * _MINUTE
_MODEL_RETRY_MAX = 120 * _MINUTE
_USAGE = "language model usage"


class Waiting(NamedTuple):
    session: str
    requests: int
    failures: int
    seen: dict[str, int]


class Usage(msgspec.Struct):
    """Recent calls on this device, and how the last one ended."""

    calls: list[int] = []
    failures: int = 0  # in a row
    retry_at: int = 0
    problem: str = ""
    next_step: str = ""


class SessionQueue:
    def __init__(self, core: Core) -> None:
        self._db, self._now = core.db, core.now

    def add(self, session: str) -> None:
        with self._db.write() as connection:
            connection.execute(
                "INSERT INTO distilled_sessions (session, due_at, requests) VALUES (?1, ?2, 1)"
                " ON CONFLICT DO UPDATE SET requests = requests + 1,"
                " due_at = coalesce(due_at, max(?2, min(coalesce(distilled_at, 0), ?2) + ?3))",
                (session, self._now(), _REPEAT_AFTER),
            )

    def due(self, *, early: bool = False) -> list[Waiting]:
        """The newest first, after all that have failed less. With `early`, whatever their time."""
        with self._db.read() as connection:
            rows = connection.execute(
                "SELECT session, requests, failures, seen FROM distilled_sessions"
                # No wait is longer than a day, so a later time is from a clock that was wrong.
                " WHERE due_at IS NOT NULL AND (?1 OR due_at <= ?2 OR due_at > ?2 + ?3)"
                " ORDER BY failures, due_at DESC",
                (early, self._now(), MICROS_PER_DAY),
            )
            return [Waiting(row[0], row[1], row[2], msgspec.json.decode(row[3])) for row in rows]

    def seen(self, session: str) -> dict[str, int]:
        with self._db.read() as connection:
            query = "SELECT seen FROM distilled_sessions WHERE session = ?"
            seen = connection.execute(query, (session,)).get
        return msgspec.json.decode(seen or "{}", type=dict[str, int])

    def finish(self, waiting: Waiting, seen: Mapping[str, int]) -> None:
        """A session that was requested again meanwhile keeps waiting."""
        with self._db.write() as connection:
            connection.execute(
                "UPDATE distilled_sessions SET failures = 0, distilled_at = ?1, seen = ?2,"
                " due_at = iif(requests = ?3, NULL, ?1 + ?4) WHERE session = ?5",
                (
                    self._now(),
                    msgspec.json.encode(seen).decode(),
                    waiting.requests,
                    _REPEAT_AFTER,
                    waiting.session,
                ),
            )

    def remove(self, session: str) -> None:
        with self._db.write() as connection:
            connection.execute("DELETE FROM distilled_sessions WHERE session = ?", (session,))

    def postpone(self, waiting: Waiting, failure: ModelFailed) -> None:
        """Both wait, since the fault may be the model's or lie in this one session."""
        with self._db.write() as connection:
            connection.execute(
                "UPDATE distilled_sessions SET failures = failures + 1, due_at = ?"
                " WHERE session = ?",
                (self._now() + _delay(waiting.failures, MICROS_PER_DAY), waiting.session),
            )
            usage = self.usage()
            retry_at = self._now() + _delay(usage.failures, _MODEL_RETRY_MAX)
            why = failure.problem, failure.next_step
            local_values.put(
                connection, _USAGE, Usage(usage.calls, usage.failures + 1, retry_at, *why)
            )

    def usage(self) -> Usage:
        with self._db.read() as connection:
            usage = local_values.get(connection, _USAGE, Usage) or Usage()
        now = self._now()
        usage.calls = [at for at in usage.calls if abs(now - at) < MICROS_PER_DAY]
        if not now < usage.retry_at <= now + _MODEL_RETRY_MAX:
            usage.retry_at = 0
        return usage

    def count_call(self) -> None:
        """Before the call, so that one during which this process dies counts too."""
        with self._db.write() as connection:
            usage = self.usage()
            usage.calls.append(self._now())
            local_values.put(connection, _USAGE, usage)

    def clear_failure(self) -> None:
        with self._db.write() as connection:
            local_values.put(connection, _USAGE, Usage(self.usage().calls))


def _delay(failures: int, longest: int) -> int:
    return min(_FIRST_RETRY_AFTER << min(failures, 20), longest)
