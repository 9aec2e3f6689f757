"""What the background process does for its callers, once its store is open."""

import io
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

from hmsync.agents.background.jobs import Jobs
from hmsync.agents.hooks import handler
from hmsync.agents.hooks.events import render
from hmsync.agents.hooks.observations import parse_call
from hmsync.agents.log import logging_failure
from hmsync.api.services import spool
from hmsync.api.services.background_work import BackgroundWork
from hmsync.store import Store

Message = dict[str, Any]
# Runs a command line on an open store, as `cli.main.run` does.
RunCommand = Callable[..., int]

_WARMING_SECONDS_MAX = 0.5
_WARMING_SECONDS_MAX_WITHOUT_KEY = 2.0


class Requests:
    """It owns the store, and starts the background jobs."""

    def __init__(self, store: Store, run_command: RunCommand) -> None:
        self._store = store
        self._run_command = run_command
        self._jobs = Jobs(store)
        with ExitStack() as opened:
            opened.enter_context(store)
            opened.enter_context(self._jobs)
            self.close = opened.pop_all().close

    def answer(self, request: Message) -> Message:
        """`{}` declines, and the caller does the work itself."""
        if request["do"] == "hook":
            return self._hook(request)
        handlers = {"command": self._command, "tool": self._tool, "wake": self._wake}
        reply = handlers[request["do"]](request)
        self._jobs.ask()
        return reply

    def _hook(self, request: Message) -> Message:
        output = b""
        with logging_failure(self._store.home, f"hook {request['host']:.40}"):
            if call := parse_call(request):
                moment, has_key = call.event.moment, not request.get("has_no_key")
                seconds = _WARMING_SECONDS_MAX if has_key else _WARMING_SECONDS_MAX_WITHOUT_KEY
                if moment.recalls and not self._jobs.is_warm.wait(seconds):
                    return {} if has_key else {"output": render(call.event, "")}
                handler.record(self._store, call)
                output = handler.answer(self._store, call)
                if moment.may_leave_work or spool.waiting(self._store.home):
                    self._jobs.ask()
        return {"output": output}

    def _command(self, request: Message) -> Message:
        out, err = io.StringIO(), io.StringIO()
        code = self._run_command(
            request["arguments"], store=self._store, out=out, err=err, color=request["color"]
        )
        return {"code": code, "out": out.getvalue(), "err": err.getvalue()}

    def _tool(self, request: Message) -> Message:
        from hmsync.agents.mcp.calls import answer_call

        return answer_call(self._store, request)

    def _wake(self, request: Message) -> Message:
        BackgroundWork(self._store).push()
        return {"woken": True}
