"""Deleting a space for all its members, and from its relays."""

from hmsync.api.base import Calls
from hmsync.model.deletion import Deletion
from hmsync.sync.spaces import deleting


class SpaceDeletion:
    def __init__(self, store: Calls) -> None:
        self._sync = store._owner_device().sync

    def delete(self, name: str) -> Deletion:
        """As an admin. It cannot be undone. `personal` keeps its memories on each device."""
        return deleting.delete(self._sync.replicas, self._sync.scheduler, name)
