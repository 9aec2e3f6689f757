"""The background process: one for a home, gone when it is idle or outdated."""

import logging
import os
import signal
import socket
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from hmsync.agents.background import client
from hmsync.agents.background.installation import code_state, home_state
from hmsync.agents.background.listener import Listener, listening, send_reply
from hmsync.agents.background.requests import Message, Requests, RunCommand
from hmsync.agents.errors import BackgroundFailed
from hmsync.agents.log import LogHandler, cause_of, log, logging_failure
from hmsync.api.services import keychain
from hmsync.api.services.places import DATABASE_FILE, SETTINGS_FILE
from hmsync.model.errors import HomeLocked
from hmsync.settings import load_settings
from hmsync.store import Store

_LOCK_FILE = "daemon.lock"
_CALLERS_MAX = 16
_TICK_SECONDS = 0.25
_CODE_CHECK_SECONDS = 2
_OPENING_SECONDS_MAX = 5
_HANDOVER_SECONDS = 3  # How long an outdated process may take to make way.


def serve(home: Path, run_command: RunCommand) -> None:
    """Serves until there is a reason to stop."""
    if not (home / DATABASE_FILE).exists():
        # It may have been deleted since this process was asked for, and should stay so.
        raise BackgroundFailed(f"There is no store in {home}.", "Run `hmsync daemon start`.")
    taken = BackgroundFailed("It is running already.", "End it with `hmsync daemon stop`.")
    if client.describe(home):
        raise taken
    logging.getLogger("hmsync").addHandler(LogHandler(home))
    with ExitStack() as stoppers:
        try:
            with FileLock(home / _LOCK_FILE, timeout=_HANDOVER_SECONDS):
                _Process(home, run_command, stoppers).run()
        except Timeout:
            raise taken from None
        except Exception as error:
            log(home, f"background process: {cause_of(error)}")
            raise


class _Process:
    """It listens before its store is open, so that hooks learn not to ask the keychain too."""

    def __init__(self, home: Path, run_command: RunCommand, stoppers: ExitStack) -> None:
        self._home = home
        self._run_command = run_command
        self._stoppers = stoppers
        self._identity = client.identity(home)
        self._home_state, self._code_state = home_state(home), code_state()
        self._idle_seconds_max = 60 * load_settings(home / SETTINGS_FILE).agents.idle_minutes
        self._opened: Future[Requests] = Future()
        self._ending = threading.Event()
        self._started = self._used = self._code_checked = time.monotonic()
        self._served = 0

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._ending.set())
        try:
            with ThreadPoolExecutor(_CALLERS_MAX) as pool, listening(self._home) as listener:
                threading.Thread(target=self._open, name="hmsync-open", daemon=True).start()
                while listener.can_be_found:
                    if caller := listener.accept(_TICK_SECONDS):
                        pool.submit(self._serve, listener, caller)
                    if self._should_end(has_caller=caller is not None):
                        break
        finally:
            if self._opened.done():
                self._opened.result().close()

    def _open(self) -> None:
        try:
            with keychain.waiting_for_answer(self._home):
                store = Store(self._home)
            self._opened.set_result(Requests(store, self._run_command))
        except Exception as error:
            # If the person has refused, ending now would have the next hook ask them again.
            waited = time.monotonic() - self._started > keychain.UNASKED_SECONDS_MAX
            if isinstance(error, HomeLocked) and waited and keychain.is_used(self._home):
                log(self._home, f"background process: {error}")
            else:
                self._ending.set()
            self._opened.set_exception(error)
        self._used = time.monotonic()

    def _should_end(self, *, has_caller: bool) -> bool:
        now = time.monotonic()
        # It takes a few milliseconds, so it waits for a gap between callers unless it is overdue.
        if now - self._code_checked > _CODE_CHECK_SECONDS * (2 if has_caller else 1):
            self._code_checked = now
            if code_state() != self._code_state:
                return True
        is_idle = self._opened.done() and now - self._used > self._idle_seconds_max
        return self._ending.is_set() or is_idle or (not has_caller and self._has_home_changed())

    def _has_home_changed(self) -> bool:
        return home_state(self._home) != self._home_state

    def _serve(self, listener: Listener, caller: socket.socket) -> None:
        with caller, logging_failure(self._home, "background process"):
            if request := listener.read_request(caller):
                send_reply(caller, self._reply(request, caller))

    def _reply(self, request: Message, caller: socket.socket) -> Message | None:
        if request["home"] != self._identity["home"]:
            return None  # A copy of this home, address file and all.
        if request["do"] == "describe":
            seconds = round(time.monotonic() - self._started)
            return {"pid": os.getpid(), "seconds": seconds, "requests": self._served}
        if request["do"] == "stop":
            # The caller reads until its connection closes, which is after the store has.
            self._stoppers.enter_context(caller.dup())
            self._ending.set()
            return {"stopped": True}
        if request["environment"] != self._identity["environment"]:
            return {}
        if request["program"] != self._identity["program"] or self._has_home_changed():
            (self._home / client.ADDRESS_FILE).unlink(missing_ok=True)
            return None
        if (requests := self._requests(request)) is None:
            return (
                {"locked": True} if request["do"] == "hook" and keychain.is_used(self._home) else {}
            )
        self._used = time.monotonic()
        self._served += 1
        return requests.answer(request)

    def _requests(self, request: Message) -> Requests | None:
        """None while the store is not open. Callers wait for it only just after the start."""
        seconds = keychain.UNASKED_SECONDS_MAX if request["do"] == "hook" else _OPENING_SECONDS_MAX
        with suppress(Exception):  # `run` raises the failure to open.
            return self._opened.result(max(self._started + seconds - time.monotonic(), 0))
        return None
