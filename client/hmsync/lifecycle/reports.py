"""What the life cycle's calls return."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

SleepMode = Literal["light", "deep"]
Action = Literal[
    "extracted",
    "promoted",
    "described",
    "merged",
    "superseded",
    "archived",
    "forgotten",
    "ended",
    "noticed",
]
Answer = Literal["again", "hard", "good", "easy"]
PolicyValue = bool | int | float | str


class Change(Struct, frozen=True):
    """One thing that sleep did to the memory `memory`. `undo` takes its `id`."""

    id: str
    action: Action
    memory: str
    title: str
    # The successor of a merged or superseded memory, or the source of an extracted one.
    other: str | None
    reason: str
    undone: bool = False


class Doubt(Struct, frozen=True):
    """Two memories of which the newer may replace the older. `settle` takes its `id`."""

    id: str
    old: str
    old_text: str
    new: str
    new_text: str
    reason: str


class SleepReport(Struct, frozen=True):
    """What one sleep did or, in a dry run, would do."""

    mode: SleepMode
    dry_run: bool
    at: datetime
    examined: int
    counts: dict[str, int]
    changes: list[Change]
    doubts: list[Doubt]
    purged: list[str]
    reviews_due: int
    notices: list[str]
    unconfirmed: int = 0  # how many statements wait to be kept or dropped


class WakeSummary(Struct, frozen=True):
    """What sleep has changed lately, and what waits for an answer."""

    slept_at: datetime | None
    text: str
    counts: dict[str, int]
    changes: list[Change]
    doubts: list[Doubt]
    reviews_due: int
    notices: list[str]
    unconfirmed: int = 0  # how many statements wait to be kept or dropped


class CurvePoint(Struct, frozen=True):
    at: datetime
    retention: float


class RetentionCurve(Struct, frozen=True):
    """How a memory will fade if it is not used. The optional fields are None if it never will."""

    memory: str
    retention: float
    stability_days: float | None
    archived_at: datetime | None
    recalls: int
    points: list[CurvePoint]


class Review(Struct, frozen=True):
    """A memory that matters and is fading."""

    memory: str
    text: str
    retention: float
    due: datetime


class Skill(Struct, frozen=True):
    """A procedure and its record. `score` is set when it was matched to a task."""

    id: str
    name: str
    text: str
    project: str | None
    successes: int
    failures: int
    success_rate: float
    score: float | None = None


class Policy(Struct, frozen=True):
    name: str
    value: PolicyValue
    default: PolicyValue
    meaning: str


class Usage(Struct, frozen=True):
    memory: str
    title: str
    recalls: int


class Insight(Struct, frozen=True):
    """A pattern or a gap, and some of the memories that show it."""

    memory: str
    text: str
    evidence: list[str]


class Insights(Struct, frozen=True):
    """What the store knows about itself."""

    most_used: list[Usage]
    patterns: list[Insight]
    gaps: list[Insight]
    advice: list[str]
