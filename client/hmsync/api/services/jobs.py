"""What a front end must do differently in a job: a process that has an access key."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from hmsync.api.base import Calls
from hmsync.model.memory import PERSONAL
from hmsync.storage.home import ACCESS_KEY_VARIABLE


def default_space(store: Calls) -> str:
    """Where a write goes that names no space."""
    return store._placed({"space": None})["space"] or PERSONAL


def confirm_writes(store: Calls) -> None:
    """In a job, raises unless a relay has what was written, and the key still holds."""
    if job := store._device.job:
        job.deliver()


@contextmanager
def without_access_key() -> Iterator[None]:
    """For throwaway homes, whose contents must not reach the key's space."""
    key = os.environ.pop(ACCESS_KEY_VARIABLE, None)
    try:
        yield
    finally:
        if key is not None:
            os.environ[ACCESS_KEY_VARIABLE] = key
