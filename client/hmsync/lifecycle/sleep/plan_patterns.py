"""Plans the layer 6 memories that record one group's patterns and gaps. It only reads."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from hmsync.lifecycle.pacing import yielding
from hmsync.lifecycle.sleep.patterns import Found, Mention, find_patterns, topics_of
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, read_snapshots, select_snapshots
from hmsync.lifecycle.sleep.steps import Patch, Step, step_on
from hmsync.model.drafts import Draft
from hmsync.model.edits import Fields
from hmsync.model.exchanges import split_exchange
from hmsync.storage.core import Core

SOURCE = "sleep"
DISMISSED = "dismissed"
MEMORIES_SURVEYED_MAX = 3_000
NOTICED_OF_A_SORT_MAX = 5
# A pattern is kept further down the ranking than it is noticed, or each new note could swap two.
KEPT_OF_A_SORT_MAX = 15


class PatternPlan(NamedTuple):
    steps: list[Step]
    # (topics, row, version) for each memory whose topics had not been read before.
    digests: list[tuple[str, int, int]]


def plan_patterns(core: Core, group: Group) -> PatternPlan:
    mentions, speakers, digests = _mentions(core, group)
    sorts = find_patterns(mentions, speakers)
    recorded = _recorded(core, group)
    holding = {found.text for sort in sorts for found in sort[:KEPT_OF_A_SORT_MAX]}
    steps = [
        _ending(memory, core.now())
        for memory in recorded.values()
        if memory.live and memory.mine and not memory.pinned and memory.text not in holding
    ]
    for sort in sorts:
        for found in sort[:NOTICED_OF_A_SORT_MAX]:
            steps += _noticing(core, group, found, recorded.get(found.text))
    return PatternPlan(steps, digests)


def _noticing(core: Core, group: Group, found: Found, memory: Snapshot | None) -> Iterator[Step]:
    if memory is None:
        key = f"{found.kind}:{group.project or ''}\n{found.text}"
        id = core.writer.id_for_key(group.space, group.scope, key)
        draft = Draft(
            found.text,
            found.kind,
            project=group.project,
            source=SOURCE,
            derived_from=found.evidence,
            key=key,
            space=group.space.name,
        )
        yield Step(
            action="noticed",
            space=group.space.id,
            memory=id,
            title=found.text,
            reason=f"it is a {found.kind}",
            draft=draft,
            undo=(Patch(id, _dismissal(core.now())),),
        )
    elif memory.mine and memory.valid_until is not None and memory.forgotten_at is None:
        state = core.ledger.state(memory.space, memory.id)
        if state and state.superseded_as != DISMISSED:
            done = Patch(memory.id, {"valid_until": None})
            undone = Patch(memory.id, _dismissal(core.now()))
            yield step_on(memory, "noticed", "it holds again", done, undone)


def _ending(memory: Snapshot, now: int) -> Step:
    done = Patch(memory.id, {"valid_until": now})
    undone = Patch(memory.id, {"valid_until": None, "pinned": True})
    return step_on(memory, "ended", "it no longer holds", done, undone)


def _dismissal(now: int) -> Fields:
    return {"valid_until": now, "superseded_as": DISMISSED}


def _recorded(core: Core, group: Group) -> dict[str, Snapshot]:
    query = (
        "SELECT m.row FROM memories AS m INDEXED BY memories_about_the_store"
        f" WHERE m.layer = 6 AND m.kind IN ('pattern', 'gap') AND {group.sql} AND m.source = ?"
    )
    return {memory.text: memory for memory in select_snapshots(core, query, *group.values, SOURCE)}


def _topics(memory: Snapshot) -> str:
    """What was derived repeats its source, and would count twice."""
    if memory.derived_from or memory.is_record:
        return ""
    is_turn = memory.kind == "exchange"  # Its record of work has the same words every time.
    return topics_of(
        "\n".join(split_exchange(memory.text)) if is_turn else memory.text, memory.kind
    )


def _mentions(
    core: Core, group: Group
) -> tuple[list[Mention], set[str], list[tuple[str, int, int]]]:
    with core.db.read() as connection:
        rows: list[Any] = connection.execute(
            "SELECT m.row, m.id, m.at, m.speaker, d.topics FROM memories AS m"
            f" CROSS JOIN digests AS d USING (row) WHERE {group.sql}"
            " AND m.layer != 6 AND m.forgotten_at IS NULL ORDER BY m.at DESC, m.id LIMIT ?",
            (*group.values, MEMORIES_SURVEYED_MAX),
        ).fetchall()
        unread = read_snapshots(core, (row for row, *_, topics in rows if topics is None))
    digests = [(_topics(memory), memory.place.row, memory.version) for memory in yielding(unread)]
    read = {row: topics for topics, row, _ in digests}
    mentions = [Mention(id, at, read.get(row, topics)) for row, id, at, _, topics in rows]
    speakers = {speaker.lower() for *_, speaker, _ in rows if speaker}
    return mentions[::-1], speakers, digests
