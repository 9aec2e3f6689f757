"""Reads agents' sessions back out of their exchanges and handoffs."""

from collections.abc import Iterable

from msgspec.structs import asdict, replace

from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.exchanges import HANDOFF_TAG
from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import Memory
from hmsync.model.sessions import SessionDetail, SessionSummary
from hmsync.model.times import MICROS_PER_DAY, from_micros
from hmsync.storage.core import Core

_PREFIX_CHARS_MIN = 4
_TITLE_WORDS_MIN = 4
_OPENING_EXCHANGES = 5


def order_time(core: Core) -> str:
    """SQL for when `memories AS m` happened, to sort by.

    A device whose clock is far ahead would stay the latest until that date. So a memory from the
    future takes its place just after the one that arrived before it.
    """
    horizon = core.now() + MICROS_PER_DAY
    return f"""iif(m.at <= {horizon}, m.at, 1 + coalesce((
        SELECT p.at FROM memories AS p WHERE p.row < m.row AND +p.at <= {horizon}
        ORDER BY p.row DESC LIMIT 1), 0))"""


def newest(core: Core, filters: Filters, limit: int, condition: str = "1") -> list[Memory]:
    """As `Reader.matching`, but a wrong clock keeps nothing at the top."""
    sql, values = core.reader.where(filters)
    query = f"""SELECT m.row FROM memories AS m WHERE {condition} AND {sql}
        ORDER BY {order_time(core)} DESC, m.row DESC LIMIT ?"""
    with core.db.read() as connection:
        rows = connection.execute(query, (*values, limit))
        return list(core.reader.memories([row for (row,) in rows]).values())


def latest(
    core: Core, filters: Filters, limit: int | None, offset: int = 0, exchanges_read: int = -1
) -> list[SessionSummary]:
    """The sessions that have an exchange within `filters`, the last active first.

    `exchanges_read` bounds the work, for a caller that wants only the recent ones.
    """
    sql, values = core.reader.where(replace(filters, kind="exchange"))
    query = f"""
        SELECT session FROM (
            SELECT m.session, m.row, {order_time(core)} AS time FROM memories AS m
            WHERE m.session NOT NULL AND {sql} ORDER BY m.at DESC LIMIT ?
        ) GROUP BY session ORDER BY max(time) DESC, max(row) DESC LIMIT ? OFFSET ?
    """
    with core.db.read() as connection:
        found = connection.execute(
            query, (*values, exchanges_read, -1 if limit is None else limit, offset)
        )
        return [_summary(core, str(id), filters.scope) for (id,) in found.fetchall()]


def detail(core: Core, id: str, scope: Scope) -> SessionDetail:
    """`id` may be just the start of a session's id."""
    with core.db.read():
        summary = _summary(core, _whole_id(core, id, scope), scope)
        kept = core.reader.matching(Filters(session=summary.id, scope=scope), newest_first=False)
    memories = [memory for memory in kept if HANDOFF_TAG not in memory.tags]
    return SessionDetail(**asdict(summary), memories=memories)


def handoff_of(core: Core, session: str, scope: Scope | None) -> Memory | None:
    filters = Filters(session=session, tags=(HANDOFF_TAG,), scope=scope)
    return next(iter(core.reader.matching(filters, 1)), None)


def _whole_id(core: Core, id: str, scope: Scope) -> str:
    sql, values = core.reader.where(Filters(kind="exchange", scope=scope))
    end = id + "\U0010ffff" * (len(id) >= _PREFIX_CHARS_MIN)
    query = f"""SELECT DISTINCT m.session FROM memories AS m
        WHERE m.session BETWEEN ? AND ? AND {sql} ORDER BY 1 LIMIT 2"""
    with core.db.read() as connection:
        found = [str(name) for (name,) in connection.execute(query, (id, end, *values))]
    if not found:
        raise NotFound(f"There is no session {id!r:.80}.", "Find it with `hmsync session list`.")
    if len(found) > 1 and found[0] != id:
        raise InvalidInput(f"Several sessions start with {id!r:.80}.", "Give more of the id.")
    return found[0]


def _summary(core: Core, id: str, scope: Scope | None) -> SessionSummary:
    own = Filters(session=id, kind="exchange", scope=scope)
    sql, values = core.reader.where(own)
    with core.db.read() as connection:
        exchanges = connection.execute(
            f"SELECT m.at, m.project, m.branch, m.source FROM memories AS m WHERE {sql}"
            " ORDER BY m.at, m.row",
            values,
        ).fetchall()
        files = connection.execute(
            "SELECT DISTINCT file.value FROM memories AS m CROSS JOIN contents AS c USING (row),"
            " json_each(c.meta, '$.files') AS file"
            f" WHERE {sql} AND file.type = 'text' AND typeof(file.key) = 'integer' ORDER BY 1",
            values,
        ).fetchall()
    times, projects, branches, hosts = zip(*exchanges, strict=True)
    handoff = handoff_of(core, id, scope)
    return SessionSummary(
        id=id,
        title=handoff.title if handoff else _opening_title(core, own),
        project=_last(projects),
        branch=_last(branches),
        host=_last(hosts),
        started_at=from_micros(times[0]),
        ended_at=from_micros(times[-1]),
        exchanges=len(exchanges),
        files=[str(path) for (path,) in files],
        handoff=handoff,
    )


def _opening_title(core: Core, own: Filters) -> str:
    """For a session that has no handoff yet: its first request of some length."""
    opening = core.reader.matching(own, _OPENING_EXCHANGES, newest_first=False)
    titles = [memory.title for memory in opening]
    return next((title for title in titles if len(title.split()) >= _TITLE_WORDS_MIN), titles[0])


def _last(values: Iterable[str | None]) -> str | None:
    return next(filter(None, reversed(list(values))), None)
