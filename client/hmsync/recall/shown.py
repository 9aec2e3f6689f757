"""The record of what each session has been shown, which also keeps anything from showing twice."""

from typing import NamedTuple

from hmsync.model.sessions import USEFUL_TAG, WRONG_TAG, Moment, Shown
from hmsync.model.times import MICROS_PER_DAY, from_micros
from hmsync.recall.blocks import Block, attribution, estimate_tokens
from hmsync.storage.core import Core

SESSION_LINE = "a recent session"  # The reason of an entry that gives only a session's title.
_KEPT_DAYS = 30

_IN_CONTEXT = """
    SELECT memory, (SELECT kind FROM memories WHERE id = memory), origin, moment, reason, tokens
    FROM shown WHERE session = ? AND in_context
"""
_LISTED = f"""
    SELECT memory, session, at, moment, reason, text, tokens, (
        SELECT iif(value = '{WRONG_TAG}', 'wrong', 'useful') FROM memories AS m
        CROSS JOIN members ON name = 'tags' AND value IN {(USEFUL_TAG, WRONG_TAG)}
            AND members.row = m.row
        WHERE m.id = memory ORDER BY 1 DESC LIMIT 1
    )
    FROM shown WHERE session = (
        SELECT session FROM shown WHERE substr(session, 1, length(?1)) = ?1
        ORDER BY session = ?1 DESC, sequence DESC
    ) ORDER BY sequence
"""


class _Row(NamedTuple):
    memory: str
    kind: str
    origin: str | None
    moment: Moment
    reason: str
    tokens: int


class InContext(NamedTuple):
    """What a session's model still has before it."""

    ids: frozenset[str]  # of the memories that would only be repeated
    tokens: int
    own_turns: str | None  # the session itself, until it has been compacted
    noted_sessions: frozenset[str]  # earlier sessions that a note on a file has told it of


def in_context(core: Core, session: str, moment: Moment) -> InContext:
    """A note on a file, a passage and a fix each show another part of an exchange, and a session's
    line only names its handoff. So those stay open to a prompt or a failure that calls for more."""
    with core.db.read() as connection:
        rows = [_Row(*row) for row in connection.execute(_IN_CONTEXT, (session,))]
        compacted = connection.execute(
            "SELECT 1 FROM compacted_sessions WHERE session = ?", (session,)
        ).get

    def is_open(row: _Row) -> bool:
        is_part = row.reason == SESSION_LINE or (row.kind == "exchange" and row.moment != moment)
        return is_part and moment != "file"

    return InContext(
        frozenset(row.memory for row in rows if not is_open(row)),
        sum(row.tokens for row in rows),
        None if compacted else session,
        frozenset(row.origin for row in rows if row.origin and row.moment == "file"),
    )


def answered_a_prompt(core: Core, session: str | None) -> bool:
    query = "SELECT 1 FROM shown WHERE session = ? AND moment = 'prompt' LIMIT 1"
    with core.db.read() as connection:
        return bool(connection.execute(query, (session,)).get)


def record(core: Core, session: str, moment: Moment, block: Block) -> None:
    """A subagent has a context of its own, so what it is shown is not in the session's."""
    if not block.entries:
        return
    now, stays = core.now(), moment != "subagent"
    costs = [estimate_tokens(attribution(memory) + text) for memory, text, _ in block.entries]
    costs[0] += estimate_tokens(block.text) - sum(costs)  # The first pays for the block itself.
    rows = [
        (session, now, moment, memory.id, memory.session, reason, text, cost, stays)
        for (memory, text, reason), cost in zip(block.entries, costs, strict=True)
    ]
    with core.db.write() as connection:
        connection.executemany("INSERT INTO shown VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
        if moment == "start":
            oldest = now - _KEPT_DAYS * MICROS_PER_DAY
            connection.execute("DELETE FROM shown WHERE at < ?", (oldest,))
            connection.execute("DELETE FROM compacted_sessions WHERE at < ?", (oldest,))


def clear_context(core: Core, session: str) -> None:
    with core.db.write() as connection:
        connection.execute("UPDATE shown SET in_context = 0 WHERE session = ?", (session,))
        connection.execute(
            "REPLACE INTO compacted_sessions SELECT session, ? FROM memories WHERE session = ?"
            " LIMIT 1",
            (core.now(), session),
        )


def listed(core: Core, session: str | None) -> list[Shown]:
    """In order. Of the sessions whose id starts with `session`, it takes the latest."""
    with core.db.read() as connection:
        return [
            Shown(
                id=id,
                session=name,
                at=from_micros(at),
                moment=moment,
                why=why,
                text=text,
                tokens=tokens,
                mark=mark,
            )
            for id, name, at, moment, why, text, tokens, mark in connection.execute(
                _LISTED, (session or "",)
            )
        ]
