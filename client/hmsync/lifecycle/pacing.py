"""Long jobs, cut up so that they never hold up a writer."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import apsw

from hmsync.storage.core import Core
from hmsync.storage.database import BUSY_SECONDS_MAX, yield_write_lock

T = TypeVar("T")

# The indexes and the commit take about as long again as the work itself.
_WRITE_SECONDS = 0.02
_COMPUTE_SECONDS = 0.0005
_OTHERS_AT_WORK_SECONDS = 0.00003
_POLITE_SECONDS = 0.02


def in_short_writes(
    core: Core,
    items: Iterable[T],
    write: Callable[[apsw.Connection, T], None],
    timeout: float = BUSY_SECONDS_MAX,
) -> None:
    """Call `write` for each item, in transactions of a few milliseconds with pauses between."""
    pending = list(items)[::-1]
    while pending:
        with core.ledger.batch(timeout) as connection:
            deadline = time.perf_counter() + _WRITE_SECONDS
            write(connection, pending.pop())
            while pending and time.perf_counter() < deadline:
                write(connection, pending.pop())
        if pending:
            yield_write_lock()


def yielding(items: Iterable[T]) -> Iterator[T]:
    """`items`, letting the process's other threads run between them while any is at work.

    A writer gives up the interpreter at each of its statements, and would otherwise wait 5 ms to
    get it back each time.
    """
    looked, others = time.perf_counter(), _time_of_other_threads()
    polite_until = 0.0
    for item in items:
        yield item
        if (now := time.perf_counter()) - looked > _COMPUTE_SECONDS:
            before, others = others, _time_of_other_threads()
            if others - before > _OTHERS_AT_WORK_SECONDS:
                polite_until = now + _POLITE_SECONDS
            if now < polite_until:
                time.sleep(0)
            looked = time.perf_counter()


def _time_of_other_threads() -> float:
    return time.process_time() - time.thread_time()
