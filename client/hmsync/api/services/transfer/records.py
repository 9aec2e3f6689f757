"""What an import hands to the store."""

from datetime import datetime
from typing import Any, TypeVar

import msgspec

from hmsync.model.edits import MemoryId
from hmsync.model.memory import PERSONAL
from hmsync.transcripts.turns import RecordedTurn

T = TypeVar("T")


class Record(msgspec.Struct, kw_only=True):
    """One memory as its source has it. Records name each other by `key`."""

    key: str
    text: str
    line: int | None = None
    kind: str = "note"
    title: str | None = None
    importance: float | None = None
    pinned: bool = False
    tags: list[str] = []
    project: str | None = None
    session: str | None = None
    speaker: str | None = None
    at: datetime | None = None
    meta: dict[str, Any] = {}
    parent: str | None = None
    links: list[str] = []
    sources: list[str] = []
    superseded_by: str | None = None
    valid_until: datetime | None = None
    forgotten: bool = False
    replaces: str | None = None
    recalls: int = 0
    successes: int = 0
    failures: int = 0
    # Where a note stands in its file. A changed note replaces the one that stood there.
    place: tuple[str, ...] | None = None
    nameless_key: str | None = None  # a note's key without its name, under which 0.1.0 stored it
    is_from_rules: bool = False
    former_keys: list[str] = []  # of the note in which 0.1.0 stored this rule or row


class RulesEnd(msgspec.Struct):
    """It follows the last record of a rules file."""

    path: str
    name: str | None  # in its repository, if it is committed there
    project: str | None
    keys: list[str]
    as_notes: list[Record]  # what 0.1.0 would have made of the file
    line: int | None = None


NOTE_NAME = "note"  # the field of `meta` that holds the name of a note's file
EXPORT_FORMAT = "hmsync-export-1"


class Exported(msgspec.Struct):
    """One line of hmsync's own export."""

    line: int
    id: MemoryId
    shown: dict[str, Any]
    edits: list[dict[str, Any]]
    space: str = PERSONAL
    user: str | None = None
    namespace: str | None = None


class Skipped(msgspec.Struct, frozen=True):
    """Something left out on purpose. The report counts these by reason."""

    reason: str


class ImportedTurn(msgspec.Struct):
    """One turn of a host's transcript."""

    recorded: RecordedTurn
    line: int
    written_at: datetime | None  # of the file, for a turn without a time


class SessionEnd(msgspec.Struct):
    """It follows the last turn of a transcript, with what the host says of the session."""

    title: str
    summary: str
    line: int | None = None


class Unreadable(Exception):
    """A file, or one item in it, cannot be read. The import reports it and goes on."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line


def shaped(value: object, shape: type[T]) -> T:
    """`value` as a `shape`. Unknown fields are ignored; a wrong one is named."""
    try:
        return msgspec.convert(value, shape, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise Unreadable(f"{error}. Correct that field.".replace("`$.", "`")) from None
