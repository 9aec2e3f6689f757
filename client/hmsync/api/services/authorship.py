"""Who did what to a memory."""

from hmsync.api.base import Calls
from hmsync.model.memory import Revision
from hmsync.storage import lineage


class Authorship:
    def __init__(self, store: Calls) -> None:
        self._store = store

    def revisions(self, id: str) -> list[Revision]:
        """Each edit, forgetting and restoring, oldest first."""
        return lineage.revisions(self._store._device.core, id, self._store._scope)
