"""What every tool works with: the store, and the project and branch that the agent is in."""

import threading
from pathlib import Path

from hmsync.api.services.jobs import confirm_writes
from hmsync.api.services.places import locate, project_at
from hmsync.api.services.transactions import LocalReads
from hmsync.model.projects import short_name
from hmsync.store import Store

SOURCE = "mcp"


class Workspace:
    def __init__(
        self,
        home: Path,
        project: str | None,
        folder: Path | None = None,
        *,
        needs_roots: bool = False,
        store: Store | None = None,
    ) -> None:
        self.home = home
        self.folder = folder
        self.needs_roots = needs_roots  # Only the client knows the folder.
        self._project = project
        self._store = store
        self._opening = threading.Lock()

    @property
    def store(self) -> Store:
        """Opened on first use: a host shows a tool's error, but not why a server did not start."""
        with self._opening:
            self._store = self._store or Store(self.home)
            return self._store

    def move_to(self, folder: Path | None) -> None:
        self.folder, self._project = folder, project_at(folder) if folder else None

    def project(self, given: str | None) -> str | None:
        """The agent's own project, unless it gives a name, a folder, or "" for none."""
        if given is None:
            return self._project
        if Path(given).is_absolute():
            return project_at(Path(given))
        if self._project and given == short_name(self._project):
            return self._project
        return LocalReads(self.store).full_project_name(given) if given else None

    def filter(self, project: str | None) -> str | None:
        """As `project`, where "*" stands for all of them."""
        return None if project == "*" else self.project(project)

    def branch(self, project: str | None) -> str | None:
        """The branch that is checked out now, if the project's folder is known."""
        if project and Path(project).is_absolute():
            return locate(project).branch
        is_own = self._project and self.project(project) == self._project
        return locate(self.folder).branch if self.folder and is_own else None

    def confirm_writes(self) -> None:
        if self._store:
            confirm_writes(self._store)

    def close(self) -> None:
        if self._store:
            self._store.close()
