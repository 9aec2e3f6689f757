"""Starts a sleep once a store that has changed is left alone."""

import logging
import threading
import time
from collections.abc import Callable

from hmsync.model.errors import HmsyncError

logger = logging.getLogger(__name__)

# A process that uses more of a core than this is at work on something, such as indexing.
_BUSY_SHARE = 0.1


class IdleTimer:
    def __init__(self, seconds: float, sleep: Callable[[], object]) -> None:
        self._seconds = seconds
        self._sleep = sleep
        self._active = False
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None

    def reset(self) -> None:
        """Restart the wait. The thread lives only while there may be something to sleep on."""
        with self._lock:
            self._active = True
            if not (self._closed.is_set() or (self._thread and self._thread.is_alive())):
                self._thread = threading.Thread(target=self._run, name="hmsync-sleep", daemon=True)
                self._thread.start()

    def close(self) -> None:
        """A sleep that is under way stops at its next transaction, and the next one carries on."""
        self._closed.set()
        if thread := self._thread:
            thread.join(timeout=0.2)

    def _run(self) -> None:
        while self._carries_on():
            used = time.process_time()
            if self._closed.wait(self._seconds):
                return
            if time.process_time() - used > _BUSY_SHARE * self._seconds:
                self._active = True
            if not self._active:
                self._sleep_once()

    def _carries_on(self) -> bool:
        with self._lock:
            active, self._active = self._active, False
            if not active:
                self._thread = None
            return active

    def _sleep_once(self) -> None:
        try:
            self._sleep()
        except HmsyncError as error:
            if not self._closed.is_set():
                logger.warning("An automatic sleep stopped: %s", error)
