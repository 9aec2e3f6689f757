"""Expected failures. Each says what went wrong, and ends with what to do next."""


class HmsyncError(Exception):
    """Base of every failure that hmsync expects."""

    def __init__(self, problem: str, next_step: str) -> None:
        super().__init__(problem, next_step)
        self.problem = problem
        self.next_step = next_step

    def __str__(self) -> str:
        return f"{self.problem} {self.next_step}"


class InvalidInput(HmsyncError):
    """An argument has the wrong type, or is past its limit."""


class NotFound(HmsyncError):
    """No memory, space or other thing goes by the given name."""


class NotAllowed(HmsyncError):
    """This device's role in a space does not permit the change."""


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
