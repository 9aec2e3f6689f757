"""What `hmsync.transfer` needs of a `Store`, beyond its public calls."""

from hmsync.api.base import Calls
from hmsync.api.device import Device
from hmsync.model.filters import Scope


def reach(store: Calls) -> tuple[Device, Scope]:
    """The device, with what others have written if that is quick, and whose memories it shows."""
    return store._pulled(), store._scope


def whole_device(store: Calls) -> Device:
    """Refused for a store that is confined to one end user."""
    return store._owned()
