"""What a process that serves hooks does with a store, besides reading and writing it."""

from hmsync.api.base import Calls
from hmsync.model.filters import OWNER


class BackgroundWork:
    def __init__(self, store: Calls) -> None:
        self._device = store._owner_device()

    def keywords_only(self) -> None:
        """From now on, do without the model in this process. Stored vectors are kept."""
        self._device.recall.model.enabled = False

    def warm(self) -> None:
        """Load the embedding model and the index now, rather than at the first search."""
        self._device.recall.warm()

    def warm_reranker(self) -> None:
        """The first time on a machine, this downloads it."""
        self._device.recall.warm_reranker()

    def sleep_if_due(self) -> None:
        self._device.lifecycle.sleep_if_due(OWNER)

    def push(self) -> None:
        """Start sending what is waiting, whichever process wrote it."""
        self._device.sync.wake()

    def stay_live(self) -> None:
        """Listen for other devices' changes from now on."""
        self._device.sync.stay_live()
