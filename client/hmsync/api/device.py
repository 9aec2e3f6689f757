"""The parts of an open device, put together."""

from contextlib import ExitStack

from hmsync.lifecycle.service import Lifecycle
from hmsync.recall.service import Recall
from hmsync.storage.core import Core
from hmsync.sync.service import Sync


class Device:
    def __init__(self, core: Core) -> None:
        self.core = core
        self.recall = Recall(core)
        self.lifecycle = Lifecycle(core, self.recall, lambda space: self.sync.is_current(space))
        # Last, so that every index is in place before anything is received.
        self.sync: Sync = Sync(core)
        # These run in reverse: what lifecycle writes on closing is still sent.
        self._closing = ExitStack()
        for close in (core.db.close, self.recall.close, self.sync.close, self.lifecycle.close):
            self._closing.callback(close)

    def close(self) -> None:
        self._closing.close()
