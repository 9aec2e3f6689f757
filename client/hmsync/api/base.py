"""What every group of calls has to work with."""

from collections.abc import Mapping
from typing import Any

from hmsync.api.device import Device
from hmsync.model.errors import NotAllowed, NotFound
from hmsync.model.filters import OWNER, Filters, Scope, parse_filters
from hmsync.model.memory import Memory
from hmsync.storage.reader import MemoryRef


class Calls:
    _device: Device
    _scope: Scope

    def _pulled(self) -> Device:
        """The device, for a read: with what other devices have written, if that is quick."""
        self._device.lifecycle.before_read()
        self._device.sync.before_read()
        return self._device

    def _owned(self) -> Device:
        """The device, for a call that reaches past one end user."""
        if self._scope != OWNER:
            raise NotAllowed(
                "A store from `for_user` reaches only that user's memories.",
                "Make this call on the store that it came from.",
            )
        return self._device

    def _filters(self, arguments: Mapping[str, Any]) -> Filters:
        return parse_filters(arguments, self._scope, self._device.core.clock)

    def _find(self, id: str) -> MemoryRef:
        """For a write. It pulls only for an unknown id, so as not to supersede unseen edits."""
        try:
            return self._device.core.reader.find(id, self._scope)
        except NotFound:
            return self._pulled().core.reader.find(id, self._scope)

    def _memory(self, place: MemoryRef) -> Memory:
        core = self._device.core
        with core.db.read():
            return core.reader.memory(core.reader.find(place.id, None, place.space).row)
