"""Finds the memory that may correct a recalled one, while sleep has not decided or has not run."""

from collections.abc import Iterator, Sequence

from hmsync.lifecycle.joins import with_memories
from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import Memory
from hmsync.model.statements import is_unconfirmed
from hmsync.storage.core import Core

# A prompt waits for this, so it reads only the latest of the memories that sleep has not.
_UNSLEPT_MAX = 30
_HISTORY = ("exchange", "milestone", "error", "task")


def newer_versions(core: Core, filters: Filters, shown: Sequence[Memory]) -> dict[str, Memory]:
    """By the id of a memory in `shown`, the newest one that passes `filters` and may correct it."""
    scope = filters.scope or Scope()
    olds = [memory for memory in shown if memory.kind not in _HISTORY]
    if not olds:
        return {}
    with core.db.read() as connection:
        sql, values = core.reader.where(filters)
        unslept = connection.execute(
            f"SELECT m.row FROM {with_memories('digests AS d', 'd.row', scope)}"
            f" WHERE d.stage < 2 AND d.stage = 0 AND m.kind NOT IN {_HISTORY} AND {sql}"
            f" ORDER BY d.row DESC LIMIT {_UNSLEPT_MAX}",
            values,
        )
        recent = core.reader.memories([row for (row,) in unslept]).values()
        found = {}
        for old in olds:
            row = core.reader.find(old.id, scope, core.spaces.named(old.space).id).row
            doubted = connection.execute(
                "SELECT m.row FROM doubts CROSS JOIN memories AS m ON m.row = doubts.new"
                f" WHERE doubts.old = ? AND {sql}",
                (row, *values),
            )
            rivals = [*core.reader.memories([new for (new,) in doubted]).values()]
            rivals += _suspected(old, [new for new in recent if _may_correct(old, new)])
            query = "SELECT value FROM members WHERE name = 'distinct_from' AND row = ?"
            distinct = {id for (id,) in connection.execute(query, (row,))} if rivals else ()
            if rivals := [new for new in rivals if new.id not in distinct and new.at >= old.at]:
                found[old.id] = max(rivals, key=lambda new: (new.at, new.updated_at))
    return found


def _may_correct(old: Memory, new: Memory) -> bool:
    alike = (old.space, old.project, old.parent) == (new.space, new.project, new.parent)
    is_later = (new.at, new.updated_at) > (old.at, old.updated_at)
    return alike and is_later and not is_unconfirmed(new)


def _suspected(old: Memory, later: Sequence[Memory]) -> Iterator[Memory]:
    if not later:
        return
    from hmsync.lifecycle.judge.claims import Claim
    from hmsync.lifecycle.judge.verdicts import judge

    claim = Claim(old.text)
    for new in later:
        other = Claim(new.text)
        same_speaker = (old.speaker, old.author) == (new.speaker, new.author)
        comparable = same_speaker or not (claim.is_personal or other.is_personal)
        if comparable and judge(claim, other).relation in ("replaces", "doubtful"):
            yield new
