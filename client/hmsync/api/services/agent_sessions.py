"""What is kept of each host session between one hook and the next, and when it was paused."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import msgspec

from hmsync.api.base import Calls
from hmsync.model.drafts import parse_changes, parse_draft
from hmsync.model.filters import OWNER, Filters
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.times import from_micros, to_micros
from hmsync.storage.database import BUSY_SECONDS_MAX

PAUSE_TAG = "recording-paused"

_KEPT_FOR = timedelta(days=30)
_NEVER = datetime.max.replace(tzinfo=UTC)


class SessionState(msgspec.Struct):
    """It stays on this device."""

    id: str
    host: str = ""
    project: str | None = None
    folder: str = ""  # where the session began
    prompt: str = ""  # redacted, and waiting for its reply
    reply_hash: str = ""  # of the reply to the last such prompt
    # Ids of the exchanges that no checkpoint has seen.
    new_exchanges: list[str] = msgspec.field(default_factory=list, name="unsettled")
    wants_checkpoint: bool = False


class AgentSessions:
    """None of these calls waits for a relay."""

    def __init__(self, store: Calls) -> None:
        self._core = store._owned().core

    def get(self, id: str) -> SessionState:
        with self._core.db.read() as connection:
            state = connection.execute("SELECT state FROM agent_sessions WHERE id = ?", (id,)).get
        return _decode(state) if state else SessionState(id)

    @contextmanager
    def changing(self, id: str, timeout: float = BUSY_SECONDS_MAX) -> Iterator[SessionState]:
        """One transaction, which also takes in whatever is written to the store meanwhile.

        Raises `StorageBusy` if another writer has not finished within `timeout` seconds.
        """
        with self._core.db.write(timeout) as connection:
            session = self.get(id)
            yield session
            is_unfinished = bool(session.prompt or session.new_exchanges)
            connection.execute(
                "REPLACE INTO agent_sessions VALUES (?, ?, ?, ?)",
                (id, self._core.now(), is_unfinished, msgspec.msgpack.encode(session)),
            )

    def unfinished(self) -> list[tuple[SessionState, timedelta]]:
        """Those with a waiting prompt or new exchanges, each with the time since its last event."""
        now = self._core.clock()
        with self._core.db.read() as connection:
            rows = connection.execute("SELECT state, seen_at FROM agent_sessions WHERE unfinished")
            return [(_decode(state), now - from_micros(seen_at)) for state, seen_at in rows]

    def drop_old(self) -> None:
        with self._core.db.write() as connection:
            connection.execute(
                "DELETE FROM agent_sessions WHERE seen_at < ? AND NOT unfinished",
                (to_micros(self._core.clock() - _KEPT_FOR),),
            )

    def memory_count(self, project: str | None) -> int:
        return self._core.reader.count(Filters(project=project or ""))

    def pause(self, id: str, since: datetime) -> None:
        """Turns that begin from `since` on are not recorded, until `resume`.

        The pause is a memory that has already ended. So it syncs, and holds for an import on any
        device, but is never recalled.
        """
        draft = {"text": "Recording was paused.", "session": id, "tags": [PAUSE_TAG]}
        with self._core.db.write():
            if not self.is_paused(id, since):
                ended = {"at": since, "valid_until": since, "project": self.get(id).project}
                self._core.writer.add([parse_draft(draft | ended)], OWNER)

    def resume(self, id: str) -> None:
        changes = parse_changes({"meta": {"resumed_at": self._core.now()}})
        with self._core.db.write():
            for pause in self._pauses(id):
                if _end_of(pause) == _NEVER:
                    self._core.writer.edit(self._core.reader.find(pause.id, OWNER), changes)

    def is_paused(self, id: str, at: datetime | None = None) -> bool:
        at = at or self._core.clock()
        return any(pause.at <= at < _end_of(pause) for pause in self._pauses(id))

    def was_ever_paused(self, id: str) -> bool:
        return bool(self._pauses(id))

    def _pauses(self, id: str) -> list[Memory]:
        filters = Filters(space=PERSONAL, session=id, kind="note", tags=(PAUSE_TAG,), status="any")
        return self._core.reader.matching(filters, None)


def _decode(state: bytes) -> SessionState:
    return msgspec.msgpack.decode(state, type=SessionState)


def _end_of(pause: Memory) -> datetime:
    resumed_at = pause.meta.get("resumed_at")
    return from_micros(resumed_at) if isinstance(resumed_at, int) else _NEVER
