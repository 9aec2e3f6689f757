"""Whether a relay has anything new, as far as a live connection to it can tell."""

import random
import threading
from collections.abc import Callable
from time import monotonic
from typing import TYPE_CHECKING

from hmsync.sync.transport.http import Http
from hmsync.sync.transport.pacing import Backoff
from hmsync_protocol.messages import Changed

if TYPE_CHECKING:
    from hmsync.sync.transport.watch import Watcher

# For each space's id, a place in its roster log and one in its entry log.
Places = dict[bytes, tuple[int, int]]


class Listener:
    """Call it with `changed` held. `on_doubt` asks for a visit that no length calls for."""

    def __init__(
        self, http: Http, url: str, changed: threading.Condition, on_doubt: Callable[[], object]
    ) -> None:
        self._http, self._url, self._changed, self._on_doubt = http, url, changed, on_doubt
        self._backoff = Backoff(random.uniform)
        self._watcher: Watcher | None = None
        self._read: Places = {}
        self.heard: Places = {}

    @property
    def live(self) -> bool:
        return bool(self._read) and self.heard.keys() == self._read.keys()

    @property
    def behind(self) -> bool:
        return any(
            heard > read
            for space, lengths in self.heard.items()
            for heard, read in zip(lengths, self._read.get(space, (0, 0)), strict=True)
        )

    def visited(self, heard_before: Places, read: Places) -> None:
        """A relay that announces more than it serves must not keep the courier spinning."""
        self._read = read
        for space, lengths in heard_before.items():
            if self.heard.get(space) == lengths:
                self.heard[space] = read.get(space, (0, 0))

    def listen(self, session: str) -> None:
        """Connects, unless it already watches these very spaces or has just failed to."""
        from hmsync.sync.transport.watch import Watcher

        spaces = tuple(self._read)
        watching = self._watcher and self._watcher.spaces == spaces
        if not watching and monotonic() >= self._backoff.until:
            self.stop()
            self._watcher = Watcher(self._http, self._url, session, spaces, self._hear)

    def stop(self) -> None:
        if self._watcher:
            self._watcher.stop()
        self._watcher, self.heard = None, {}

    def _hear(self, watcher: "Watcher", notice: Changed | None) -> None:
        with self._changed:
            if watcher is not self._watcher:
                return
            if notice is None:
                if self.heard:
                    self._on_doubt()
                self.stop()
                self._backoff.fail(monotonic())
            elif notice.space in watcher.spaces:
                self._backoff.succeed()
                lengths, first = (notice.records, notice.entries), notice.space not in self.heard
                # Shorter logs mean a restored relay, or that this device has been removed.
                if (first and lengths != self._read.get(notice.space)) or not notice.records:
                    self._on_doubt()
                self.heard[notice.space] = lengths
            self._changed.notify_all()
