"""The couriers of all relays, and how long each kind of caller waits for them."""

import threading
from collections.abc import Iterable
from time import monotonic

from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync import status
from hmsync.sync.replicas import Replicas
from hmsync.sync.reports import OnProgress, SyncReport
from hmsync.sync.scheduling.worker import RelayWorker
from hmsync.sync.transport import backlog
from hmsync.sync.transport.http import Http

# Once one relay of every space has answered, the others get only this much longer.
_OTHERS_SECONDS_READ = 0.05
_OTHERS_SECONDS_CLOSE = 0.3
_OTHERS_SECONDS_SYNC = 1.5
# Applying what was fetched is not network time, but a read must return all the same.
_APPLYING_SECONDS_MAX = 2.0
# A read tries a failed relay again this soon, whatever the back-off, if it failed quickly.
_READ_RETRY_SECONDS = 2.0
_RETRY_AFTER_WAITED_SECONDS = 10.0
_PASSES_MAX = 4
_STEP_SECONDS = 0.02

Tickets = dict[RelayWorker, int]


class Scheduler:
    def __init__(self, replicas: Replicas, *, live: bool = False) -> None:
        self._replicas, self._settings = replicas, replicas.core.settings.sync
        self.http = Http(self._settings)
        self._changed = threading.Condition()
        self._couriers: dict[tuple[str, bytes], RelayWorker] = {}
        self._spaces: dict[RelayWorker, set[int]] = {}
        self._outdated: set[RelayWorker] = set()
        self._live = live
        self._closed = self._wrote = False

    @property
    def has_relays(self) -> bool:
        return bool(self._couriers)

    def push(self) -> None:
        self._wrote = True
        self._ask(self._at_hand())

    def stay_live(self) -> None:
        self._live = True
        self._ask(self._muster())

    def pull(self) -> None:
        couriers = self._at_hand()
        with self._changed:
            now = monotonic()
            covered = self._covers(c for c in couriers if c.current)
            wanted = [c for c in couriers if not c.current and (c.live or not covered)]
            tickets = {c: c.ask(urgent=True) for c in wanted if self._worth_waiting_for(c, now)}
            left, cap = self._settings.pull_seconds, now + _APPLYING_SECONDS_MAX
            while waiting := [c for c, ticket in tickets.items() if c.pulled < ticket]:
                answered = (c for c in couriers if c not in waiting and not c.backoff.failures)
                if self._covers(answered):
                    left = min(left, _OTHERS_SECONDS_READ)
                if left <= 0:
                    return
                free = any(c.applying for c in waiting) and now < cap
                self._changed.wait(min(left, _STEP_SECONDS))
                before, now = now, monotonic()
                left -= 0 if free else now - before

    def sync(self, progress: OnProgress | None = None) -> SyncReport:
        """Visits every relay, and again those that lack what another brought."""
        seen: dict[RelayWorker, tuple[int, int]] = {}
        silent: set[RelayWorker] = set()
        try:
            for _ in range(_PASSES_MAX):
                due = [c for c in self._muster() if c not in seen or self._lacks(c, silent)]
                if not due:
                    break
                for courier in due:
                    seen.setdefault(courier, (courier.sent, courier.received))
                    courier.on_progress = progress
                silent |= self._visit_all(due)
        finally:
            for courier in seen:
                courier.on_progress = None
        if error := next((c.error for c in seen if c.error and c not in silent), None):
            raise error
        for courier in silent:
            status.record_silence(self._replicas, courier.url)
        in_sync = {(space, c.url) for c in seen.keys() - silent for space in c.in_sync}
        sent = sum(courier.sent - before[0] for courier, before in seen.items())
        received = sum(courier.received - before[1] for courier, before in seen.items())
        return status.sync_report(self._replicas, in_sync, sent, received)

    def close(self, *, push: bool) -> None:
        try:
            if push and self._settings.automatic:
                self._final_push()
        finally:
            with self._changed:
                self._closed = True
                couriers = list(self._couriers.values())
                for courier in couriers:
                    courier.stop()
            # One that is on the network is left to time out; one in a transaction may finish it.
            for courier in (courier for courier in couriers if courier.calling_since is None):
                courier.thread.join(self._settings.push_seconds)
            self.http.close()

    def _final_push(self) -> None:
        now = monotonic()
        due = [
            courier
            for courier in self._muster()
            if backlog.exists(self._replicas, courier.url)
            and courier.backoff.held_until < now + self._settings.push_seconds
            and (self._wrote or self._worth_waiting_for(courier, now))
        ]
        deadline = now + self._settings.push_seconds
        with self._changed:
            tickets = {courier: courier.ask(urgent=True, thorough=True) for courier in due}
            while (waiting := _unfinished(tickets)) and (now := monotonic()) < deadline:
                if self._safe_without(waiting):
                    deadline = min(deadline, now + _OTHERS_SECONDS_CLOSE)
                self._changed.wait(deadline - now)

    def _visit_all(self, couriers: list[RelayWorker]) -> set[RelayWorker]:
        """Returns those that were given up on."""
        with self._changed:
            soon = monotonic() + _RETRY_AFTER_WAITED_SECONDS
            held = {courier for courier in couriers if courier.backoff.held_until > soon}
            for courier in held:
                courier.in_sync = set()
            self._outdated.difference_update(couriers)
            tickets = {c: c.ask(urgent=True, thorough=True) for c in couriers if c not in held}
            while waiting := _unfinished(tickets):
                limit = monotonic() - _OTHERS_SECONDS_SYNC
                stalled = all(c.calling_since and c.calling_since < limit for c in waiting)
                if stalled and self._safe_without(waiting):
                    return set(waiting)
                self._changed.wait(0.1)
        return set()

    def _lacks(self, courier: RelayWorker, silent: set[RelayWorker]) -> bool:
        healthy = not (courier in silent or courier.backoff.failures or courier.retries.failures)
        new_space = self._spaces.get(courier, set()) - courier.in_sync
        return healthy and bool(
            new_space or courier in self._outdated or backlog.exists(self._replicas, courier.url)
        )

    def _safe_without(self, waiting: list[RelayWorker]) -> bool:
        reached = {space for c in self._spaces if c not in waiting for space in c.in_sync}
        return all(self._spaces.get(courier, set()) <= reached for courier in waiting)

    def _covers(self, couriers: Iterable[RelayWorker]) -> bool:
        reached = {space for courier in couriers for space in self._spaces.get(courier, ())}
        return all(spaces <= reached for spaces in self._spaces.values())

    def _worth_waiting_for(self, courier: RelayWorker, now: float) -> bool:
        backoff, patience = courier.backoff, self._settings.pull_seconds
        if now - (courier.calling_since or now) > patience or now < backoff.held_until:
            return False
        if not backoff.failures:
            return True
        quick = courier.last_call_seconds < patience
        return quick and now > min(backoff.until, backoff.failed_at + _READ_RETRY_SECONDS)

    def _ask(self, couriers: Iterable[RelayWorker]) -> None:
        with self._changed:
            for courier in couriers:
                self._outdated.discard(courier)
                courier.ask()

    def _spread(self, source: RelayWorker) -> None:
        """One relay's news may be owed to others; and news of `personal` bears on other spaces."""
        others = [courier for courier in self._muster() if courier is not source]
        with self._changed:
            if PERSONAL_ID in self._spaces.get(source, ()):
                self._outdated.update(
                    c for c in others if PERSONAL_ID not in self._spaces.get(c, ())
                )
        if self._settings.automatic:
            self._ask([c for c in others if not c.done or self._lacks(c, set())])

    def _at_hand(self) -> list[RelayWorker]:
        """Reads and writes do not ask the database: couriers muster on news, and at each tick."""
        couriers = list(self._spaces)
        return couriers if couriers and not any(c.stopped for c in couriers) else self._muster()

    def _muster(self) -> list[RelayWorker]:
        """One courier for each relay and key in use now, whichever process changed that."""
        routes: dict[tuple[str, bytes], set[int]] = {}
        with self._replicas.core.db.read() as sql:
            query = "SELECT url, seed, space FROM sync_links JOIN sync_spaces USING (space)"
            for url, seed, space in sql.execute(query):
                routes.setdefault((url, seed), set()).add(space)
        with self._changed:
            for route, courier in list(self._couriers.items()):
                if route not in routes or courier.stopped:
                    self._couriers.pop(route).stop()
            for url, seed in () if self._closed else routes.keys() - self._couriers.keys():
                keys = self._replicas.keys_from(seed)
                self._couriers[url, seed] = RelayWorker(
                    self._replicas, self.http, url, keys, self._changed, self._spread, self._muster
                )
            for courier in self._couriers.values():
                courier.wants_live |= self._live
            self._spaces = {courier: routes[route] for route, courier in self._couriers.items()}
            return list(self._couriers.values())


def _unfinished(tickets: Tickets) -> list[RelayWorker]:
    return [c for c, ticket in tickets.items() if c.done < ticket and not c.stopped]
