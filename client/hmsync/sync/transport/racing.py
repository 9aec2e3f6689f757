"""Asking several relays at once, and taking the answers as they come."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, as_completed
from typing import TypeVar

T = TypeVar("T")


def as_they_finish(calls: Sequence[Callable[[], T]]) -> Iterator[Callable[[], T]]:
    """Starts all, and yields for each what returns its result or raises its error.

    Those that nobody waits for are left behind. A pool's threads would hold up the process's exit.
    """

    def run(call: Callable[[], T], future: Future[T]) -> None:
        try:
            future.set_result(call())
        except BaseException as error:
            future.set_exception(error)

    futures: list[Future[T]] = [Future() for _ in calls]
    for pair in zip(calls, futures, strict=True):
        threading.Thread(target=run, args=pair, name="hmsync-race", daemon=True).start()
    return (future.result for future in as_completed(futures))
