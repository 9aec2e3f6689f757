"""What the store says of itself: what sleep has changed, what is used most, and advice."""

from collections.abc import Iterator, Mapping, Sequence

import apsw
import msgspec

from hmsync.lifecycle import doubts, news, reviews, skills, statements
from hmsync.lifecycle.reports import Insight, Insights, Usage, WakeSummary
from hmsync.lifecycle.sleep import journal
from hmsync.model.filters import Filters, Scope
from hmsync.model.times import from_micros
from hmsync.storage.core import Core

LISTED_MAX = 50
MOST_USED_MAX = 10
_READ_FOR_THE_TEXT = 500
_UNSLEPT_WORTH_A_MENTION = 50
_TRIES_TO_JUDGE_A_SKILL = 3


def wake_summary(core: Core, scope: Scope, since: int | None, limit: int) -> WakeSummary:
    now = core.now()
    with core.db.read() as connection:
        slept_at, notices = connection.execute(
            "SELECT slept_at, notices FROM sleeps WHERE namespace = ? AND user = ?",
            (scope.namespace, scope.user),
        ).get or (None, "[]")
        since = journal.latest_time(connection, scope) if since is None else since
        wanted = max(limit, _READ_FOR_THE_TEXT)
        changes = [] if since is None else journal.changes_since(connection, scope, since, wanted)
        for space in core.spaces.removed():  # An agent reads this, and it has their titles.
            changes = [each for each in changes if not core.ledger.state(space, each.memory)]
        by_reason = {} if since is None else journal.counts_since(connection, scope, since)
        open_doubts = doubts.listed(connection, scope, now, LISTED_MAX)
        reviews_due = reviews.count_due(connection, scope, now)
        unconfirmed = core.reader.count(statements.unconfirmed(scope))
    counts: dict[str, int] = {}
    for (action, _), count in by_reason.items():
        counts[action] = counts.get(action, 0) + count
    idle = "No sleep yet." if slept_at is None else "Sleep changed nothing."
    said = list(news.sentences(changes, by_reason)) or [idle]
    return WakeSummary(
        slept_at=None if slept_at is None else from_micros(slept_at),
        text=" ".join([*said, *waiting(len(open_doubts), reviews_due, unconfirmed)]),
        counts=counts,
        changes=changes[:limit],
        unconfirmed=unconfirmed,
        doubts=open_doubts,
        reviews_due=reviews_due,
        notices=msgspec.json.decode(notices),
    )


def in_words(counts: Mapping[str, int]) -> str:
    """Such as "merged 2, archived 14"."""
    said = [f"{action.replace('forgotten', 'forgot')} {n:,}" for action, n in counts.items()]
    return ", ".join(said) or "changed nothing"


def waiting(doubt_count: int, reviews_due: int, unconfirmed: int) -> Iterator[str]:
    if unconfirmed:
        yield f"Statements to keep or drop: {unconfirmed:,}. Run `hmsync sleep doubts`."
    if doubt_count:
        count = _count(doubt_count, LISTED_MAX)
        yield f"Possible corrections to settle: {count}. Run `hmsync sleep doubts`."
    if reviews_due:
        count = _count(reviews_due, reviews.DUE_COUNTED_MAX)
        yield f"Memories due for review: {count}. Run `hmsync memory review`."


def insights(core: Core, scope: Scope, project: str | None) -> Insights:
    def recorded(kind: str) -> list[Insight]:
        memories = core.reader.matching(_filters(scope, project, kind), LISTED_MAX)
        return [Insight(memory.id, memory.text, memory.derived_from) for memory in memories]

    with core.db.read() as connection:
        gaps = recorded("gap")
        advice = list(_advice(core, connection, scope, project, gaps))
        return Insights(
            _most_used(core, connection, scope, project), recorded("pattern"), gaps, advice
        )


def _most_used(
    core: Core, connection: apsw.Connection, scope: Scope, project: str | None
) -> list[Usage]:
    sql, values = core.reader.where(_filters(scope, project, None))
    rows = connection.execute(
        "SELECT m.id, (SELECT title FROM contents WHERE row = m.row), shared + unshared"
        f" FROM recalls CROSS JOIN memories AS m USING (row) WHERE {sql} AND shared + unshared > 0"
        f" ORDER BY 3 DESC, m.id LIMIT {MOST_USED_MAX}",
        values,
    )
    return [Usage(*row) for row in rows]


def _advice(
    core: Core,
    connection: apsw.Connection,
    scope: Scope,
    project: str | None,
    gaps: Sequence[Insight],
) -> Iterator[str]:
    now = core.now()
    doubt_count = len(doubts.listed(connection, scope, now, LISTED_MAX))
    yield from waiting(
        doubt_count,
        reviews.count_due(connection, scope, now),
        core.reader.count(statements.unconfirmed(scope, project)),
    )
    unslept = connection.execute(
        "SELECT count(*) FROM digests CROSS JOIN memories USING (row)"
        " WHERE stage < 2 AND stage = 0 AND namespace = ? AND user = ?",
        (scope.namespace, scope.user),
    ).get
    if unslept >= _UNSLEPT_WORTH_A_MENTION:
        yield f"{unslept:,} memories have not been slept on. Run `hmsync sleep`."
    if conflicts := core.reader.count(Filters(conflict=True, scope=scope)):
        yield f"Memories with rival versions: {conflicts:,}. Run `hmsync memory conflicts`."
    for gap in gaps[:3]:
        yield f"{gap.text} Add a note that says what it is."
    for skill in skills.listed(core, scope, project):
        tries = skill.successes + skill.failures
        if tries >= _TRIES_TO_JUDGE_A_SKILL and skill.failures > skill.successes:
            yield f"The skill “{skill.name}” failed {skill.failures} times in {tries}. Revise it."


def _filters(scope: Scope, project: str | None, kind: str | None) -> Filters:
    return Filters(kind=kind, project=project, with_projectless=True, scope=scope)


def _count(count: int, counted_max: int) -> str:
    return f"{count:,} or more" if count >= counted_max else f"{count:,}"
