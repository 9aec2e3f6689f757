"""The background process's slow work, kept off the threads that answer hooks."""

import threading
import time
from collections.abc import Callable

from hmsync.agents.checkpoints import run_due_checkpoints
from hmsync.agents.log import log, logging_failure
from hmsync.api.inside import Inside
from hmsync.model.filters import OWNER
from hmsync.store import Store

_ROUND_SECONDS = 60
_QUIET_SECONDS = 150
_FINISH_SECONDS_MAX = 2


class Upkeep:
    """Runs checkpoints and sleep, and keeps the model loaded and the vectors current.

    Each has a thread of its own, since a model's download or a large import can take minutes.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._is_ending = False
        self._asked_at = time.monotonic()
        self.is_warm = threading.Event()
        self._chores = [
            self._chore("checkpoint", self._checkpoint),
            self._chore("embedding", self._embed),
        ]

    def __enter__(self) -> None:
        Inside(self._store).device.sync.stay_live()
        for thread, _ in self._chores:
            thread.start()

    def __exit__(self, *exception: object) -> None:
        self._is_ending = True
        self.ask()
        for thread, _ in self._chores:
            # Whatever is cut short is still marked as due, for the next process.
            thread.join(_FINISH_SECONDS_MAX)

    def ask(self) -> None:
        """Has a round start now, rather than within the minute."""
        self._asked_at = time.monotonic()
        for _, asked in self._chores:
            asked.set()

    def _chore(
        self, name: str, work: Callable[[], None]
    ) -> tuple[threading.Thread, threading.Event]:
        asked = threading.Event()

        def repeat() -> None:
            while not self._is_ending:
                asked.clear()
                with logging_failure(self._store.home, name):
                    work()
                asked.wait(0 if self._is_ending else _ROUND_SECONDS)

        return threading.Thread(target=repeat, name=f"hmsync-{name}", daemon=True), asked

    def _checkpoint(self) -> None:
        for checkpoint in run_due_checkpoints(self._store):
            for notice in checkpoint.notices:
                log(self._store.home, f"checkpoint: {notice}")
        if time.monotonic() - self._asked_at > _QUIET_SECONDS:
            Inside(self._store).device.lifecycle.sleep_if_due(OWNER)

    def _embed(self) -> None:
        try:
            Inside(self._store).warm()
        finally:
            self.is_warm.set()
        if self._store.index_status().problem is None:
            self._store.index()
