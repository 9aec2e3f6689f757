"""What ties one memory to others."""

from hmsync.api.base import Calls
from hmsync.model.memory import Hit


def related_hits(store: Calls, id: str, limit: int) -> list[Hit]:
    """As `Store.related`, with the evidence for each."""
    return store._synced_device().recall.related(id, store._scope, limit)
