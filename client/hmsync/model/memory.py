"""What callers get back."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from hmsync.model.limits import SHORT_ID_CHARS

Status = Literal["active", "superseded", "forgotten"]

PERSONAL = "personal"

_DERIVED_TITLE_CHARS_MAX = 80


class Memory(Struct, kw_only=True, dict=True):
    """One memory, as it was when it was read. Change it through the store."""

    id: str
    text: str
    title: str
    kind: str
    layer: int
    status: Status = "active"
    conflict: list[str] = []  # every rival version of the text, `text` among them
    importance: float = 0.5
    pinned: bool = False
    retention: float = 1.0
    tags: list[str] = []
    project: str | None = None
    session: str | None = None
    speaker: str | None = None
    source: str | None = None  # the agent, program or file that it came from
    author: str | None = None
    at: datetime
    updated_at: datetime
    valid_until: datetime | None = None
    parent: str | None = None
    links: list[str] = []
    derived_from: list[str] = []
    meta: dict[str, Any] = {}
    space: str = PERSONAL
    superseded_by: str | None = None
    # In a company space: who besides the author has changed it, and who forgot it.
    edited_by: list[str] = []
    forgotten_by: str | None = None
    version: str = ""  # for `edit` and `forget`; it differs whenever what you can change does

    @property
    def short_id(self) -> str:
        return self.id[:SHORT_ID_CHARS]

    @property
    def stars(self) -> int:
        """Importance, from one to five."""
        return min(5, 1 + int(self.importance * 5))

    @cached_property
    def candidates(self) -> "list[Memory]":
        """On a memory that `add` returned: the older ones that it may be meant to replace."""
        find = vars(self).get("_find_candidates")
        return find(self.id) if find else []


def offer_candidates(memory: Memory, find: Callable[[str], list[Memory]]) -> None:
    """Have `memory.candidates` searched for when it is first read, so that `add` stays quick."""
    vars(memory)["_find_candidates"] = find


class Revision(Struct, frozen=True):
    """One change to a memory: who made it, when they say they did, and what it was."""

    by: str
    at: datetime
    what: str


class Hit(Struct):
    """A search result, with the evidence that counted for it."""

    memory: Memory
    score: float
    why: dict[str, float]


class Tree(Struct):
    """A memory and what is under it. `child_count` includes children beyond the depth read."""

    memory: Memory
    children: "list[Tree]"
    child_count: int


def title_of(text: str) -> str:
    """The first line, cut at a word where it is long."""
    opening = text.lstrip()[: 4 * _DERIVED_TITLE_CHARS_MAX].partition("\n")[0]
    line = " ".join(opening.split())
    if len(line) <= _DERIVED_TITLE_CHARS_MAX:
        return line
    cut = line[: _DERIVED_TITLE_CHARS_MAX - 1]
    whole_words = cut.rpartition(" ")[0]
    return (whole_words if len(whole_words) > len(cut) / 2 else cut) + "…"
