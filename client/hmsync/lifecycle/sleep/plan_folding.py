"""Plans the folding of a session whose exchanges have all faded: they go under its summary.

Their texts stay as they are, so search still finds each of them.
"""

from typing import Any

from hmsync.lifecycle.news import FOLDED
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, read_snapshots
from hmsync.lifecycle.sleep.steps import Patch, Step, ever_set
from hmsync.lifecycle.strength import FOLDED_TAG
from hmsync.model.drafts import Draft
from hmsync.model.edits import Members
from hmsync.model.exchanges import HANDOFF_TAG
from hmsync.model.filters import Scope
from hmsync.model.ids import keyed_id
from hmsync.model.times import from_micros
from hmsync.storage.core import Core

_TITLES_LISTED_MAX = 8

_FADED_SESSIONS = """
    SELECT DISTINCT space, project, session FROM memories INDEXED BY memories_by_fading
    WHERE namespace = ? AND user = ? AND fades_at <= ? AND kind = 'exchange'
        AND session NOT NULL AND parent IS NULL AND forgotten_at IS NULL
"""


def folding_steps(core: Core, scope: Scope, now: int) -> list[Step]:
    with core.db.read() as connection:
        values = (scope.namespace, scope.user, now)
        sessions: list[Any] = connection.execute(_FADED_SESSIONS, values).fetchall()
    groups = (
        (Group(core.spaces.get(space), scope, project), name) for space, project, name in sessions
    )
    return [step for group, session in groups for step in _fold(core, group, session, now)]


def _fold(core: Core, group: Group, session: str, now: int) -> list[Step]:
    with core.db.read() as connection:
        faded: dict[int, bool] = dict(
            connection.execute(
                "SELECT m.row, m.fades_at <= ? FROM memories AS m INDEXED BY memories_by_session"
                f" WHERE m.session = ? AND {group.sql} AND m.kind IN ('exchange', 'milestone')"
                " ORDER BY m.at, m.created_at, m.id",
                (now, session, *group.values),
            )
        )
        memories = [m for m in read_snapshots(core, faded) if m.live and m.mine]
    exchanges = [m for m in memories if m.kind == "exchange" and not m.pinned]
    if len(exchanges) < 2 or not all(faded[m.place.row] for m in exchanges):
        return []
    loose = [
        m
        for m in exchanges
        if m.parent is None and not ever_set(core.ledger.edits(m.space, m.id), "parent")
    ]
    summaries = [
        m for m in memories if m.kind == "milestone" and {HANDOFF_TAG, FOLDED_TAG} & {*m.tags}
    ]
    if not loose:
        return []
    if summaries:
        return [_step(summaries[-1].id, summaries[-1].title, loose, None)]
    key = f"summary:{group.project or ''}\n{session}"
    id = keyed_id(group.space.salt, group.scope, key)
    if core.ledger.edits(group.space.id, id) or core.ledger.is_purged(group.space.id, id):
        return []
    return [_step(id, exchanges[0].title, loose, _summary(group, exchanges, key))]


def _summary(group: Group, exchanges: list[Snapshot], key: str) -> Draft:
    """For a session that has no handoff. It is purged with any exchange that it quotes."""
    longest = sorted(exchanges[1:], key=lambda m: -len(m.title))[: _TITLES_LISTED_MAX - 1]
    quoted = [exchanges[0], *sorted(longest, key=lambda memory: memory.order)]
    return Draft(
        "\n".join([f"A session of {len(exchanges)} exchanges:", *(f"- {m.title}" for m in quoted)]),
        "milestone",
        title=exchanges[0].title,
        tags=(FOLDED_TAG,),
        project=group.project,
        session=exchanges[0].session,
        at=from_micros(exchanges[-1].at),
        derived_from=tuple(memory.id for memory in quoted),
        key=key,
        space=group.space.name,
    )


def _step(summary: str, title: str, exchanges: list[Snapshot], draft: Draft | None) -> Step:
    tag: Members = {"tags": (FOLDED_TAG,)}
    # A summary that was written for the purpose has no use once the folding is undone.
    unfolded = Patch(summary, {"forgotten": True}) if draft else Patch(summary, removed=tag)
    return Step(
        action="archived",
        space=exchanges[0].space,
        memory=summary,
        title=title,
        other=exchanges[0].id,
        reason=FOLDED,
        draft=draft,
        patches=(Patch(summary, added=tag), *(Patch(m.id, {"parent": summary}) for m in exchanges)),
        undo=(unfolded, *(Patch(memory.id, {"parent": None}) for memory in exchanges)),
        relies_on=tuple(exchanges),
    )
