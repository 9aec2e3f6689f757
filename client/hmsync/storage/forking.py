"""Keeping an open store usable on both sides of `os.fork`, as pre-forking web servers need.

A child has only the thread that forked. What the other threads were in the middle of stays half
done there: a held lock, a half-imported module, or a SQLite connection whose file locks the child
believes it has. Two calls deal with this:

- `postponed()` marks work that a fork waits for, such as using a connection or loading the model.
  It also waits for imports.
- `in_child(method)` has an object make its locks, threads and sockets anew in the child.
"""

# These take a lock before a fork, which work that we wait for may need. Hooks run in the reverse
# order of their registration, so importing them first makes ours run first.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import math
import os
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable
from functools import cached_property
from types import MethodType
from typing import Any

_WAIT_SECONDS_MAX = 60.0
_IMPORT_SECONDS_MAX = 10.0
_POLL_SECONDS = 0.005
# New work stands back for a waiting fork only this long, since running work may depend on it.
_STAND_BACK_SECONDS = 1.0

_Methods = weakref.WeakKeyDictionary[object, Callable[[Any], None]]

_changed = threading.Condition()
_running: set["postponed"] = set()
_forking_threads: set[int] = set()
_before: _Methods = weakref.WeakKeyDictionary()
_in_child: _Methods = weakref.WeakKeyDictionary()


class postponed:
    """A fork in another thread waits until this block has ended, or has run for `seconds`."""

    __slots__ = ("deadline", "thread")

    def __init__(self, seconds: float = math.inf) -> None:
        self.thread = threading.get_ident()
        self.deadline = time.monotonic() + seconds

    def __enter__(self) -> None:
        with _changed:
            if _forking_threads and not _is_at_work(self.thread):
                _changed.wait_for(lambda: not _forking_threads, _STAND_BACK_SECONDS)
            _running.add(self)

    def __exit__(self, *exception: object) -> None:
        with _changed:
            _running.discard(self)
            if _forking_threads:
                _changed.notify_all()


def before_fork(method: Callable[[], None]) -> None:
    """Call `method` before each fork, once postponing work has ended. One for each object."""
    _register(_before, method)


def in_child(method: Callable[[], None]) -> None:
    """Call `method` in each child, for as long as its object lives. One for each object.

    It must only replace attributes: no lock is taken, no thread started and no database read.
    """
    _register(_in_child, method)


def _is_at_work(thread: int) -> bool:
    return thread in _forking_threads or any(work.thread == thread for work in _running)


def _register(methods: _Methods, method: Callable[[], None]) -> None:
    assert isinstance(method, MethodType)
    with _changed:
        methods[method.__self__] = method.__func__


def _call(methods: _Methods) -> None:
    for owner, function in list(methods.items()):
        function(owner)


def _prepare() -> None:
    """Returns holding `_changed`, so that no work starts until the fork is over."""
    me, limit = threading.get_ident(), time.monotonic() + _WAIT_SECONDS_MAX
    _changed.acquire()
    _forking_threads.add(me)
    while True:
        latest = max((work.deadline for work in _running if work.thread != me), default=0.0)
        if (seconds := min(latest, limit) - time.monotonic()) <= 0:
            break
        _changed.wait(seconds)
    _call(_before)
    limit = time.monotonic() + _IMPORT_SECONDS_MAX
    while _is_importing_elsewhere() and time.monotonic() < limit:
        time.sleep(_POLL_SECONDS)


def _is_importing_elsewhere() -> bool:
    """Whether another thread is in one of hmsync's lazy imports, which are too many to mark."""
    frames = sys._current_frames()
    del frames[threading.get_ident()]
    for innermost in frames.values():
        is_importing = False
        for frame, _ in traceback.walk_stack(innermost):
            package = frame.f_globals.get("__name__", "").partition(".")[0]
            if is_importing and package == "hmsync":
                return True
            is_importing |= package == "importlib"
    return False


def _resume_parent() -> None:
    _forking_threads.discard(threading.get_ident())
    _changed.notify_all()
    _changed.release()


def _resume_child() -> None:
    global _changed
    _changed = threading.Condition()
    _forking_threads.clear()
    _running.clear()
    _call(_in_child)
    if sys.version_info < (3, 12):
        _unlock_cached_properties()


def _unlock_cached_properties() -> None:
    """Until Python 3.12 each has one lock for all its objects, which another thread may hold."""
    modules = (each for name, each in list(sys.modules.items()) if name.startswith("hmsync"))
    owners = {
        each for module in modules for each in vars(module).values() if isinstance(each, type)
    }
    for member in (each for owner in owners for each in vars(owner).values()):
        if isinstance(member, cached_property):
            vars(member)["lock"] = threading.RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_prepare, after_in_parent=_resume_parent, after_in_child=_resume_child
    )
