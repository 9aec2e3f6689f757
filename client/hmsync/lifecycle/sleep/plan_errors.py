"""Plans the open errors: checks that a turn left failing. Each ends when its command passes."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from hmsync.lifecycle import failures, statements
from hmsync.lifecycle.news import PASSED, STILL_FAILING
from hmsync.lifecycle.sleep.snapshots import Group, Snapshot, select_snapshots
from hmsync.lifecycle.sleep.steps import Patch, Step, step_on
from hmsync.lifecycle.statements import Statement
from hmsync.model.edits import Members
from hmsync.model.exchanges import CLOSED_TAGS, Failure, Turn, turn_of
from hmsync.model.times import from_micros, to_micros
from hmsync.storage.core import Core

# A fix may be made where no hook sees it, so an error stays open only this long.
ERROR_LIFE = timedelta(days=14)
OPEN_ERRORS_MAX = 5


class _Open(NamedTuple):
    at: int
    session: str | None
    written: Snapshot | None = None
    planned: Step | None = None


def error_steps(core: Core, group: Group, memories: Sequence[Snapshot]) -> list[Step]:
    """An error that opens and passes within `memories` is never written."""
    since = core.clock() - ERROR_LIFE
    recent = [m for m in memories if m.kind == "exchange" and m.live and from_micros(m.at) > since]
    if not recent:
        return []
    open_errors, steps = _open_errors(core, group), []
    for source, turn in _turns(core, sorted(recent, key=lambda m: m.order)):
        for command, error in list(open_errors.items()):
            same_session = error.session == source.session
            if error.at <= source.at and failures.passes(command, turn, same_session=same_session):
                del open_errors[command]
                steps += [_closing(core, error.written, source)] if error.written else []
        for failure in failures.still_failing(turn)[-1:]:
            command = failures.plain(failure.command)
            is_news = command not in open_errors and len(open_errors) < OPEN_ERRORS_MAX
            if is_news and (step := _opening(core, source, failure)):
                open_errors[command] = _Open(source.at, source.session, planned=step)
    return [*steps, *(error.planned for error in open_errors.values() if error.planned)]


def _turns(core: Core, sources: Sequence[Snapshot]) -> Iterator[tuple[Snapshot, Turn]]:
    """One at a time, since a first sleep would otherwise hold every text twice."""
    for source in sources:
        for exchange in core.reader.memories([source.place.row]).values():
            yield source, turn_of(exchange)


def _open_errors(core: Core, group: Group) -> dict[str, _Open]:
    """By command. What somebody recorded on purpose is theirs to close."""
    query = (
        f"SELECT m.row FROM memories AS m WHERE {group.sql} AND m.at > ?"
        " AND m.kind = 'error' AND m.valid_until > ?"
    )
    since = to_micros(core.clock() - ERROR_LIFE)
    errors = select_snapshots(core, query, *group.values, since, core.now())
    return {
        failures.command_of(error.text): _Open(error.at, error.session, written=error)
        for error in errors
        if error.live and error.mine and error.derived_from and not error.pinned
    }


def _opening(core: Core, source: Snapshot, failure: Failure) -> Step | None:
    statement = Statement(source.id, failures.described(failure), "error")
    step = statements.creation_step(core, source, statement, f"failure:{source.id}")
    if step is None or step.draft is None:
        return None
    draft = replace(step.draft, valid_until=from_micros(source.at) + ERROR_LIFE)
    return replace(step, draft=draft, reason=STILL_FAILING)


def _closing(core: Core, error: Snapshot, source: Snapshot) -> Step:
    members: Members = {"tags": CLOSED_TAGS[:1], "links": (source.id,)}
    done = Patch(error.id, {"valid_until": min(source.at, core.now())}, added=members)
    undone = Patch(error.id, {"valid_until": error.valid_until}, removed=members)
    return step_on(error, "ended", PASSED, done, undone, other=source.id)
