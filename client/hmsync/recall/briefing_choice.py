"""Chooses the memories that a session should start with, and sorts them under headings."""

from collections.abc import Iterable, Set
from datetime import timedelta
from typing import NamedTuple

from msgspec.structs import replace

from hmsync.model.exchanges import CLOSED_TAGS, HANDOFF_TAG, join_exchange, split_exchange
from hmsync.model.filters import Filters
from hmsync.model.memory import Memory
from hmsync.model.rules_files import is_among
from hmsync.model.sessions import LANGGRAPH_SOURCE, WRONG_TAG, SessionSummary
from hmsync.model.statements import UNCONFIRMED_TAG
from hmsync.recall import sessions
from hmsync.recall.blocks import Entry, is_for_agents, shorten, whole
from hmsync.recall.shown import SESSION_LINE
from hmsync.storage.core import Core

_STANDING_KINDS = ("project", "rule", "convention")
_SESSIONS_MAX = 5
_EXCHANGES_READ = 500
_HANDOFFS_READ = 20
_LOADED_MAX = 500
_TITLE_TOKENS, _PROMPT_TOKENS = 35, 60
# Of what was extracted and not written on purpose, only the best established are shown. The rest
# come up when a prompt or a file calls for them.
_EXTRACTED_RULES_MAX, _EXTRACTED_OTHERS_MAX = 8, 2
# Nobody closes an error that a checkpoint picked up, so it counts as open only for so long.
_CAPTURED_ERROR_LIFE = timedelta(days=14)
_MICROS_A_MONTH = 30 * 86_400 * 1_000_000


class Knowledge(NamedTuple):
    """Each list has its most important entry first."""

    about: list[Entry]
    rules: list[Entry]
    unfinished: list[Entry]
    decisions: list[Entry]
    lessons: list[Entry]
    others: list[Entry]


def knowledge(
    core: Core, within: Filters, branch: str | None, per_kind: int, loaded: Set[str] = frozenset()
) -> Knowledge:
    """`loaded` is the lines that the agent has from its rules files."""
    chosen = Knowledge([], [], [], [], [], [])
    lists = {
        **dict.fromkeys(("project", "navigator"), chosen.about),
        **dict.fromkeys(("rule", "convention", "preference"), chosen.rules),
        **dict.fromkeys(("error", "task"), chosen.unfinished),
        "decision": chosen.decisions,
        "lesson": chosen.lessons,
    }
    for memory in _distinct(ranked(core, within, per_kind + min(len(loaded), _LOADED_MAX))):
        if is_among(memory, loaded):
            continue
        entries = lists.get(memory.kind, chosen.rules if memory.pinned else chosen.others)
        if entries is chosen.about and memory.parent:
            entries = chosen.others
        most = _EXTRACTED_RULES_MAX if entries is chosen.rules else _EXTRACTED_OTHERS_MAX
        is_surplus = _is_extracted(memory) and sum(_is_extracted(e.memory) for e in entries) >= most
        if not is_surplus and not _is_stale_error(core, memory, branch):
            entries.append(
                whole(memory, "pinned" if memory.pinned else f"a standing {memory.kind}")
            )
    chosen.about.sort(key=lambda e: (e.memory.project is None, e.memory.kind != "project"))
    chosen.rules.sort(
        key=lambda e: (not e.memory.pinned, _is_extracted(e.memory), e.memory.kind == "preference")
    )
    return chosen


def ranked(core: Core, within: Filters, per_kind: int) -> list[Memory]:
    """The pinned, then by importance and recency; no exchanges, and nothing closed or faded."""
    sql, values = core.reader.where(within)
    now = core.now()
    query = f"""
        WITH scored AS (
            SELECT m.row, m.id, m.kind, 2 * m.pinned + m.importance + 0.1 * (m.project NOT NULL)
                + 0.3 / (1 + abs(? - m.at) / {_MICROS_A_MONTH}.0) AS score
            FROM memories AS m
            WHERE (m.kind != 'exchange' OR m.pinned) AND {sql} AND m.source IS NOT ?
                AND (m.kind IN {_STANDING_KINDS} OR m.fades_at IS NULL OR m.fades_at > ?)
                AND m.row NOT IN (SELECT row FROM members
                    WHERE name = 'tags' AND value IN {(HANDOFF_TAG, UNCONFIRMED_TAG, WRONG_TAG)})
                AND NOT (m.kind IN ('error', 'task') AND m.row IN (
                    SELECT row FROM members WHERE name = 'tags' AND value IN {CLOSED_TAGS}))
        ), placed AS (
            SELECT *, row_number() OVER (PARTITION BY kind ORDER BY score DESC, id) AS place
            FROM scored
        )
        SELECT row FROM placed WHERE place <= ? ORDER BY score DESC, id
    """
    with core.db.read() as connection:
        rows = connection.execute(query, (now, *values, LANGGRAPH_SOURCE, now, per_kind))
        return list(core.reader.memories([row for (row,) in rows]).values())


def handoffs(core: Core, own: Filters, branch: str | None) -> list[Entry]:
    """Where the work on `branch` stands; without one, the latest work on any.

    That is the last handoff, with one that an agent wrote that same day, and the last exchange
    if no checkpoint has seen it yet.
    """
    found = _on_branch(core, replace(own, tags=(HANDOFF_TAG,)), branch, _HANDOFFS_READ)
    chosen = found[:1]
    written = next((memory for memory in found if not memory.derived_from), None)
    if written and written is not found[0] and abs(found[0].at - written.at) < timedelta(days=1):
        chosen.insert(0, written)
    entries = [whole(memory, "the last handoff") for memory in chosen]
    for last in _on_branch(core, replace(own, kind="exchange"), branch, 1):
        handoff = sessions.handoff_of(core, last.session, own.scope) if last.session else None
        is_handed_over = handoff is not None and handoff.at >= last.at
        if not is_handed_over and not last.pinned and not (found and found[0].at > last.at):
            entries.append(_exchange(last))
    return entries


def recent_sessions(core: Core, own: Filters, shown: Iterable[Entry]) -> list[Entry]:
    """One line for each, but for those that `shown` already tells of."""
    told = {entry.memory.session for entry in shown}
    found = sessions.latest(core, own, _SESSIONS_MAX + len(told), exchanges_read=_EXCHANGES_READ)
    lines = [session_line(core, each, own) for each in found if each.id not in told]
    return [line for line in lines if is_for_agents(line.memory)][:_SESSIONS_MAX]


def session_line(core: Core, session: SessionSummary, own: Filters) -> Entry:
    last = Filters(session=session.id, kind="exchange", scope=own.scope)
    memory = session.handoff or core.reader.matching(last, 1)[0]
    where = f" ({session.branch})" if session.branch else ""
    return Entry(memory, shorten(session.title, _TITLE_TOKENS) + where, SESSION_LINE)


def _on_branch(core: Core, filters: Filters, branch: str | None, limit: int) -> list[Memory]:
    """If the branch has none, those that name no branch, as 0.1.0's do not."""
    found = sessions.newest(core, replace(filters, branch=branch), limit)
    if branch and not found:
        found = [m for m in sessions.newest(core, filters, limit) if not m.meta.get("branch")]
    return list(filter(is_for_agents, found))


def _exchange(memory: Memory) -> Entry:
    """A long prompt must not use up the room for its reply."""
    prompt, reply = split_exchange(memory.text)
    text = join_exchange(shorten(prompt, _PROMPT_TOKENS), reply) if reply else memory.text
    return Entry(memory, text, "the last exchange")


def _is_extracted(memory: Memory) -> bool:
    return bool(memory.derived_from) and not memory.pinned


def _is_stale_error(core: Core, memory: Memory, branch: str | None) -> bool:
    if memory.kind != "error" or not memory.derived_from:
        return False
    is_elsewhere = branch is not None and memory.meta.get("branch", branch) != branch
    return is_elsewhere or core.clock() - memory.at >= _CAPTURED_ERROR_LIFE


def _distinct(memories: Iterable[Memory]) -> Iterable[Memory]:
    first: dict[str, Memory] = {}
    for memory in memories:
        first.setdefault(memory.text, memory)
    return first.values()
