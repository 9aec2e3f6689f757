"""Running a command line, and turning whatever goes wrong into a message and an exit code."""

import importlib
import io
import logging
import os
import pkgutil
import sys
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, TextIO

import click

from hmsync.agents.background.client import wake
from hmsync.cli import commands, frame, hints
from hmsync.cli.session import Session
from hmsync.cli.syncing import show_new_announcements
from hmsync.cli.text import plain
from hmsync.model.errors import HmsyncError

if TYPE_CHECKING:
    from hmsync.store import Store

_FAILED = 1
_MISUSED = 2
_INTERRUPTED = 130


@cache
def command_tree() -> click.Group:
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    frame.add_old_spellings()
    return frame.hmsync


def run_in_terminal(arguments: Sequence[str]) -> int:
    """Run as the process's own command, on its standard streams."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # The library prints nothing, and logs what a person should hear.
    logging.getLogger("hmsync").addHandler(logging.StreamHandler())
    return run(arguments)


def run(
    arguments: Sequence[str],
    *,
    store: "Store | None" = None,
    out: TextIO | None = None,
    err: TextIO | None = None,
    color: bool | None = None,
) -> int:
    """Run one command and return its exit code. A `store` that is lent stays open."""
    session = Session(store, out or sys.stdout, err or sys.stderr, color)
    try:
        return _invoke(arguments, session)
    except click.exceptions.NoArgsIsHelpError as error:
        session.note(error.format_message())
        return _MISUSED
    except click.UsageError as error:
        return _fail(session, hints.explain(error), _MISUSED)
    except (click.Abort, KeyboardInterrupt):
        return _fail(session, "Stopped. Run the command again when you are ready.", _INTERRUPTED)
    except HmsyncError as error:
        return _fail(session, str(error), _FAILED)
    except OSError as error:
        return _fail(session, f"{error}. Check the path and the disk, then try again.", _FAILED)
    except Exception as error:
        if os.environ.get("HMSYNC_DEBUG"):
            raise
        fault = f"hmsync has a bug: {type(error).__name__}: {error}."
        return _fail(session, f"{fault} Run it with HMSYNC_DEBUG=1, and report that.", _FAILED)


def _invoke(arguments: Sequence[str], session: Session) -> int:
    try:
        code = command_tree().main(list(arguments), "hmsync", standalone_mode=False, obj=session)
        if session.brings_news:
            show_new_announcements(session)
            # A background process that is already running takes over the push.
            if session.opened_store and wake(session.home):
                from hmsync.api.services.syncing import Syncing

                Syncing(session.store).skip_final_push()
    finally:
        session.close_store()
    return code if isinstance(code, int) else 0


def _fail(session: Session, message: str, code: int) -> int:
    session.note(f"{click.style('Error:', fg='red')} {plain(message)}")
    return code
