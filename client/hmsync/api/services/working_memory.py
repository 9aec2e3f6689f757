"""Keeps a session's working set in layers 0 and 1, so that it outlives a compacted context."""

from hmsync.api.base import Calls
from hmsync.lifecycle import working_set
from hmsync.model.memory import Memory


class WorkingMemory:
    def __init__(self, store: Calls) -> None:
        self._short_term = store._device.lifecycle.short_term
        self._scope = store._scope

    def observe(self, exchange: Memory) -> None:
        """Take in a turn that has just been stored. Doing it twice changes nothing."""
        working_set.observe(self._short_term, self._scope, exchange)

    def items(self, session: str) -> list[Memory]:
        """What the session holds: first what it was told to, then what its turns showed."""
        return working_set.items(self._short_term, self._scope, session)
