"""The thread that visits one relay. Each relay has its own, so a slow one delays no other."""

import logging
import random
import threading
from collections.abc import Callable
from time import monotonic

from hmsync.model.errors import HmsyncError, StoreClosed
from hmsync.sync.client import RelayClient, Response
from hmsync.sync.errors import RelayRefused
from hmsync.sync.formats.keys import Keys
from hmsync.sync.replicas import Replicas
from hmsync.sync.reports import OnProgress
from hmsync.sync.session.session import SyncSession
from hmsync.sync.tables import relay_state
from hmsync.sync.transport import backlog
from hmsync.sync.transport.http import Http
from hmsync.sync.transport.listener import Listener, Places
from hmsync.sync.transport.pacing import Backoff

_log = logging.getLogger(__name__)

_TICK_SECONDS = 2.0  # how often a courier looks for other processes' writes, and for vectors
_POLL_SECONDS = 30.0
_POLL_SECONDS_LIVE = 600.0
# A burst of writes shares entries, and the lock: a push waits for a pause, but only so long.
_PAUSE_SECONDS = 0.015
_GATHER_SECONDS_MAX = 0.25


class RelayWorker:
    """Callers take a ticket with `ask`, then wait on `changed`, which guards every field."""

    def __init__(
        self,
        replicas: Replicas,
        http: Http,
        url: str,
        keys: Keys,
        changed: threading.Condition,
        on_news: Callable[["RelayWorker"], None],
        on_tick: Callable[[], object],
    ) -> None:
        self.url, self.keys, self._on_tick = url, keys, on_tick
        self._replicas, self._http, self._changed, self._on_news = replicas, http, changed, on_news
        self._client = RelayClient(self._post, url, keys, replicas.core.db)
        self.asked = self.pulled = self.done = 0  # tickets
        self.backoff = Backoff(random.uniform)  # of the whole relay
        self.retries = Backoff(random.uniform)  # of what it refused for some space
        self.calling_since: float | None = None
        self.last_call_seconds = 0.0
        self.applying = False  # between a reply and the end of the pull that it belongs to
        self.in_sync: set[int] = set()
        self.sent = self.received = 0
        self.error: Exception | None = None  # the device's own, such as a full disk
        self.on_progress: OnProgress | None = None
        self.wants_live = False
        self._thorough = self._urgent = self.stopped = False
        self._calling_for = 0
        self._visited_at = self._asked_at = 0.0
        self._in_burst = False
        self._tick_at = monotonic() + _TICK_SECONDS
        self._listener = Listener(http, url, changed, self.ask)
        self.backoff.held_until = monotonic() + backlog.seconds_to_hold(replicas, url)
        self.thread = threading.Thread(target=self._run, name="hmsync-sync", daemon=True)
        self.thread.start()

    @property
    def live(self) -> bool:
        return self._listener.live

    @property
    def current(self) -> bool:
        """Whether a live connection shows that there is nothing to fetch."""
        return self.live and not self.backoff.failures and not self._listener.behind

    def ask(self, *, urgent: bool = False, thorough: bool = False) -> int:
        """`urgent` skips the back-off. `thorough` pulls first, and sends late vectors too."""
        self.asked += 1
        now = monotonic()
        self._in_burst, self._asked_at = now - self._asked_at < _PAUSE_SECONDS, now
        self._urgent |= urgent
        self._thorough |= thorough
        # In a burst, a courier that already owes a visit has set its own alarm.
        if urgent or not self._in_burst or self.asked == self.done + 1 or self._listener.behind:
            self._changed.notify_all()
        return self.asked

    def stop(self) -> None:
        self.stopped = True
        self._listener.stop()
        self._changed.notify_all()

    def _run(self) -> None:
        try:
            while not self.stopped:
                if self._wait_for_work():
                    self._visit()
                elif not self.stopped:
                    self._tick()
                self._keep_listening()
        except HmsyncError as error:
            self._give_up(error)
        except Exception as error:
            _log.exception("Syncing with %s has stopped.", self.url)
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        with self._changed:
            self.error, self.pulled, self.done = error, self.asked, self.asked
            self.stop()

    def _wait_for_work(self) -> bool:
        """False when a tick is due first."""
        tick = self._tick_at
        with self._changed:
            while not self.stopped and (now := monotonic()) < tick:
                start = self.backoff.held_until
                if not self._urgent:
                    start = max(start, self.backoff.until, self._gathered_at())
                retrying = self.backoff.failures and self._replicas.core.settings.sync.automatic
                wanted = self.asked > self.done or self._listener.behind or retrying
                if wanted and now >= start:
                    return True
                self._changed.wait((min(start, tick) if wanted else tick) - now)
        return False

    def _gathered_at(self) -> float:
        if self._listener.behind or not self._in_burst:
            return 0
        return min(self._asked_at + _PAUSE_SECONDS, self._visited_at + _GATHER_SECONDS_MAX)

    def _tick(self) -> None:
        self._tick_at = monotonic() + _TICK_SECONDS
        if not self._replicas.core.settings.sync.automatic:
            return
        self._on_tick()
        self.wants_live = True  # a store that has been open this long is likely to stay open
        due = monotonic() - self._visited_at > (_POLL_SECONDS_LIVE if self.live else _POLL_SECONDS)
        if self.retries.failures:
            due = monotonic() > self.retries.until
        elif not due:
            due = backlog.exists(self._replicas, self.url)
        if due:
            with self._changed:
                self.ask(thorough=True)

    def _visit(self) -> None:
        with self._changed:
            ticket, thorough, heard = self.asked, self._thorough, dict(self._listener.heard)
            visit = SyncSession(
                self._replicas,
                self._client,
                current=self.current and not thorough and not self._urgent,
                late_vectors=thorough,
                on_pulled=self._on_pulled,
                on_progress=lambda progress: self.on_progress and self.on_progress(progress),
            )
            self._thorough = self._urgent = False
            self._calling_for = ticket
        error = None
        try:
            visit.run()
        except StoreClosed:
            raise
        except HmsyncError as failure:
            _log.warning("Sync with %s failed: %s", self.url, failure)
            error = failure
        if visit.news:
            self._on_news(self)
        self._conclude(visit, ticket, heard, error)

    def _conclude(
        self, visit: SyncSession, ticket: int, heard: Places, error: Exception | None
    ) -> None:
        read = self._positions()
        exchanges = visit.exchanges.values()
        refusals = [exchange.failure for exchange in exchanges if exchange.failure]
        with self._changed:
            self._listener.visited(heard, read)
            self.error, self.applying = error, False
            self._visited_at = monotonic()
            self.sent += sum(exchange.sent for exchange in exchanges)
            self.received += sum(exchange.received for exchange in exchanges)
            stopped = visit.failure or error
            self.in_sync = {e.space for e in exchanges if e.current and not (e.failure or stopped)}
            self._pace(stopped, refusals)
            self.pulled, self.done = max(self.pulled, ticket), ticket
            self._changed.notify_all()

    def _pace(self, stopped: Exception | None, refusals: list[HmsyncError]) -> None:
        """One space's refusal, such as a full quota, is retried without delaying the others."""
        now, failures = self._visited_at, [stopped, *refusals]
        wait = max((f.retry_after for f in failures if isinstance(f, RelayRefused)), default=0)
        for backoff, failed in ((self.backoff, stopped or wait), (self.retries, refusals)):
            if failed:
                backoff.fail(now, wait)
            else:
                backoff.succeed()

    def _positions(self) -> Places:
        positions = {}
        with self._replicas.core.db.read():
            for space in self._replicas.using(self.url, self.keys):
                with self._replicas.reading(space) as replica:
                    if link := relay_state.to(replica, self.url):
                        cursors = link.state.roster_cursor, link.state.entry_cursor
                        positions[replica.id] = cursors[0].position, cursors[1].position
        return positions

    def _on_pulled(self) -> None:
        with self._changed:
            self.pulled, self.applying = self._calling_for, False
            self._changed.notify_all()

    def _post(self, url: str, route: str, session: str, body: bytes) -> Response:
        with self._changed:
            if self.stopped:
                raise StoreClosed("The store is closed.", "Open a new `Store`.")
            started = self.calling_since = monotonic()
            self._calling_for, self.applying = self.asked, False
        try:
            return self._http.post(url, route, session, body)
        finally:
            with self._changed:
                self.calling_since, self.last_call_seconds = None, monotonic() - started
                self.applying = True
                self._changed.notify_all()

    def _keep_listening(self) -> None:
        with self._changed:
            if self.wants_live and self.in_sync and not self.stopped:
                self._listener.listen(self._client.session)
