"""Tells the life cycle how memories were used in an agent's work."""

from collections.abc import Iterable

from hmsync.api.base import Calls
from hmsync.lifecycle import statements
from hmsync.model.memory import Memory
from hmsync.model.sessions import USEFUL_TAG, WRONG_TAG, Verdict


class Usage:
    def __init__(self, store: Calls) -> None:
        self._store = store

    def shown(self, ids: Iterable[str]) -> None:
        """These whole ids were put before an agent. That keeps them out of the archive."""
        self._store._device.lifecycle.recalls.count_shown(ids)

    def mark(self, id: str, verdict: Verdict | None) -> Memory:
        """Set or clear a verdict. "useful" also counts as a use, and confirms a statement."""
        device, place = self._store._device, self._store._find(id)
        wanted = {"useful": {USEFUL_TAG}, "wrong": {WRONG_TAG}, None: set()}[verdict]
        with device.core.ledger.batch():
            held = {USEFUL_TAG, WRONG_TAG}.intersection(device.core.writer.state(place).tags)
            if held != wanted:
                device.core.writer.change(
                    place, added={"tags": (*wanted - held,)}, removed={"tags": (*held - wanted,)}
                )
            if USEFUL_TAG in wanted - held:
                statements.confirm(device.core, place)
                device.lifecycle.recalls.use(place)
        return self._store._memory(place)
