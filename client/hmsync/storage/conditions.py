"""Filters as SQL over `memories AS m`. Values are always bound, never spliced in."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from hmsync.model.filters import Filters
from hmsync.model.kinds import META_KINDS, Layer
from hmsync.model.projects import short_name
from hmsync.model.times import to_micros


class Condition(NamedTuple):
    sql: str
    values: tuple[Any, ...] = ()


# Each takes the time now as its one value.
STATUS = """CASE
    WHEN m.forgotten_at IS NOT NULL THEN 'forgotten'
    WHEN m.superseded_by IS NOT NULL OR m.valid_until <= ? THEN 'superseded'
    ELSE 'active' END"""
LAYER = f"iif(m.fades_at <= ?, {Layer.ARCHIVE:d}, m.layer)"

# A memory whose parent is not here is a root.
PARENT = "(SELECT p.id FROM memories AS p WHERE p.id = m.parent AND p.space = m.space)"

# Its value is a member's name or id. A name that two share finds both, though each is stored with
# its id after it.
_MEMBERS = """SELECT space, id FROM authors WHERE lower(?) IN (
    lower(name), lower(replace(name, ' (' || substr(id, 1, 8) || ')', '')), id, substr(id, 1, 8))"""
_BY_AUTHOR = f"""(m.space, m.author) IN ({_MEMBERS}) OR (m.space, m.id) IN (
    SELECT space, memory FROM proposed_memories WHERE (space, person) IN ({_MEMBERS}))"""


def all_of(conditions: list[Condition]) -> Condition:
    sql = " AND ".join(f"({condition.sql})" for condition in conditions)
    return Condition(sql or "1", tuple(v for condition in conditions for v in condition.values))


def conditions_of(filters: Filters, now: int) -> Iterator[Condition]:
    """For the filters that need nothing looked up."""
    yield from _origin(filters)
    yield from _time(filters, now)
    kinds = (filters.kind,) if isinstance(filters.kind, str) else filters.kind
    layers = (filters.layer,) if isinstance(filters.layer, int) else filters.layer
    if kinds:
        yield Condition(f"m.kind IN ({_places(kinds)})", kinds)
    if layers:
        yield Condition(f"{LAYER} IN ({_places(layers)})", (now, *layers))
    elif not set(kinds or ()) & set(META_KINDS):
        yield Condition(f"m.layer != {Layer.META:d}")
    for tag in filters.tags:
        yield Condition(
            "m.row IN (SELECT row FROM members WHERE name = 'tags' AND value = ?)", (tag,)
        )
    if filters.pinned is not None:
        yield Condition("m.pinned = ?", (filters.pinned,))
    if filters.conflict is not None:
        yield Condition("m.in_conflict = ?", (filters.conflict,))
    if filters.importance_min is not None:
        yield Condition("m.importance >= ?", (filters.importance_min,))


def _origin(filters: Filters) -> Iterator[Condition]:
    if scope := filters.scope:
        # Nearly all memories are the owner's, so there any other index narrows more.
        hint = "({})" if scope.user else "likelihood({}, 0.5)"
        yield Condition(hint.format("m.namespace = ?"), (scope.namespace,))
        yield Condition(hint.format("m.user = ?"), (scope.user,))
    if filters.project == "":
        yield Condition("m.project IS NULL")
    elif filters.project is not None and filters.with_projectless:
        # Agents file under a repository's remote, and people under its short name.
        yield Condition(
            "m.project = ? OR m.project IS NULL OR (m.project = ? AND m.session IS NULL)",
            (filters.project, short_name(filters.project)),
        )
    elif filters.project is not None:
        yield Condition("m.project = ?", (filters.project,))
    for name in ("session", "branch", "speaker", "source"):
        if (value := getattr(filters, name)) is not None:
            yield Condition(f"m.{name} = ?", (value,))
    if filters.author is not None:
        yield Condition(_BY_AUTHOR, (filters.author,) * 2)


def _time(filters: Filters, now: int) -> Iterator[Condition]:
    if filters.since:
        yield Condition("m.at >= ?", (to_micros(filters.since),))
    if filters.until:
        yield Condition("m.at <= ?", (to_micros(filters.until),))
    if filters.as_of:
        then = to_micros(filters.as_of)
        yield Condition(
            "m.forgotten_at IS NULL AND m.at <= ? AND (m.ends_at IS NULL OR m.ends_at > ?)",
            (then, then),
        )
    elif filters.status != "any":
        yield Condition(f"{STATUS} = ?", (now, filters.status))


def _places(values: tuple[Any, ...]) -> str:
    return ", ".join("?" * len(values))
