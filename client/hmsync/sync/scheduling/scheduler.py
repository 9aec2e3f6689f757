"""A worker for each relay, and how long a read, a sync or a close waits for them."""

import math
import threading
from collections.abc import Callable, Iterable
from functools import partial

from hmsync.model.sync_reports import OnProgress, Progress, SyncReport
from hmsync.settings.sync import SyncSettings
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import status
from hmsync.sync.replicas import Replicas
from hmsync.sync.scheduling.machine import Backoff, Request, Signal, State
from hmsync.sync.scheduling.worker import RelayWorker
from hmsync.sync.tables import relay_state
from hmsync.sync.transport.runtime import Runtime

# Once one relay of every space has answered, the others get only this much longer.
_OTHERS_SECONDS_READ, _OTHERS_SECONDS_CLOSE, _OTHERS_SECONDS_SYNC = 0.05, 0.3, 1.5
# A read tries a failed relay again this soon, whatever the back-off, if it failed quickly.
_READ_RETRY_SECONDS = 2.0
_RETRY_AFTER_SECONDS_AWAITED = 10.0
_OUTCOME_SECONDS = 1.0
_PASSES_MAX = 4
_FULL_SYNC = Request(urgent=True, full=True)

Workers = list[RelayWorker]
_Enough = Callable[[Workers], bool]


class Scheduler:
    def __init__(
        self, replicas: Replicas, runtime: Runtime, settings: SyncSettings, live: bool = False
    ) -> None:
        self.replicas, self.runtime, self.changed = replicas, runtime, threading.Condition()
        self._settings, self._live = settings, live
        self._by_route: dict[tuple[str, bytes], RelayWorker] = {}
        self.workers: dict[RelayWorker, set[int]] = {}  # with the spaces that each one syncs
        self._outdated: set[RelayWorker] = set()
        self._on_progress: OnProgress | None = None
        self._closed = self._wrote = False

    def push(self) -> None:
        self._wrote = True
        self._request(self._cached_workers(), Request())

    def stay_live(self) -> None:
        self._live = True
        self._request(self.refresh_workers(), Request(stay_live=True))

    def pull(self, *, always: bool = False) -> None:
        """Waits at most `pull_seconds`. With `always`, it asks even relays that seem current."""
        now, workers = self.runtime.now(), self._cached_workers()
        current = [w for w in workers if w.state.is_current(now) and not always]
        # A relay with no socket is not asked if the current ones hold every space.
        due = [
            w
            for w in workers
            if w not in current
            and (w.state.live or not self._cover(current, workers))
            and (now >= w.state.backoff.not_before if always else self._is_responsive(w.state, now))
        ]

        def enough(waiting: Workers) -> bool:
            answered = (w for w in workers if w not in waiting and not w.state.backoff.failures)
            # A folder answers at once, with what may be minutes old, so it stands in for no relay.
            return self._cover((w for w in answered if not w.folder), workers)

        deadline = now + self._settings.pull_seconds
        self._ask_and_wait(due, Request(urgent=True), enough, _OTHERS_SECONDS_READ, deadline)

    def await_outcomes(self) -> None:
        """A pull ends before its session has saved how it went. This waits briefly for that."""
        deadline = self.runtime.now() + _OUTCOME_SECONDS
        with self.changed:
            pulled = {worker: worker.state.pulled for worker in self.workers}
            while (left := deadline - self.runtime.now()) > 0 and any(
                not worker.stopped and worker.state.finished < number
                for worker, number in pulled.items()
            ):
                self.runtime.wait(self.changed, min(left, 0.1))

    def sync(self, progress: OnProgress | None = None) -> SyncReport:
        """Syncs with every relay, and again with those that lack what another brought."""
        seen: dict[RelayWorker, tuple[int, int]] = {}
        silent: set[RelayWorker] = set()
        deferred: set[RelayWorker] = set()  # by a long Retry-After
        self._on_progress = progress
        try:
            for _ in range(_PASSES_MAX):
                workers = [w for w in self.refresh_workers() if w not in silent]
                if not (due := [w for w in workers if w not in seen or self._lacks_data(w)]):
                    break
                seen = {w: (w.sent, w.received) for w in due} | seen
                soon = self.runtime.now() + _RETRY_AFTER_SECONDS_AWAITED
                deferred.update(w for w in due if w.state.backoff.not_before > soon)
                due = [w for w in due if w not in deferred]
                silent.update(self._ask_and_wait(due, _FULL_SYNC, self._are_silent, 0, math.inf))
        finally:
            self._on_progress = None
        answered = seen.keys() - silent - deferred
        if error := next((w.error for w in answered if w.error), None):
            raise error
        for worker in silent:
            status.record_silence(self.replicas, worker.url)
        in_sync = {(space, w.url) for w in answered for space in w.state.last.in_sync}
        sent = sum(worker.sent - before[0] for worker, before in seen.items())
        received = sum(worker.received - before[1] for worker, before in seen.items())
        return status.sync_report(self.replicas, in_sync, sent, received)

    def close(self, *, push: bool) -> None:
        """With `push`, it first waits up to `push_seconds` for the backlog to be sent."""
        try:
            now = self.runtime.now()
            deadline = now + self._settings.push_seconds
            due = [
                w
                for w in (self.refresh_workers() if push and self._settings.automatic else ())
                if w.has_backlog()
                and w.state.backoff.not_before < deadline
                and (self._wrote or self._is_responsive(w.state, now))
            ]
            enough = partial(self._are_synced_elsewhere, folders=False)
            self._ask_and_wait(due, _FULL_SYNC, enough, _OTHERS_SECONDS_CLOSE, deadline)
        finally:
            with self.changed:
                self._closed = True
                for worker in self.workers:
                    worker.send(Signal.STOP)
            # One that is on the network is left to time out; one in a transaction may finish it.
            local = [w for w in self.workers if w.state.calling_since is None]
            self.runtime.close(local, self._settings.push_seconds)

    def refresh_workers(self) -> Workers:
        """One for each relay and key in use now, whichever process changed that."""
        routes = relay_state.routes(self.replicas.core)
        with self.changed:
            for route, worker in list(self._by_route.items()):
                if route not in routes or worker.stopped:
                    self._by_route.pop(route).send(Signal.STOP)
            for route in (r for r in routes if r not in self._by_route and not self._closed):
                self._by_route[route] = self._start_worker(*route)
            self.workers = {worker: routes[route] for route, worker in self._by_route.items()}
            return list(self.workers)

    def notify_other_relays(self, source: RelayWorker) -> None:
        """Others may lack what one relay brought, and a change to `personal` affects all spaces."""
        others = [worker for worker in self.refresh_workers() if worker is not source]
        with self.changed:
            if PERSONAL_ID in self.workers.get(source, ()):
                self._outdated |= {w for w in others if PERSONAL_ID not in self.workers.get(w, ())}
        if self._settings.automatic:
            due = [w for w in others if not w.state.finished or self._lacks_data(w)]
            self._request(due, Request())

    def report_progress(self, progress: Callable[[], Progress | None]) -> None:
        if (listener := self._on_progress) and (found := progress()):
            listener(found)

    def _start_worker(self, url: str, seed: bytes) -> RelayWorker:
        now, replicas = self.runtime.now(), self.replicas
        wait = relay_state.retry_after(replicas.core, url, replicas.now())
        until, jitter = now + wait if wait else 0, self.runtime.jitter()
        backoff = Backoff(until=until, not_before=until)
        is_server = not relay_state.is_folder(url)
        state = State(self._settings.automatic, self._live, jitter, now, now, backoff, is_server)
        worker = RelayWorker(self, url, replicas.keys_from(seed), state)
        self.runtime.start(worker, self.changed)
        return worker

    def _cached_workers(self) -> Workers:
        """Saves reads and writes a query. The list is refreshed on new data, and at each tick."""
        if (workers := list(self.workers)) and not any(worker.stopped for worker in workers):
            return workers
        return self.refresh_workers()

    def _request(self, workers: Workers, request: Request) -> dict[RelayWorker, int]:
        """Returns the request's number at each worker."""
        with self.changed:
            self._outdated.difference_update(workers)
            for worker in workers:
                worker.send(request)
            return {worker: worker.state.requested for worker in workers}

    def _ask_and_wait(
        self, due: Workers, request: Request, enough: _Enough, extra: float, deadline: float
    ) -> Workers:
        """Waits for the pull, or for all of a full request. Returns those that have not got there.

        It gives up at `deadline`, or `extra` seconds after `enough` says so of the rest.
        """

        def is_done(worker: RelayWorker) -> bool:
            reached = worker.state.finished if request.full else worker.state.pulled
            return worker.stopped or reached >= numbers[worker]

        with self.changed:
            numbers = self._request(due, request)
            while waiting := [worker for worker in due if not is_done(worker)]:
                now = self.runtime.now()
                if enough(waiting):
                    deadline = min(deadline, now + extra)
                if now >= deadline:
                    break
                self.runtime.wait(self.changed, min(deadline - now, 0.1))
            return waiting

    def _cover(self, some: Iterable[RelayWorker], others: Workers) -> bool:
        """Whether `some` hold all the spaces that `others` do."""
        reached = {space for worker in some for space in self.workers.get(worker, ())}
        return all(self.workers.get(worker, set()) <= reached for worker in others)

    def _are_synced_elsewhere(self, waiting: Workers, *, folders: bool = True) -> bool:
        """Whether each of these workers' spaces is in sync with some other relay."""
        others = (w for w in self.workers if w not in waiting and (folders or not w.folder))
        done = {space for worker in others for space in worker.state.last.in_sync}
        return all(self.workers.get(worker, set()) <= done for worker in waiting)

    def _are_silent(self, waiting: Workers) -> bool:
        limit = self.runtime.now() - _OTHERS_SECONDS_SYNC
        stalled = all((w.state.calling_since or math.inf) < limit for w in waiting)
        return stalled and self._are_synced_elsewhere(waiting)

    def _lacks_data(self, worker: RelayWorker) -> bool:
        state = worker.state
        if state.backoff.failures or state.space_backoff.failures:
            return False
        new_space = self.workers.get(worker, set()) - state.last.in_sync
        return bool(new_space) or worker in self._outdated or worker.has_backlog()

    def _is_responsive(self, state: State, now: float) -> bool:
        """Whether the relay is likely to answer within a read's wait."""
        backoff, limit = state.backoff, self._settings.pull_seconds
        if now - (state.calling_since or now) > limit or now < backoff.not_before:
            return False
        retry_at = min(backoff.until, backoff.failed_at + _READ_RETRY_SECONDS)
        return not backoff.failures or (state.call_seconds < limit and now > retry_at)
