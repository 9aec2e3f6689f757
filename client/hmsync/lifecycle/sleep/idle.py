"""Starts a sleep once a store that has changed is left alone."""

import logging
import threading
import time
from collections.abc import Callable

from hmsync.model.errors import HmsyncError
from hmsync.storage import forking

logger = logging.getLogger(__name__)

# A process that uses more of a core than this is at work on something, such as indexing.
_BUSY_SHARE = 0.1


class IdleTimer:
    _lock: threading.Lock
    _closed: threading.Event
    _thread: threading.Thread | None

    def __init__(self, seconds: float, sleep: Callable[[], object]) -> None:
        self._seconds = seconds
        self._sleep = sleep
        self._start_afresh()
        forking.in_child(self._start_afresh)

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

    def _start_afresh(self) -> None:
        self._active = False
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._thread = None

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
            # Sleep imports its modules as it starts, and a child must not inherit half of one.
            with forking.postponed(5):
                self._sleep()
        except HmsyncError as error:
            if not self._closed.is_set():
                logger.warning("An automatic sleep stopped: %s", error)
