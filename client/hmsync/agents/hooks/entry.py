"""`hmsync hook` as a process: it never fails, never blocks, and imports little until it must."""

from __future__ import annotations

import _thread
import os
import sys
import time

from hmsync.agents.background import client

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hmsync.agents.background.client import Message

LAST_RUN_PREFIX = "last-hook."  # then the host. The empty file's time is for `hmsync doctor`.

_HOST_CHARS_MAX = 20
_READ_BYTES_MAX = 64 * 1024 * 1024 + 1  # one more than an event may have
_WAIT_SECONDS = 1.4
_BACKGROUND_SECONDS_MAX = 5.0  # It has greeted the hook, so it is working rather than stuck.
_WORK_SECONDS_MAX = 8
_JOB_SECONDS_MAX = 50  # A job's hook reads the whole space, and delivers its own writes.
_TICK_SECONDS = 0.1
# Longer than the pull before a read, which is the one wait that a healthy hook has.
_IDLE_TICKS_MAX = 6


class Hook:
    def __init__(self, home: str, arguments: list[str]) -> None:
        self._home = home
        self._host = arguments[0] if arguments else ""
        self._extra = arguments[1:]
        self._awaited, self._timeout = "its input", _WAIT_SECONDS
        self._unrecorded: Message | None = None

    def run_and_exit(self) -> None:
        _thread.start_new_thread(self._watch, (_thread.get_ident(),))
        try:
            self.run()
        finally:
            os._exit(0)

    def run(self) -> None:
        try:
            if self._extra:
                self._report("Its further arguments were ignored. Run `hmsync install` again.")
            self._answer()
        except Exception as error:
            from hmsync.agents.log import cause_of

            self._report(cause_of(error) + self._rescue())
        if not os.environ.get("HMSYNC_INSIDE_LLM"):
            self._note_run()

    def _answer(self) -> None:
        request = {
            "do": "hook",
            "host": self._host,
            "time": time.time_ns(),
            "pid": os.getpid(),
            "payload": sys.stdin.buffer.read(_READ_BYTES_MAX),
            "folder": os.getcwd(),  # noqa: PTH109
            "project": os.environ.get("HMSYNC_PROJECT"),
            "folders": {k: os.environ[k] for k in os.environ if k.endswith("_PROJECT_DIR")},
        }
        if os.environ.get("HMSYNC_INSIDE_LLM"):
            return  # hmsync itself is running this host, to ask its model a question.
        self._unrecorded = request
        self._awaited, self._timeout = "the background process", _BACKGROUND_SECONDS_MAX
        reply = client.ask(self._home, request, _WORK_SECONDS_MAX) if client.is_enabled() else None
        if reply and "output" in reply:
            _write(reply["output"])
        elif not self._is_repeat(request):
            self._answer_alone(request, reply)

    def _is_repeat(self, request: Message) -> bool:
        """Devin runs Claude Code's hooks too, but has no transcript, so its every call counts."""
        from hmsync.agents.hooks.opened_files import is_repeat

        is_claude = self._host == "claude-code" and "DEVIN_PROJECT_DIR" not in request["folders"]
        return is_claude and is_repeat(self._home, request["payload"])

    def _answer_alone(self, request: Message, reply: Message | None) -> None:
        from pathlib import Path

        from hmsync.agents.hooks import cold

        home = Path(self._home)
        if reply or not cold.may_open(home):
            self._deliver(cold.answer_without_key(home, request, wait=not reply))
            return
        self._awaited, self._timeout = "the store, which may be locked or busy", _WAIT_SECONDS
        cold.answer_here(home, request, self._deliver, start=reply is None and client.is_enabled())

    def _deliver(self, output: bytes) -> None:
        _write(output)
        self._unrecorded = None
        self._awaited = "a relay; what was recorded will be sent later"

    def _watch(self, thread: int) -> None:
        """Ends a hook that is stuck. One that is working, on a busy computer, gets longer."""
        started, idle_ticks = time.monotonic(), 0
        if os.environ.get("HMSYNC_ACCESS_KEY"):
            time.sleep(_JOB_SECONDS_MAX)
        while (elapsed := time.monotonic() - started) < _WORK_SECONDS_MAX:
            if elapsed > self._timeout and idle_ticks > _IDLE_TICKS_MAX:
                break
            used, place = time.process_time(), _place_of(thread)
            time.sleep(_TICK_SECONDS)
            is_computing = time.process_time() - used > 0.15 * _TICK_SECONDS
            idle_ticks += not is_computing and _place_of(thread) == place
        try:
            cause = f"Gave up after {elapsed:.1f} s of waiting for {self._awaited}."
            self._report(cause + self._rescue())
            self._note_run()
            if self._unrecorded:
                client.wake(self._home)
        finally:
            os._exit(0)

    def _note_run(self) -> None:
        host = self._host.lower()
        if len(host) <= _HOST_CHARS_MAX and host.isascii() and host.replace("-", "").isalpha():
            path = f"{self._home}/{LAST_RUN_PREFIX}{host}"
            try:
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
                os.utime(path)
            except OSError:
                pass  # There is no home yet, or the hook has reported what is wrong with it.

    def _rescue(self) -> str:
        """Leaves the event in the spool, and returns a sentence on how that went."""
        if self._unrecorded is None:
            return ""
        from pathlib import Path

        from hmsync.agents.hooks.cold import rescue

        return rescue(Path(self._home), self._unrecorded)

    def _report(self, cause: str) -> None:
        from pathlib import Path

        from hmsync.agents.log import log

        log(Path(self._home), f"hook {self._host:.40}: {cause}", make_home=True)
        print(f"hmsync: {cause}", file=sys.stderr, flush=True)


def _place_of(thread: int) -> object:
    frame = sys._current_frames()[thread]  # noqa: SLF001
    return frame.f_code, frame.f_lasti


def _write(output: bytes) -> None:
    if output:
        sys.stdout.buffer.write(output + b"\n")
        sys.stdout.buffer.flush()
