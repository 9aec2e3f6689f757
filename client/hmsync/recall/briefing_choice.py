"""Chooses the memories that a session should start with, and sorts them under headings."""

from collections.abc import Iterable
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from hmsync.model.exchanges import CLOSED_TAGS, HANDOFF_TAG
from hmsync.model.filters import Filters
from hmsync.model.kinds import Layer
from hmsync.model.memory import Memory
from hmsync.storage.core import Core

_STANDING_KINDS = ("project", "rule", "convention")
_EXCHANGES_MAX = 8
# Nobody closes an error that a checkpoint picked up, so it counts as open only for so long.
_CAPTURED_ERROR_LIFE = timedelta(days=14)
_MICROS_A_MONTH = 30 * 86_400 * 1_000_000


class Choice(NamedTuple):
    """Each list has its most important memory first."""

    about: list[Memory]
    rules: list[Memory]
    handoffs: list[Memory]
    unfinished: list[Memory]
    decisions: list[Memory]
    lessons: list[Memory]
    exchanges: list[Memory]
    others: list[Memory]


def choose(core: Core, within: Filters, per_kind: int) -> Choice:
    """Conversations count only if they are the project's own."""
    own = replace(within, with_projectless=False)
    choice = Choice([], [], _handoffs(core, own), [], [], [], _exchanges(core, own), [])
    lists = {
        **dict.fromkeys(("project", "navigator"), choice.about),
        **dict.fromkeys(("rule", "convention", "preference"), choice.rules),
        **dict.fromkeys(("error", "task"), choice.unfinished),
        "decision": choice.decisions,
        "lesson": choice.lessons,
    }
    for memory in _distinct(ranked(core, within, per_kind)):
        chosen = lists.get(memory.kind, choice.rules if memory.pinned else choice.others)
        if chosen is choice.about and memory.parent:
            chosen = choice.others
        is_captured_error = memory.kind == "error" and memory.derived_from
        if not is_captured_error or core.clock() - memory.at < _CAPTURED_ERROR_LIFE:
            chosen.append(memory)
    choice.about.sort(key=lambda memory: (memory.project is None, memory.kind != "project"))
    choice.rules.sort(key=lambda memory: (not memory.pinned, memory.kind == "preference"))
    return choice


def ranked(core: Core, within: Filters, per_kind: int) -> list[Memory]:
    """The pinned, then by importance and recency; no exchanges, and nothing closed or faded."""
    sql, values = core.reader.where(within)
    now = core.now()
    query = f"""
        WITH scored AS (
            SELECT m.row, m.id, m.kind, 2 * m.pinned + m.importance + 0.1 * (m.project NOT NULL)
                + 0.3 / (1 + max(? - m.at, 0) / {_MICROS_A_MONTH}.0) AS score
            FROM memories AS m
            WHERE (m.kind != 'exchange' OR m.pinned) AND {sql}
                AND (m.kind IN {_STANDING_KINDS} OR m.fades_at IS NULL OR m.fades_at > ?)
                AND m.row NOT IN (SELECT row FROM members WHERE name = 'tags' AND value = ?)
                AND NOT (m.kind IN ('error', 'task') AND m.row IN (
                    SELECT row FROM members WHERE name = 'tags' AND value IN {CLOSED_TAGS}))
        ), placed AS (
            SELECT *, row_number() OVER (PARTITION BY kind ORDER BY score DESC, id) AS place
            FROM scored
        )
        SELECT row FROM placed WHERE place <= ? ORDER BY score DESC, id
    """
    with core.db.read() as connection:
        rows = connection.execute(query, (now, *values, now, HANDOFF_TAG, per_kind))
        return list(core.reader.memories([row for (row,) in rows]).values())


def _handoffs(core: Core, own: Filters) -> list[Memory]:
    """The latest. If a checkpoint wrote it, also one that an agent wrote that same day."""
    handoffs = core.reader.matching(replace(own, tags=(HANDOFF_TAG,)), 20)
    written = next((memory for memory in handoffs if not memory.derived_from), None)
    if written and written is not handoffs[0] and handoffs[0].at - written.at < timedelta(days=1):
        return [written, handoffs[0]]
    return handoffs[:1]


def _exchanges(core: Core, own: Filters) -> list[Memory]:
    latest = core.reader.matching(replace(own, kind="exchange"), _EXCHANGES_MAX)
    return [memory for memory in latest if memory.layer != Layer.ARCHIVE and not memory.pinned]


def _distinct(memories: Iterable[Memory]) -> Iterable[Memory]:
    first: dict[str, Memory] = {}
    for memory in memories:
        first.setdefault(memory.text, memory)
    return first.values()
