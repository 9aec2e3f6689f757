"""A short-term item, and how filters and queries apply to it."""

from collections.abc import Sequence
from typing import NamedTuple

from hmsync.model.filters import Filters
from hmsync.model.memory import PERSONAL, Hit, Memory, Status, title_of
from hmsync.model.times import from_micros, to_micros
from hmsync.recall.analysis import terms

_COVERAGE_MIN = 0.3
# What a session is working on outranks an equal match from the past. A raw signal does not.
_LAYER_WEIGHTS = (0.9, 1.1)


class Item(NamedTuple):
    id: str
    key: str
    layer: int
    session: str | None
    project: str | None
    importance: float
    at: int
    used_at: int
    rehearsals: int
    text: str
    # For an item that hooks captured: the id of its exchange, and its role in the working set.
    source: str | None = None
    role: str | None = None

    def as_memory(self, status: Status = "active") -> Memory:
        return Memory(
            id=self.id,
            text=self.text,
            title=title_of(self.text),
            kind="note",
            layer=int(self.layer),
            status=status,
            importance=self.importance,
            project=self.project,
            session=self.session,
            at=from_micros(self.at),
            updated_at=from_micros(self.used_at),
        )


def passes(item: Item, filters: Filters) -> bool:
    """An item has no tags, speaker, parent or entities, so a filter on those leaves it out."""
    kinds = (filters.kind,) if isinstance(filters.kind, str) else filters.kind
    layers = (filters.layer,) if isinstance(filters.layer, int) else filters.layer
    projects = (filters.project or None, None) if filters.with_projectless else (filters.project,)
    ends = [to_micros(time) for time in (filters.until, filters.as_of) if time]
    lacked = (filters.tags, filters.speaker, filters.source, filters.entity, filters.epoch)
    return (
        not any((*lacked, filters.parent, filters.pinned, filters.conflict))
        and filters.status in ("active", "any")
        and filters.space in (None, PERSONAL)
        and filters.session in (None, item.session)
        and (filters.project is None or item.project in [name or None for name in projects])
        and (not kinds or "note" in kinds)
        and (not layers or item.layer in layers)
        and (filters.since is None or item.at >= to_micros(filters.since))
        and all(item.at <= end for end in ends)
        and item.importance >= (filters.importance_min or 0)
        and (not filters.containing or _terms(filters.containing) <= _terms(item.text))
    )


def ranked_among(hits: Sequence[Hit], items: Sequence[Item], query: str) -> list[Hit]:
    """Score items on the hits' scale, by how much of the query they hold against the best hit."""
    wanted = _terms(query)
    if not wanted:
        return list(hits)
    scale = 1.0
    if hits:
        scale = hits[0].score / max(0.5, len(wanted & _terms(hits[0].memory.text)) / len(wanted))
    found = [
        Hit(item.as_memory(), scale * share * _LAYER_WEIGHTS[item.layer], {"short_term": share})
        for item in reversed(items)
        if (share := len(wanted & _terms(item.text)) / len(wanted)) >= _COVERAGE_MIN
    ]
    return sorted([*found, *hits], key=lambda hit: -hit.score)


def _terms(text: str) -> frozenset[str]:
    return frozenset(terms(text[:20_000]))
