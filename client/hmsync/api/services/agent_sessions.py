"""What is kept of each host session between one hook and the next, and when it was paused."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property

import msgspec

from hmsync.api.base import Calls
from hmsync.model.drafts import parse_changes, parse_draft
from hmsync.model.filters import OWNER, Filters
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.times import from_micros, to_micros
from hmsync.recall.projects import full_name
from hmsync.storage.database import BUSY_SECONDS_MAX
from hmsync.transcripts import Action, Position

PAUSE_TAG = "recording-paused"

_KEPT_FOR = timedelta(days=30)
_MARKS_MAX, _MARK_CHARS = 1_000, 10  # for one pause: the starts of its turns' ids
_NEVER = datetime.max.replace(tzinfo=UTC)
_SAVE = """
    INSERT INTO agent_sessions VALUES (?1, ?2, ?3, ?4)
    ON CONFLICT DO UPDATE SET seen_at = iif(?5, ?2, seen_at), unfinished = ?3, state = ?4
"""


class SessionState(msgspec.Struct, omit_defaults=True):
    """It stays on this device, and its texts are already fit to store."""

    id: str
    host: str = ""
    project: str | None = None
    folder: str = ""  # where the session began
    branch: str | None = None
    recent_events: list[str] = []  # their ids, since one can come both directly and from the spool

    transcript: str = ""
    position: Position | None = None  # how far the transcript has been read
    last_turn_at: datetime | None = None  # of the turn at that position
    was_off: bool = False  # capture, at the last event
    unrecorded_until: datetime | None = None  # the turns begun by then are left out

    # The turn that is running.
    prompt: str = ""  # waiting for its reply
    prompted_at: datetime | None = None
    actions: list[Action] = []  # from tool events, if the host has no transcript
    is_withholding: bool = False  # the person's last prompt was off the record
    reply_hash: str = ""  # of the last reply
    answered_turn: str = ""  # the transcript's turn that it ended
    automatic_prompts: list[str] = []  # hashes of the latest prompts that nobody typed

    # For the next checkpoint.
    new_exchanges: list[str] = msgspec.field(default_factory=list, name="unsettled")  # 0.1.0
    exchanges_added: int = 0
    title: str = ""  # the host's
    summary: str = ""  # the host's, from a compaction
    has_private: bool = False  # so the host's title and summary may repeat what is private
    wants_checkpoint: bool = False
    has_ended: bool = False
    needs_closing: bool = False  # it has had exchanges since it last ended or went quiet

    @property
    def is_unfinished(self) -> bool:
        return bool(self.prompt or self.new_exchanges or self.summary or self.needs_closing)


class AgentSessions:
    """None of these calls waits for a relay."""

    def __init__(self, store: Calls) -> None:
        self._core = store._owner_device().core

    def now(self) -> datetime:
        return self._core.clock()

    def get(self, id: str) -> SessionState:
        with self._core.db.read() as connection:
            state = connection.execute("SELECT state FROM agent_sessions WHERE id = ?", (id,)).get
        return _decode(state) if state else SessionState(id)

    @contextmanager
    def changing(
        self, id: str, timeout: float = BUSY_SECONDS_MAX, *, is_event: bool = True
    ) -> Iterator[SessionState]:
        """One transaction, which also takes in whatever is written to the store meanwhile.

        Raises `StorageBusy` if another writer has not finished within `timeout` seconds. Only a
        host's event counts as activity in the session.
        """
        with self._core.db.write(timeout) as connection:
            session = self.get(id)
            yield session
            state, now = msgspec.msgpack.encode(session), self._core.now()
            connection.execute(_SAVE, (id, now, session.is_unfinished, state, is_event))

    def unfinished(self) -> list[tuple[SessionState, timedelta]]:
        """Each with the time since its last event."""
        now = self._core.clock()
        with self._core.db.read() as connection:
            rows = connection.execute("SELECT state, seen_at FROM agent_sessions WHERE unfinished")
            return [(_decode(state), now - from_micros(seen_at)) for state, seen_at in rows]

    def last_heard(self, project: str | None) -> str | None:
        """The project's session whose hooks ran last on this device."""
        name = project and full_name(self._core, project, OWNER)
        with self._core.db.read() as connection:
            rows = connection.execute("SELECT state FROM agent_sessions ORDER BY seen_at DESC")
            states = [_decode(state) for (state,) in rows]
        return next((state.id for state in states if state.project == name), None)

    def last_recorded(self, project: str | None, *, anywhere: bool = False) -> str | None:
        """The session of the project's last exchange. With `anywhere`, else of any project's."""
        name = full_name(self._core, project, OWNER) if project else ""
        for chosen in (name, None) if anywhere else (name,):
            filters = Filters(space=PERSONAL, project=chosen, kind="exchange")
            for exchange in self._core.reader.matching(filters, 1):
                return exchange.session
        return None

    def exchanges(self, id: str, limit: int | None = None) -> list[Memory]:
        """The latest, oldest first."""
        filters = Filters(space=PERSONAL, session=id, kind="exchange")
        return self._core.reader.matching(filters, limit)[::-1]

    def exchange(self, memory_id: str) -> Memory:
        return self._core.reader.memory(self._core.reader.find(memory_id, OWNER).row)

    def exchange_count(self, id: str) -> int:
        return self._core.reader.count(Filters(space=PERSONAL, session=id, kind="exchange"))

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
        with self._core.db.write():
            for pause in self._pauses(id):
                if _end_of(pause) == _NEVER:
                    self._add_meta(pause, resumed_at=self._core.now())

    def is_paused(self, id: str, at: datetime | None = None) -> bool:
        return self._pause_at(id, at) is not None

    def note_left_out(self, id: str, at: datetime | None, turn: str) -> None:
        """A forked or resumed session repeats a paused turn, under a session id with no pause."""
        pause, mark = self._pause_at(id, at), turn[:_MARK_CHARS]
        if pause and mark not in (marks := _marks_of(pause)):
            self._add_meta(pause, turns=[*marks, mark][-_MARKS_MAX:])

    def was_left_out(self, turn: str) -> bool:
        """Whether any session's pause had kept out that turn, when this was first asked."""
        return turn[:_MARK_CHARS] in self._left_out

    def was_ever_paused(self, id: str) -> bool:
        return bool(self._pauses(id))

    @cached_property
    def _left_out(self) -> set[str]:
        return {mark for pause in self._pauses(None) for mark in _marks_of(pause)}

    def _add_meta(self, pause: Memory, **meta: object) -> None:
        changes = parse_changes({"meta": pause.meta | meta})
        self._core.writer.edit(self._core.reader.find(pause.id, OWNER), changes)

    def _pause_at(self, id: str, at: datetime | None) -> Memory | None:
        at = at or self._core.clock()
        return next((pause for pause in self._pauses(id) if pause.at <= at < _end_of(pause)), None)

    def _pauses(self, id: str | None) -> list[Memory]:
        filters = Filters(space=PERSONAL, session=id, kind="note", tags=(PAUSE_TAG,), status="any")
        return self._core.reader.matching(filters, None)


def _decode(state: bytes) -> SessionState:
    return msgspec.msgpack.decode(state, type=SessionState)


def _marks_of(pause: Memory) -> list[str]:
    marks = pause.meta.get("turns")
    return list(map(str, marks)) if isinstance(marks, list) else []


def _end_of(pause: Memory) -> datetime:
    resumed_at = pause.meta.get("resumed_at")
    return from_micros(resumed_at) if isinstance(resumed_at, int) else _NEVER
