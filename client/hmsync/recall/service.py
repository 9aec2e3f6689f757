"""Recall as the rest of the device sees it."""

from collections.abc import Sequence

from hmsync.storage.core import Core


class Recall:
    def __init__(self, core: Core) -> None:
        self._core = core

    def embed(self, rows: Sequence[int]) -> None:
        """Give these memories their vectors now."""

    def close(self) -> None:
        pass
