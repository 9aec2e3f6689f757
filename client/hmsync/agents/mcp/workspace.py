"""What every tool works with: the store, and the project that the agent is in."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmsync.api.inside import Inside
from hmsync.model.projects import short_name
from hmsync.storage.repositories import project_at
from hmsync.store import Store

SOURCE = "mcp"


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
        return Inside(self.store).full_name(given) if given else None

    @contextmanager
    def transaction(self) -> Iterator[Inside]:
        """All or nothing, and on what other devices have written.

        Read through what it gives: the store's own reads would wait for a relay, under the lock.
        """
        inside = Inside(self.store)
        with inside.pulled().core.db.write():
            yield inside

    def close(self) -> None:
        if self._store:
            self._store.close()
