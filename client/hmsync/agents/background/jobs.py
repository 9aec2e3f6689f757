"""The background process's slow work, kept off the threads that answer hooks."""

import threading
import time
from collections.abc import Callable

from hmsync.agents.checkpoints import run_due_checkpoints
from hmsync.agents.hooks.handler import take_up_spool
from hmsync.agents.log import logging_failure
from hmsync.api.services.background_work import BackgroundWork
from hmsync.api.services.distilling import Distiller
from hmsync.store import Store

_ROUND_SECONDS = 60
_QUIET_SECONDS = 150
_FINISH_SECONDS_MAX = 2


class Jobs:
    """Takes up the spool, runs checkpoints, the language model and sleep, and embeds.

    Each has a thread of its own, since a model's download or a large import can take minutes.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._work = BackgroundWork(store)
        self._ending = threading.Event()
        self._asked_at = time.monotonic()
        self.is_warm = threading.Event()
        self._jobs = {
            "checkpoint": self._job("checkpoint", self._checkpoint),
            "embedding": self._job("embedding", self._embed),
            "language model": self._job("language model", self._distill),
        }

    def __enter__(self) -> None:
        self._work.stay_live()
        for thread, _ in self._jobs.values():
            thread.start()

    def __exit__(self, *exception: object) -> None:
        self._ending.set()
        self.ask()
        for thread, _ in self._jobs.values():
            # Whatever is cut short is still marked as due, for the next process.
            thread.join(_FINISH_SECONDS_MAX)

    def ask(self) -> None:
        """Has a round start now, rather than within the minute."""
        self._asked_at = time.monotonic()
        for _, asked in self._jobs.values():
            asked.set()

    def _job(self, name: str, work: Callable[[], None]) -> tuple[threading.Thread, threading.Event]:
        asked = threading.Event()

        def repeat() -> None:
            while not self._ending.is_set():
                asked.clear()
                with logging_failure(self._store.home, name):
                    work()
                asked.wait(0 if self._ending.is_set() else _ROUND_SECONDS)

        return threading.Thread(target=repeat, name=f"hmsync-{name}", daemon=True), asked

    def _checkpoint(self) -> None:
        take_up_spool(self._store, _ROUND_SECONDS)
        if run_due_checkpoints(self._store):
            _, asked = self._jobs["language model"]
            asked.set()
        if time.monotonic() - self._asked_at > _QUIET_SECONDS:
            self._work.sleep_if_due()

    def _distill(self) -> None:
        Distiller(self._store).run_due(self._ending)

    def _embed(self) -> None:
        try:
            self._work.warm()
        finally:
            self.is_warm.set()
        self._work.warm_reranker()
        if self._store.index_status().problem is None:
            self._store.index()
