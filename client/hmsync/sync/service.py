"""Sync as the rest of the device sees it."""

from collections.abc import Callable, Sequence

from hmsync.storage.core import Core
from hmsync.storage.reader import Located


class Sync:
    def __init__(self, core: Core, embed: Callable[[Sequence[int]], None]) -> None:
        self._core = core
        self._embed = embed

    def before_read(self) -> None:
        """Pull briefly, unless a live connection shows that this device is current."""

    def purge(self, places: Sequence[Located]) -> None:
        core = self._core
        with core.ledger.batch():
            for space in {place.space for place in places}:
                ids = [place.id for place in places if place.space == space]
                core.ledger.purge(core.spaces.get(space), ids)
        core.ledger.scrub()

    def close(self) -> None:
        pass
