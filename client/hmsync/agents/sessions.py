"""What is kept of each host session between one hook and the next."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

import msgspec

from hmsync.api.inside import Inside
from hmsync.model.times import from_micros, to_micros
from hmsync.store import Store

_KEPT_FOR = timedelta(days=30)


class Session(msgspec.Struct):
    id: str
    host: str = ""
    project: str | None = None
    prompt: str = ""  # redacted, and waiting for its reply
    reply_hash: str = ""  # of the reply to the last such prompt
    shown: list[str] = []  # memories that are in the model's context already
    unsettled: list[str] = []  # exchanges that no checkpoint has seen
    wants_checkpoint: bool = False
    was_compacted: bool = False


class Sessions:
    def __init__(self, store: Store) -> None:
        self._core = Inside(store).core

    def get(self, id: str) -> Session:
        with self._core.db.read() as connection:
            state = connection.execute("SELECT state FROM agent_sessions WHERE id = ?", (id,)).get
        return msgspec.msgpack.decode(state, type=Session) if state else Session(id)

    @contextmanager
    def changing(self, id: str) -> Iterator[Session]:
        """One transaction, which also takes in whatever is written to the store meanwhile."""
        with self._core.db.write() as connection:
            session = self.get(id)
            yield session
            is_unfinished = bool(session.prompt or session.unsettled)
            connection.execute(
                "REPLACE INTO agent_sessions VALUES (?, ?, ?, ?)",
                (id, self._core.now(), is_unfinished, msgspec.msgpack.encode(session)),
            )

    def unfinished(self) -> list[tuple[Session, timedelta]]:
        """Each with the time since its last event."""
        with self._core.db.read() as connection:
            rows = connection.execute("SELECT state, seen_at FROM agent_sessions WHERE unfinished")
            return [
                (msgspec.msgpack.decode(state, type=Session), self.now() - from_micros(seen_at))
                for state, seen_at in rows
            ]

    def drop_old(self) -> None:
        with self._core.db.write() as connection:
            connection.execute(
                "DELETE FROM agent_sessions WHERE seen_at < ? AND NOT unfinished",
                (to_micros(self.now() - _KEPT_FOR),),
            )

    def now(self) -> datetime:
        return self._core.clock()
