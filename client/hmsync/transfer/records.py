"""What readers yield: memories to be, and an account of all that they pass over."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec

from hmsync.api.services.transfer.records import (
    EXPORT_FORMAT,
    NOTE_NAME,
    Exported,
    ImportedTurn,
    Record,
    RulesEnd,
    SessionEnd,
    Skipped,
    shaped,
)

__all__ = [
    "EXPORT_FORMAT",
    "NOTE_NAME",
    "Exported",
    "ImportedTurn",
    "Record",
    "RulesEnd",
    "SessionEnd",
    "Skipped",
    "shaped",
]


class Problem(msgspec.Struct, frozen=True):
    """Something that should have been imported and was not."""

    cause: str
    line: int | None = None
    # A transcript that is still being written ends in half a line, which is no failure.
    harmless: bool = False


FORGOTTEN = Skipped("forgotten or deleted in the source")

Storable = Record | Exported | ImportedTurn | SessionEnd | RulesEnd
Item = Storable | Skipped | Problem
DateOrder = Literal["dmy", "mdy"]


class Reading(msgspec.Struct, frozen=True):
    """What readers need to know that is not in the file."""

    dates: DateOrder | None
    repository_of: Callable[[Path], str | None]
    project: str | None = None  # the one that the user chose


def key_of(source: str, *parts: object) -> str:
    """A key that is the same wherever and whenever these parts are read."""
    joined = "\x1f".join(map(str, parts)).encode(errors="surrogatepass")
    return f"import:{source}:{hashlib.sha256(joined).hexdigest()[:32]}"
