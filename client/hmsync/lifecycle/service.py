"""The life cycle as the rest of the device sees it."""

from hmsync.recall.service import Recall
from hmsync.storage.core import Core


class Lifecycle:
    def __init__(self, core: Core, recall: Recall) -> None:
        self._core = core
        self._recall = recall

    def close(self) -> None:
        pass
