"""Expected failures. Each says what went wrong, and ends with what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager


class HmsyncError(Exception):
    """Base of every failure that hmsync expects.

    Where one argument is at fault, `field` names it, and `item` is its position in `add_many`.
    """

    item: int | None = None

    def __init__(self, problem: str, next_step: str, field: str | None = None) -> None:
        super().__init__(problem, next_step)
        self.problem = problem
        self.next_step = next_step
        self.field = field

    def __str__(self) -> str:
        return f"{self.problem} {self.next_step}"


class InvalidInput(HmsyncError):
    """An argument has the wrong type, or is past its limit."""


class NotFound(HmsyncError):
    """No memory, space or other thing goes by the given name."""


class NotAllowed(HmsyncError):
    """This device's role in a space does not permit the change."""


class ChangedMeanwhile(HmsyncError):
    """A write named the version that it had seen, and the memory no longer has that version."""


class HomeLocked(HmsyncError):
    """The key to this device's database is missing or wrong."""


class StorageFailed(HmsyncError):
    """The disk is full or read-only, or is failing."""


class StorageBusy(StorageFailed):
    """Another thread or process has been writing for too long."""


class StorageDamaged(StorageFailed):
    """The database file is damaged."""


class UpgradeNeeded(HmsyncError):
    """The data was written by a newer version of hmsync."""


class StoreClosed(HmsyncError):
    """The store was used after `close()`."""


@contextmanager
def with_field(field: str) -> Iterator[None]:
    """Sets `field` on the block's errors, since a lookup does not know its argument's name."""
    try:
        yield
    except (InvalidInput, NotFound) as error:
        error.field = field
        raise
