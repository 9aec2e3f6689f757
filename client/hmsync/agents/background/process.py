"""The background process: one for a home, gone when it is idle or outdated."""

import io
import logging
import os
import signal
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hmsync.agents.background import client
from hmsync.agents.background.listener import Listener, listening, send_reply
from hmsync.agents.background.upkeep import Upkeep
from hmsync.agents.errors import BackgroundFailed
from hmsync.agents.hooks.events import parse_event
from hmsync.agents.hooks.handler import answer
from hmsync.agents.log import LogHandler, cause_of, log, logging_failure
from hmsync.api.inside import Inside
from hmsync.storage.home import DATABASE_FILE, KEY_FILE, SETTINGS_FILE
from hmsync.store import Store

Message = dict[str, Any]
# Runs a command line on an open store, as `cli.main.run` does.
RunCommand = Callable[..., int]

_LOCK_FILE = "daemon.lock"
_CALLERS_MAX = 16
_TICK_SECONDS = 0.25
_WARMING_SECONDS_MAX = 0.5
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
            with FileLock(home / _LOCK_FILE, timeout=_HANDOVER_SECONDS), Store(home) as store:
                _Process(store, run_command, stoppers).run()
        except Timeout:
            raise taken from None
        except Exception as error:
            log(home, f"background process: {cause_of(error)}")
            raise


class _Process:
    def __init__(self, store: Store, run_command: RunCommand, stoppers: ExitStack) -> None:
        self._store = store
        self._run_command = run_command
        self._stoppers = stoppers
        self._identity = client.identity(store.home)
        self._files = _files_in_use(store.home)
        self._upkeep = Upkeep(store)
        self._ending = threading.Event()
        self._started = self._used = time.monotonic()
        self._requests = 0

    def run(self) -> None:
        signal.signal(signal.SIGTERM, lambda *_: self._ending.set())
        with (
            self._upkeep,
            ThreadPoolExecutor(_CALLERS_MAX) as pool,
            listening(self._store.home) as listener,
        ):
            while listener.can_be_found and not self._should_end():
                if caller := listener.accept(_TICK_SECONDS):
                    pool.submit(self._serve, listener, caller)

    def _should_end(self) -> bool:
        idle_minutes = (time.monotonic() - self._used) / 60
        return (
            self._ending.is_set()
            or idle_minutes > self._store.settings.agents.idle_minutes
            or self._files != _files_in_use(self._store.home)
        )

    def _serve(self, listener: Listener, caller: socket.socket) -> None:
        with caller, logging_failure(self._store.home, "background process"):
            if request := listener.read_request(caller):
                send_reply(caller, self._reply(request, caller))

    def _reply(self, request: Message, caller: socket.socket) -> Message | None:
        if request["home"] != self._identity["home"]:
            return None  # A copy of this home, address file and all.
        if request["do"] == "describe":
            seconds = round(time.monotonic() - self._started)
            return {"pid": os.getpid(), "seconds": seconds, "requests": self._requests}
        if request["do"] == "stop":
            # The caller reads until its connection closes, which is after the store has.
            self._stoppers.enter_context(caller.dup())
            self._ending.set()
            return {"stopped": True}
        if request["environment"] != self._identity["environment"]:
            return {}
        is_outdated = self._files != _files_in_use(self._store.home)
        if is_outdated or request["program"] != self._identity["program"]:
            (self._store.home / client.ADDRESS_FILE).unlink(missing_ok=True)
            return None
        self._used = time.monotonic()
        self._requests += 1
        handlers = {"hook": self._hook, "command": self._command, "wake": self._wake}
        return handlers[request["do"]](request)

    def _hook(self, request: Message) -> Message:
        output = b""
        with logging_failure(self._store.home, f"hook {request['host']:.40}"):
            if event := parse_event(request["host"], request["payload"], request["folders"]):
                if event.moment.recalls and not self._upkeep.is_warm.wait(_WARMING_SECONDS_MAX):
                    return {}  # The hook will search by keywords itself.
                output = answer(self._store, event, request["folder"], request["project"])
                if event.moment.may_leave_work:
                    self._upkeep.ask()
        return {"output": output}

    def _command(self, request: Message) -> Message:
        out, err = io.StringIO(), io.StringIO()
        code = self._run_command(
            request["arguments"], store=self._store, out=out, err=err, color=request["color"]
        )
        self._upkeep.ask()
        return {"code": code, "out": out.getvalue(), "err": err.getvalue()}

    def _wake(self, request: Message) -> Message:
        Inside(self._store).device.sync.wake()
        self._upkeep.ask()
        return {"woken": True}


def _files_in_use(home: Path) -> list[object]:
    """Changes when hmsync is upgraded, the settings or key change, or the database is replaced."""
    watched = (Path(client.__file__), home / SETTINGS_FILE, home / KEY_FILE)
    return [
        *(_stat(path, "st_mtime_ns") for path in watched),
        _stat(home / DATABASE_FILE, "st_ino"),
    ]


def _stat(path: Path, name: str) -> object:
    try:
        return getattr(path.stat(), name)
    except OSError:
        return None
