"""What the calls about a whole store return."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from hmsync.model.memory import Memory


class Stats(Struct, frozen=True):
    """`memories` counts the active ones, and so do the breakdowns."""

    memories: int
    superseded: int
    forgotten: int
    conflicts: int
    pinned: int
    by_kind: dict[str, int]
    by_layer: dict[int, int]
    by_project: dict[str, int]
    by_space: dict[str, int]
    oldest: datetime | None
    newest: datetime | None
    # Only the store's owner is told these.
    users: int | None = None
    database_bytes: int | None = None


class Purge(Struct, frozen=True):
    """What a purge erased or, in a dry run, would erase."""

    dry_run: bool
    ids: list[str]
    derived: int  # further memories, which go because they were derived from those
    preview: list[Memory]  # the newest few


class Check(Struct, frozen=True):
    """One line of the doctor's report."""

    name: str
    result: Literal["ok", "repaired", "warning", "error"]
    detail: str
    next_step: str = ""
