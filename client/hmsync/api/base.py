"""What every group of calls has to work with."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from hmsync.api.device import Device
from hmsync.model.errors import NotAllowed, NotFound
from hmsync.model.filters import OWNER, Filters, Scope, parse_filters
from hmsync.model.memory import PERSONAL, Memory
from hmsync.storage import restrictions
from hmsync.storage.reader import MemoryRef


class Calls:
    _device: Device
    _scope: Scope

    def _synced_device(self) -> Device:
        """The device, for a read: with what other devices have written, if that is quick."""
        self._device.lifecycle.before_read()
        self._device.sync.before_read()
        return self._device

    def _owner_device(self) -> Device:
        """The device, for a call that reaches past one end user."""
        if self._scope != OWNER:
            raise NotAllowed(
                "A store from `for_user` reaches only that user's memories.",
                "Make this call on the store that it came from.",
            )
        return self._device

    def _synced_owner_device(self) -> Device:
        self._owner_device()
        return self._synced_device()

    def _filters(self, arguments: Mapping[str, Any]) -> Filters:
        return parse_filters(arguments, self._scope, self._device.core.clock)

    def _kept(self, arguments: Mapping[str, Any]) -> Filters:
        """For listing. A person, though not their agent, still sees a space they are out of."""
        return replace(self._filters(arguments), with_removed=not restrictions.is_agent())

    def _placed(self, arguments: Mapping[str, Any]) -> Mapping[str, Any]:
        """A write's arguments. A job's `personal` reaches no relay, so it writes to its key's."""
        job = self._device.job
        if not job or not isinstance(arguments, Mapping):
            return arguments
        name = self._device.core.spaces.get(job.space).name
        space = arguments.get("space")
        # An agent's own copy of what it proposed is personal, and can be replaced or added to.
        if space is None or (space == PERSONAL and arguments.get("parent")):
            return {**arguments, "space": name}
        if space != PERSONAL or arguments.get("replaces"):
            return arguments
        raise NotAllowed(
            "An access key does not open `personal`.",
            f"Leave out the space, to write to {name!r}.",
        )

    def _find(self, id: str) -> MemoryRef:
        """For a write. It pulls only for an unknown id, so as not to supersede unseen edits."""
        try:
            return self._device.core.reader.find(id, self._scope)
        except NotFound:
            return self._synced_device().core.reader.find(id, self._scope)

    def _memory(self, place: MemoryRef) -> Memory:
        core = self._device.core
        with core.db.read():
            return core.reader.memory(core.reader.find(place.id, None, place.space).row)
