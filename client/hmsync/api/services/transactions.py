"""Several reads and writes of a store as one: all of the writes happen, or none."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hmsync.api.base import Calls
from hmsync.model.memory import Memory
from hmsync.recall.projects import full_name


class LocalReads:
    """Reads that do not sync first. `Store`'s own would wait for a relay while holding the lock."""

    def __init__(self, store: Calls) -> None:
        self._store = store
        self._core = store._owner_device().core

    def get(self, id: str) -> Memory:
        return self._store._memory(self._core.reader.find(id, self._store._scope))

    def matching(self, **filters: Any) -> list[Memory]:
        """As `Store.list`."""
        return self._core.reader.matching(self._store._filters(filters), None)

    def full_project_name(self, short_name: str) -> str:
        self._store._filters({"project": short_name})
        return full_name(self._core, short_name, self._store._scope)


@contextmanager
def transaction(store: Calls) -> Iterator[LocalReads]:
    """Syncs, then takes the write lock. Write through the store, and read through what it gives."""
    with store._synced_device().core.db.write():
        yield LocalReads(store)
