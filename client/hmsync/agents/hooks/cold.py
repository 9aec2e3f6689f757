"""A hook that the background process has not answered. It opens the store only if it must."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hmsync.agents.background import client
from hmsync.agents.hooks import spooling
from hmsync.agents.hooks.events import Moment, render
from hmsync.agents.hooks.observations import Call, parse_call
from hmsync.agents.hooks.opened_files import OpenedFiles
from hmsync.agents.log import cause_of
from hmsync.api.services import keychain, spool
from hmsync.model.errors import HomeLocked, InvalidInput

_START_SECONDS_MAX = 3  # for the background process, when only it may ask the keychain
_POLL_SECONDS = 0.03


def may_open(home: Path) -> bool:
    """Not if that may raise the system's password prompt, and a process that can wait may run."""
    return not (client.is_enabled() and keychain.may_prompt(home))


def answer_here(
    home: Path, request: dict[str, Any], deliver: Callable[[bytes], None], *, start: bool
) -> None:
    """With `start`, the background process then takes over the checkpoint and the push."""
    call = parse_call(request)
    if call and (_needs_store(home, call) or not spool.has_key(home)):
        _from_store(home, call, deliver, start=start)
    elif call:
        spooling.leave(home, call)
        if start:
            client.wake(home)


def answer_without_key(home: Path, request: dict[str, Any], *, wait: bool) -> bytes:
    """Spools the event for the background process, and with `wait` gives that a moment to start."""
    call = parse_call(request)
    if call is None:
        return b""
    spooling.leave(home, call)
    reply, deadline = None, time.monotonic() + _START_SECONDS_MAX
    if wait:
        client.wake(home)
    while wait and reply is None and call.event.takes_context and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
        reply = client.ask(home, request | {"has_no_key": True}, _START_SECONDS_MAX)
    return bytes(reply["output"]) if reply and "output" in reply else render(call.event, "")


def rescue(home: Path, request: dict[str, Any]) -> str:
    """Spools the event of a hook that has failed. Returns what to add to the report of that."""
    try:
        call = parse_call(request)
        return " The event waits in the spool." if call and spooling.leave(home, call) else ""
    except InvalidInput:
        return ""  # The event itself is the failure.
    except Exception as error:
        return f" The event was not kept: {cause_of(error)}"


def _needs_store(home: Path, call: Call) -> bool:
    """Most tool events have nothing to say, and what they record can wait for the turn's end."""
    if call.event.moment is Moment.FILE:
        return bool(OpenedFiles(home, call.session).new_among(call.files))
    return call.event.moment is not Moment.TOOL


def _from_store(home: Path, call: Call, deliver: Callable[[bytes], None], *, start: bool) -> None:
    from hmsync.agents.hooks import handler
    from hmsync.api.services.background_work import BackgroundWork
    from hmsync.api.services.project_links import ProjectLinks
    from hmsync.api.services.syncing import Syncing
    from hmsync.store import Store

    try:
        store = Store(home)
    except HomeLocked:
        if start and keychain.is_used(home):
            client.start(home)
        raise
    with store:
        BackgroundWork(store).keywords_only()
        ProjectLinks(store).agree_in_job(call.folder)
        handler.record(store, call)
        deliver(handler.answer(store, call))
        if start:
            client.wake(home)
        if start or not call.event.moment.may_leave_work or spool.waiting(home):
            Syncing(store).skip_final_push()
        else:
            from hmsync.agents.checkpoints import run_due_checkpoints

            run_due_checkpoints(store)
