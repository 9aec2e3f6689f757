"""What every tool works with: the store, and the project that the agent is in."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hmsync.model.filters import OWNER
from hmsync.model.memory import Memory
from hmsync.model.projects import short_name
from hmsync.recall.projects import full_name
from hmsync.storage.repositories import project_at
from hmsync.store import Store

SOURCE = "mcp"


class Reads:
    """Reads inside a transaction. The store's own would each wait for a relay, under the lock."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def get(self, id: str) -> Memory:
        return self._store._memory(self._store._device.core.reader.find(id, OWNER))

    def matching(self, **filters: Any) -> list[Memory]:
        return self._store._device.core.reader.matching(self._store._filters(filters))


class Workspace:
    def __init__(self, home: Path, project: str | None) -> None:
        self._home = home
        self._project = project
        self._store: Store | None = None
        self._opening = threading.Lock()

    @property
    def store(self) -> Store:
        """Opened on first use: a host shows a tool's error, but not why a server did not start."""
        with self._opening:
            self._store = self._store or Store(self._home)
            return self._store

    def project(self, given: str | None) -> str | None:
        """The agent's own project, unless it gives a name, a folder, or "" for none."""
        if given is None:
            return self._project
        if Path(given).is_absolute():
            return project_at(Path(given))
        if self._project and given == short_name(self._project):
            return self._project
        self.store._filters({"project": given})
        return full_name(self.store._device.core, given, OWNER) if given else None

    @contextmanager
    def transaction(self) -> Iterator[Reads]:
        """All or nothing, and on what other devices have written."""
        with self.store._pulled().core.db.write():
            yield Reads(self.store)

    def close(self) -> None:
        if self._store:
            self._store.close()
