"""What readers yield: memories to be, and an account of all that they pass over."""

import hashlib
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from hmsync.model.edits import MemoryId
from hmsync.model.memory import PERSONAL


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


class Problem(msgspec.Struct, frozen=True):
    """Something that should have been imported and was not."""

    cause: str
    line: int | None = None
    # A transcript that is still being written ends in half a line, which is no failure.
    harmless: bool = False


FORGOTTEN = Skipped("forgotten or deleted in the source")

Item = Record | Exported | Skipped | Problem
DateOrder = Literal["dmy", "mdy"]


class Reading(msgspec.Struct, frozen=True):
    """What readers need to know that is not in the file."""

    dates: DateOrder | None
    project_of: Callable[[str], str | None]
    repository_of: Callable[[Path], str | None]


def key_of(source: str, *parts: object) -> str:
    """A key that is the same wherever and whenever these parts are read."""
    joined = "\x1f".join(map(str, parts)).encode(errors="surrogatepass")
    return f"import:{source}:{hashlib.sha256(joined).hexdigest()[:32]}"
