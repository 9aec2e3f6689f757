"""Leaving something for a store that is busy or locked, and taking it up later."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from hmsync.storage import spool
from hmsync.storage.spool import has_key, put, waiting

if TYPE_CHECKING:
    from hmsync.api.base import Calls

__all__ = ["has_key", "put", "take", "waiting"]


def take(store: "Calls") -> Iterator[bytes | None]:
    """The entries in order, and None for a damaged one. One stays if the loop ends at it."""
    core = store._owner_device().core
    return spool.take(core.home, core.secret)
