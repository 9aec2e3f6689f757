"""Threads for the model, which lets go of the GIL while it runs."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

Given = TypeVar("Given")
T = TypeVar("T")

_THREADS_MAX = 8


def new_pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(min(os.cpu_count() or 1, _THREADS_MAX), "hmsync-model")


def start(pool: ThreadPoolExecutor, work: Callable[[Given], T], given: Given) -> Callable[[], T]:
    """Begin `work`, and return the call that waits for its result."""
    try:
        return pool.submit(work, given).result
    except RuntimeError:  # Python is exiting, and starts no more threads.
        return partial(work, given)
