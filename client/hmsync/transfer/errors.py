"""What can go wrong while memory is brought in or taken out."""

from hmsync.api.services.transfer.records import Unreadable
from hmsync.model.errors import HmsyncError

__all__ = ["BadBackup", "HomeInUse", "ImportFailed", "NotWritten", "Unreadable"]


class ImportFailed(HmsyncError):
    """The path cannot be imported at all, or part of it could not be read."""


class NotWritten(HmsyncError):
    """An export or a backup could not be written. Any earlier file of that name is intact."""


class BadBackup(HmsyncError):
    """The file is not a backup, or is damaged."""


class HomeInUse(HmsyncError):
    """Restoring would replace a device that already exists."""
