"""The scheduler's threads, clock and sockets. The simulator passes in its own instead."""

import random
import threading
import time
import weakref
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, TypeVar

from hmsync.settings.sync import SyncSettings
from hmsync.storage import forking
from hmsync.sync.transport import racing
from hmsync.sync.transport.http import Http
from hmsync_protocol.messages import Changed

if TYPE_CHECKING:
    from hmsync.sync.scheduling.worker import RelayWorker

T = TypeVar("T")

# A fork waits this long for a thread that may be importing a module, which would hang the child.
FORK_WAIT_SECONDS = 5
# `time.monotonic` stops while the computer sleeps, except on Windows. These clocks do not.
_CLOCK = getattr(time, "CLOCK_BOOTTIME", getattr(time, "CLOCK_MONOTONIC", None))


class Runtime:
    def __init__(self, settings: SyncSettings) -> None:
        self.http = Http(settings)
        self._threads = weakref.WeakKeyDictionary["RelayWorker", threading.Thread]()

    def now(self) -> float:
        return time.monotonic() if _CLOCK is None else time.clock_gettime(_CLOCK)

    def jitter(self) -> float:
        return random.uniform(0.5, 1)

    def wait(self, changed: threading.Condition, seconds: float) -> None:
        changed.wait(seconds)

    def start(self, worker: "RelayWorker", changed: threading.Condition) -> None:
        """Each relay has a thread of its own, so that a slow one delays no other."""

        def run() -> None:
            while not worker.stopped:
                with changed:
                    while not worker.stopped and (left := worker.state.alarm - self.now()) > 0:
                        changed.wait(left)
                with forking.postponed(FORK_WAIT_SECONDS):
                    worker.on_alarm()

        self._threads[worker] = _start_thread(run, "hmsync-sync")

    def in_background(self, work: Callable[[], T]) -> Callable[[], T]:
        """Returns what waits for the result."""
        return racing.start(work, "hmsync-prefetch").result

    def watch(
        self,
        url: str,
        session: str,
        spaces: tuple[bytes, ...],
        on_notice: Callable[[Changed | None], None],
    ) -> Callable[[], None]:
        """Opens a socket, and returns what closes it. `on_notice` gets None when it has ended."""
        from hmsync.sync.transport.watch import Watch

        watch = Watch(self.http, url, session, spaces, on_notice)
        _start_thread(watch.run, "hmsync-watch")
        return watch.stop

    def close(self, awaited: Iterable["RelayWorker"], seconds: float) -> None:
        for worker in awaited:
            self._threads[worker].join(seconds)
        self.http.close()


def _start_thread(run: Callable[[], None], name: str) -> threading.Thread:
    thread = threading.Thread(target=run, name=name, daemon=True)
    thread.start()
    return thread
