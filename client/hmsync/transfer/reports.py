"""What an import, an export or a backup did."""

from datetime import datetime

from msgspec import Struct


class Notice(Struct, frozen=True):
    """A place in the input, and what is the matter with it."""

    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        return f"{self.file}{f', line {self.line}' if self.line else ''}: {self.cause}"


class SkipCount(Struct):
    """How many things were left out for one reason, and the first file in which that happened."""

    reason: str
    count: int
    first_file: str


class ImportReport(Struct, kw_only=True):
    """In a dry run, the counts are of what would happen."""

    dry_run: bool = False
    files: dict[str, int] = {}  # by format
    added: int = 0
    updated: int = 0
    already_present: int = 0
    retired: int = 0  # rules that their file no longer has
    redacted: int = 0
    skipped: list[SkipCount] = []
    failed: int = 0
    problems: list[Notice] = []  # the first of those that failed
    warnings: list[Notice] = []


class ExportReport(Struct):
    path: str
    format: str
    memories: int
    left_out: int = 0  # exchanges and handoffs, as the file is in a repository


class BackupReport(Struct):
    path: str
    bytes: int
    memories: int
    taken_at: datetime
    replaced: bool = False  # an earlier file of that name


class RestoreReport(Struct):
    home: str
    memories: int
    taken_at: datetime
    previous_files: str | None  # the folder that the replaced device was moved to
    unapplied_settings: str | None  # the backup's settings, if only part of them is in force
    original_device: str | None = None  # the one that was backed up, which stays in its spaces
