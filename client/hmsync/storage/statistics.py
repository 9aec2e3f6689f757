"""Counting what a store holds."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec.structs import replace

from hmsync.model.filters import OWNER, Filters, Scope
from hmsync.model.reports import Stats
from hmsync.model.times import from_micros
from hmsync.storage.conditions import LAYER, STATUS
from hmsync.storage.core import Core

_GROUPS = f"""
    SELECT {STATUS}, m.kind, {LAYER}, m.project, s.name,
        count(*), sum(m.in_conflict), sum(m.pinned), min(m.at), max(m.at)
    FROM memories AS m CROSS JOIN spaces AS s ON s.id = m.space
    WHERE {{}} GROUP BY 1, 2, 3, 4, 5
"""
_USERS = "SELECT count(*) FROM (SELECT DISTINCT namespace, user FROM memories WHERE user != '')"


class _Group(NamedTuple):
    status: str
    kind: str
    layer: int
    project: str | None
    space: str
    size: int
    conflicts: int
    pinned: int
    oldest: int
    newest: int


def gather(core: Core, scope: Scope) -> Stats:
    now = core.now()
    with core.db.read() as connection:
        sql, values = core.reader.where(Filters(status="any", scope=scope))
        rows = connection.execute(_GROUPS.format(sql), (now, now, *values))
        stats = _summarise([_Group(*row) for row in rows])
        if scope != OWNER:
            return stats
        size = connection.pragma("page_count") * connection.pragma("page_size")
        return replace(stats, users=connection.execute(_USERS).get, database_bytes=size)


def _summarise(groups: list[_Group]) -> Stats:
    active = [group for group in groups if group.status == "active"]
    by_status = _totals(groups, "status")
    return Stats(
        memories=by_status.get("active", 0),
        superseded=by_status.get("superseded", 0),
        forgotten=by_status.get("forgotten", 0),
        conflicts=sum(group.conflicts for group in active),
        pinned=sum(group.pinned for group in active),
        by_kind=_totals(active, "kind"),
        by_layer=dict(sorted(_totals(active, "layer").items())),
        by_project=_totals((group for group in active if group.project), "project"),
        by_space=_totals(active, "space"),
        oldest=from_micros(min(group.oldest for group in active)) if active else None,
        newest=from_micros(max(group.newest for group in active)) if active else None,
    )


def _totals(groups: Iterable[_Group], by: str) -> dict[Any, int]:
    totals: Counter[Any] = Counter()
    for group in groups:
        totals[getattr(group, by)] += group.size
    return dict(totals.most_common())
