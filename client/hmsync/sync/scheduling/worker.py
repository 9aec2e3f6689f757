"""The driver of one relay's state machine: it performs the actions, and reports the events."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from hmsync.model.errors import HmsyncError, StoreClosed
from hmsync.sync.client import RelayClient, Response
from hmsync.sync.errors import RelayRefused
from hmsync.sync.folder.relay import FolderRelay
from hmsync.sync.formats.keys import Keys
from hmsync.sync.scheduling import machine
from hmsync.sync.scheduling.machine import Action, Event, Finished, Notice, Request, Signal, State
from hmsync.sync.session.session import SyncSession
from hmsync.sync.tables import relay_state
from hmsync_protocol.messages import Changed

if TYPE_CHECKING:
    from hmsync.sync.scheduling.scheduler import Scheduler

_log = logging.getLogger(__name__)


class RelayWorker:
    """The scheduler's condition, `changed`, guards the state and the socket."""

    def __init__(self, scheduler: "Scheduler", url: str, keys: Keys, state: State) -> None:
        self.url, self.state = url, state
        self.sent = self.received = 0
        self.error: Exception | None = None  # the device's own, such as a full disk
        self._scheduler, self._runtime = scheduler, scheduler.runtime
        self._changed: threading.Condition = scheduler.changed
        self._client = RelayClient(self._post, url, keys, scheduler.replicas.core.db)
        self.folder: FolderRelay | None = None
        if relay_state.is_folder(url):
            self.folder = FolderRelay(scheduler.replicas, url, keys, self._calling)
        self._close_socket: Callable[[], None] = lambda: None
        self._sockets = 0  # how many have been closed, so that their late notices are ignored

    @property
    def stopped(self) -> bool:
        return self.state.phase is machine.STOPPED

    def send(self, event: Event) -> list[Action]:
        """From any thread. Performs the actions that return at once, and returns them all."""
        with self._changed:
            before = self.state
            self.state, actions = machine.step(before, event, self._runtime.now())
            for action in actions:
                if action in (Action.CLOSE_SOCKET, Action.OPEN_SOCKET):
                    self._replace_socket(reopen=action is Action.OPEN_SOCKET)
                elif action is Action.DISCONNECT:
                    self._runtime.http.close()
            # Waking the worker's thread for each write of a burst would slow the writer.
            if not isinstance(event, Request) or self.state.alarm < before.alarm:
                self._changed.notify_all()
        return actions

    def on_alarm(self) -> None:
        """On the worker's own thread, where the actions that take time are performed."""
        try:
            for action in self.send(Signal.TIMER):
                if action is Action.SYNC:
                    self._sync()
                elif action is Action.REFRESH:
                    self._scheduler.refresh_workers()
                elif action is Action.CHECK_BACKLOG and self.has_backlog():
                    self.send(Request(full=True))
        except Exception as error:
            if not isinstance(error, HmsyncError):
                _log.exception("Syncing with %s has stopped.", self.url)
            self.error = error
            self.send(Signal.STOP)

    def has_backlog(self) -> bool:
        return relay_state.has_backlog(self._scheduler.replicas.core, self.url)

    def _sync(self) -> None:
        session = SyncSession(
            self._scheduler.replicas,
            self.folder or self._client,
            self._runtime.in_background,
            current=self.state.session.current,
            late_vectors=self.state.session.full,
            on_pulled=lambda: self.send(Signal.PULLED),
            on_progress=self._scheduler.report_progress,
            finish=self.folder.compact if self.folder else lambda: None,
        )
        error = None
        try:
            session.run()
        except StoreClosed:
            raise
        except HmsyncError as failure:
            _log.warning("Sync with %s failed: %s", self.url, failure)
            error = failure
        if session.has_new_data:
            self._scheduler.notify_other_relays(self)
        spaces, failed = session.spaces.values(), bool(error or session.failure)
        refusals = [each.failure for each in spaces if each.failure]
        waits = (f.retry_after for f in (session.failure, *refusals) if isinstance(f, RelayRefused))
        in_sync = frozenset(each.space for each in spaces if each.in_sync and not failed)
        self.error = error
        self.sent += sum(each.sent for each in spaces)
        self.received += sum(each.received for each in spaces)
        read = self.state.last.read if error else session.positions
        self.send(Finished(read, in_sync, failed, bool(refusals), max(waits, default=0)))

    def _post(self, url: str, route: str, session: str, body: bytes) -> Response:
        with self._calling():
            return self._runtime.http.post(url, route, session, body)

    @contextmanager
    def _calling(self) -> Iterator[None]:
        self.send(Signal.CALLING)
        if self.stopped:
            raise StoreClosed("The store is closed.", "Open a new `Store`.")
        try:
            yield
        finally:
            self.send(Signal.ANSWERED)

    def _replace_socket(self, *, reopen: bool) -> None:
        def on_notice(n: Changed | None) -> None:
            with self._changed:
                if number == self._sockets:
                    self.send(Notice(n.space, (n.records, n.entries)) if n else Signal.SOCKET_LOST)

        number = self._sockets = self._sockets + 1
        self._close_socket()
        if reopen:
            watched, session = self.state.watched, self._client.session
            self._close_socket = self._runtime.watch(self.url, session, watched, on_notice)
