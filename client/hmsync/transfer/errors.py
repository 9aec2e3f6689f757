"""What can go wrong while memory is brought in or taken out."""

from hmsync.model.errors import HmsyncError


class ImportFailed(HmsyncError):
    """The path cannot be imported at all, or part of it could not be read."""


class NotWritten(HmsyncError):
    """An export or a backup could not be written. Any earlier file of that name is intact."""


class BadBackup(HmsyncError):
    """The file is not a backup, or is damaged."""


class HomeInUse(HmsyncError):
    """Restoring would replace a device that already exists."""


class Unreadable(Exception):
    """A file, or one item in it, cannot be read. The import reports it and goes on."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
