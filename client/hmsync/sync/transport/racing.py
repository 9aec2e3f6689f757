"""Calls that run on threads of their own. A pool's threads would hold up the process's exit."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from typing import TypeVar

T = TypeVar("T")


def start(call: Callable[[], T], name: str) -> Future[T]:
    def run() -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    future: Future[T] = Future()
    threading.Thread(target=run, name=name, daemon=True).start()
    return future


def as_they_finish(calls: Sequence[Callable[[], T]]) -> Iterator[Callable[[], T]]:
    """Starts all, and yields for each what returns its result or raises its error."""
    futures = [start(call, "hmsync-race") for call in calls]
    return (future.result for future in as_completed(futures))
