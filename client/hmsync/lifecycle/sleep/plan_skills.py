"""Proposes a skill when one failure has been fixed the same way in several sessions."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from hmsync.lifecycle import failures, statements
from hmsync.lifecycle.news import SAME_FIX
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, read_snapshots
from hmsync.lifecycle.sleep.steps import Step
from hmsync.lifecycle.statements import Statement
from hmsync.model.exchanges import Failure, turn_of
from hmsync.model.memory import Memory, title_of
from hmsync.storage.core import Core

SESSIONS_MIN = 3
_EXCHANGES_READ_MAX = 3_000
_FIX_LINE = "\n  Then worked: "


def skill_steps(core: Core, group: Group, fresh: Sequence[Snapshot]) -> list[Step]:
    if not any(m.kind == "exchange" and m.live and _FIX_LINE in m.text for m in fresh):
        return []
    # For each way of fixing a failure, the first exchange of each session that used it.
    uses: dict[str, dict[str | None, tuple[int, Failure]]] = {}
    for row, exchange in _exchanges_with_fixes(core, group).items():
        for failure in _repeatable(exchange):
            by_session = uses.setdefault(failures.signature(failure), {})
            by_session.setdefault(exchange.session, (row, failure))
    steps = (
        _proposal(
            core, f"fix:{group.project or ''}\n{signature}", list(found.values())[:SESSIONS_MIN]
        )
        for signature, found in uses.items()
        if len(found) >= SESSIONS_MIN
    )
    return [step for step in steps if step]


def _exchanges_with_fixes(core: Core, group: Group) -> dict[int, Memory]:
    """Oldest first."""
    with core.db.read() as connection:
        rows = connection.execute(
            f"SELECT row FROM (SELECT m.row, m.at, m.id FROM memories AS m WHERE {group.sql}"
            " AND m.kind = 'exchange' AND m.forgotten_at IS NULL ORDER BY m.at DESC LIMIT ?)"
            " CROSS JOIN contents USING (row) WHERE instr(text, ?) ORDER BY at, id",
            (*group.values, _EXCHANGES_READ_MAX, _FIX_LINE),
        )
        return core.reader.memories([row for (row,) in rows])


def _repeatable(exchange: Memory) -> Iterator[Failure]:
    """Those that another command cured. An edit that did is no procedure."""
    for failure in turn_of(exchange).failures:
        if failure.error and failures.plain(failure.fix) not in (
            "",
            failures.plain(failure.command),
        ):
            yield failure


def _proposal(core: Core, key: str, uses: Sequence[tuple[int, Failure]]) -> Step | None:
    sources = read_snapshots(core, [row for row, _ in uses])
    if len(sources) < len(uses) or not sources[-1].mine:
        return None
    failure = uses[-1][1]
    text = f"When {failures.described(failure)}\nRun `{failures.plain(failure.fix)}`."
    title = title_of(f"Fix {failures.plain(failure.command)}: {failure.error}")
    statement = Statement(sources[-1].id, text, "skill", title, confirmed=False)
    step = statements.creation_step(core, sources[-1], statement, key)
    if step is None or step.draft is None:
        return None
    draft = replace(step.draft, derived_from=tuple(source.id for source in sources))
    return replace(step, action="noticed", draft=draft, reason=SAME_FIX, relies_on=tuple(sources))
