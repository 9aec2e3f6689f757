"""Turns the ranker's best rows into hits: corrections followed, ties broken, echoes dropped."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import apsw
import msgspec
from msgspec import Struct

from hmsync.model.exchanges import HANDOFF_TAG
from hmsync.model.filters import Filters
from hmsync.model.kinds import Layer
from hmsync.model.memory import Hit, Memory
from hmsync.model.sessions import USEFUL_TAG, WRONG_TAG
from hmsync.model.statements import is_unconfirmed
from hmsync.recall.excerpts import Passage, best_passage
from hmsync.storage.reader import Reader

# Together these come to less than the gap between a match and a clearly better one.
_IMPORTANCE = 0.02
_RECENCY = 0.004
_OWN_PROJECT = 0.004
_SKILL_SUCCESS = 0.1
_PHRASE = 0.05
_RECENCY_HALF_LIFE_DAYS = 30
# Shares of its score that a memory gains or loses once the user has marked it.
_USEFUL, _WRONG = 0.1, -0.6
# A session's exchanges say much the same, so each loses this share for each one above it.
_REPEAT, _REPEATS_MAX = 0.15, 3
_REPEATED = "same session"

_SUCCESSORS = """
    WITH RECURSIVE chain (start, row, space, successor) AS (
        SELECT row, row, space, superseded_by FROM json_each(?) CROSS JOIN memories ON row = value
        UNION
        SELECT start, m.row, m.space, m.superseded_by FROM chain
        CROSS JOIN memories AS m ON m.id = chain.successor AND m.space = chain.space
    )
    SELECT start, row FROM chain WHERE successor IS NULL
"""


class RankingOverrides(Struct, frozen=True):
    """How a user's policies change the ranking."""

    kind_weights: Mapping[str, float] = {}  # Each multiplies a score.
    recency: float = 1.0  # Scales the preference for recent memories; 0 is none.
    archive_weight: float = 0.99
    # For a skill, its rate of success from 0 to 1, where 0.5 is unknown.
    success: Callable[[Memory], float] | None = None


class Scored(NamedTuple):
    """A row that matched, and how well it does without help from its neighbours."""

    row: int
    why: dict[str, float]
    meaning: float
    coverage: float
    earlier_row: int  # Of the turn before it; 0 for none.
    among: int  # How many memories were searched.
    rarities: Mapping[str, float]  # Of the question's terms: 1 if one memory holds it.


class Found(NamedTuple):
    hit: Hit
    row: int
    match: Scored  # Its own, or that of the memory that it replaced.
    weight: float = 1.0  # What policies and the user's marks multiply its score by.
    passage: Passage | None = None
    logit: float | None = None  # The reranker's score for the passage.

    def with_passage(self) -> "Found":
        text, rarities = self.hit.memory.text, self.match.rarities
        return self if self.passage else self._replace(passage=best_passage(text, rarities))


def resolve(
    connection: apsw.Connection,
    reader: Reader,
    matches: Sequence[Scored],
    filters: Filters,
    *,
    follow: bool,
) -> list[Found]:
    """The memory for each match, best first. SQL has the last word on the filters."""
    rows = [match.row for match in matches]
    targets = dict(
        connection.execute(_SUCCESSORS, (_json(rows),)) if follow else zip(rows, rows, strict=True)
    )
    sql, values = reader.where(filters)
    passing = connection.execute(
        "SELECT m.row FROM json_each(?) AS wanted"
        f" CROSS JOIN memories AS m ON m.row = wanted.value WHERE {sql}",
        (_json(list(set(targets.values()))), *values),
    )
    memories = reader.memories([row for (row,) in passing])
    found = []
    for match in matches:
        if (row := targets.get(match.row, 0)) in memories:
            # A replacement gets a little less than the match, so that a direct one comes first.
            why = (
                match.why
                if row == match.row
                else {"replaces a match": sum(match.why.values()) - 0.01}
            )
            found.append(Found(Hit(memories[row], 0.0, dict(why)), row, match))
    return found


def order_hits(
    found: Sequence[Found],
    question: str,
    filters: Filters,
    overrides: RankingOverrides,
    now: datetime,
) -> list[Found]:
    """Final scores and order, with each memory once, and not beside one derived from it."""
    weighed = []
    for each in found:
        hit = each.hit
        if each.match.coverage > 0.99 and _has_phrase(hit.memory, question):
            hit.why["phrase"] = _PHRASE
        if shares := _adjustments(hit.memory, overrides):
            score = max(sum(hit.why.values()), 0)
            hit.why |= {name: score * share for name, share in shares.items()}
            each = each._replace(weight=max(1 + sum(shares.values()), 0))
        hit.why |= _tie_breaks(hit.memory, filters, overrides, now)
        hit.score, hit.why = round(sum(hit.why.values()), 6), _for_reading(hit.why)
        weighed.append(each)
    kept: list[Found] = []
    covered: set[str] = set()  # What is shown, and what that derives from.
    shown: set[str] = set()
    for each in sorted(weighed, key=_order):
        memory = each.hit.memory
        if memory.id not in covered and shown.isdisjoint(_echoed(memory)):
            kept.append(each)
            shown.add(memory.id)
            covered |= {memory.id, *_echoed(memory)}
    return spread(kept) if any(is_record(each.hit.memory) for each in kept) else kept


def spread(found: Sequence[Found]) -> list[Found]:
    """Best first, with room made for other sessions. It may be called again after a change."""
    records = [each for each in found if is_record(each.hit.memory) and each.hit.memory.session]
    for each in records:
        if _REPEATED in each.hit.why:
            set_part(each.hit, _REPEATED, 0)
    above: dict[str | None, int] = {}
    for hit in (each.hit for each in sorted(records, key=_order)):
        if repeats := above.get(hit.memory.session, 0):
            set_part(hit, _REPEATED, -_REPEAT * min(repeats, _REPEATS_MAX) * max(hit.score, 0))
        above[hit.memory.session] = repeats + 1
    return sorted(found, key=_order)


def is_record(memory: Memory) -> bool:
    """Whether it is a session's own record, a whole exchange or a handoff, and not a statement."""
    return (memory.kind == "exchange" and memory.speaker is None) or HANDOFF_TAG in memory.tags


def set_part(hit: Hit, name: str, value: float) -> None:
    """Change one entry of `why`, and the score with it."""
    if change := round(value, 4) - hit.why.get(name, 0):
        hit.score, hit.why = round(hit.score + change, 6), _for_reading(hit.why | {name: value})


def _for_reading(why: dict[str, float]) -> dict[str, float]:
    ordered = sorted(filter(why.get, why), key=why.__getitem__, reverse=True)
    return {name: rounded for name in ordered if (rounded := round(why[name], 4))}


def _echoed(memory: Memory) -> list[str]:
    """The source that it restates. A handoff, or a digest of several, stands in for none."""
    restates = len(memory.derived_from) == 1 and HANDOFF_TAG not in memory.tags
    return memory.derived_from if restates and is_trusted(memory) else []


def is_trusted(memory: Memory) -> bool:
    return WRONG_TAG not in memory.tags and not is_unconfirmed(memory)


def _adjustments(memory: Memory, overrides: RankingOverrides) -> dict[str, float]:
    """Shares of its score that a memory gains or loses."""
    shares = {}
    if memory.kind in overrides.kind_weights:
        shares["policy"] = overrides.kind_weights[memory.kind] - 1
    if WRONG_TAG in memory.tags:
        shares["marked wrong"] = _WRONG
    elif USEFUL_TAG in memory.tags:
        shares["marked useful"] = _USEFUL
    if memory.layer == Layer.ARCHIVE:
        shares["archived"] = overrides.archive_weight - 1
    return shares


def _tie_breaks(
    memory: Memory, filters: Filters, overrides: RankingOverrides, now: datetime
) -> dict[str, float]:
    age_days = max(0, ((filters.as_of or now) - memory.at).days)
    why = {
        "importance": _IMPORTANCE * ((1 if memory.pinned else memory.importance) - 0.5),
        "recency": _RECENCY * overrides.recency * 0.5 ** (age_days / _RECENCY_HALF_LIFE_DAYS),
    }
    if filters.project and memory.project:
        why["project"] = _OWN_PROJECT
    if memory.kind == "skill" and overrides.success:
        why["success"] = _SKILL_SUCCESS * (overrides.success(memory) - 0.5)
    return why


def _has_phrase(memory: Memory, question: str) -> bool:
    return question.strip('"“”').casefold() in memory.text.casefold()


def _order(found: Found) -> tuple[float, float, str]:
    return -found.hit.score, -found.hit.memory.at.timestamp(), found.hit.memory.id


def _json(rows: list[int]) -> str:
    return msgspec.json.encode(rows).decode()
