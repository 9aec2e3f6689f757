"""The record of what each session has been shown, which also keeps anything from showing twice."""

from typing import NamedTuple

from hmsync.model.sessions import USEFUL_TAG, WRONG_TAG, Moment, Shown
from hmsync.model.times import MICROS_PER_DAY, from_micros
from hmsync.recall.blocks import Block, attribution, estimate_tokens
from hmsync.storage.core import Core

_KEPT_DAYS = 30

_LISTED = f"""
    SELECT memory, session, at, moment, reason, text, tokens, (
        SELECT iif(value = '{WRONG_TAG}', 'wrong', 'useful') FROM memories AS m
        CROSS JOIN members ON name = 'tags' AND value IN {(USEFUL_TAG, WRONG_TAG)}
            AND members.row = m.row
        WHERE m.id = memory ORDER BY 1 DESC LIMIT 1
    )
    FROM shown WHERE session = coalesce(?, (SELECT session FROM shown ORDER BY sequence DESC))
    ORDER BY sequence
"""


class InContext(NamedTuple):
    """What a session's model still has before it."""

    ids: frozenset[str]
    tokens: int
    own_turns: str | None  # the session itself, until it has been compacted
    noted_sessions: frozenset[str]  # earlier sessions that a note on a file has told it of


def in_context(core: Core, session: str) -> InContext:
    query = "SELECT memory, tokens, moment, origin FROM shown WHERE session = ? AND in_context"
    with core.db.read() as connection:
        rows = connection.execute(query, (session,)).fetchall()
        compacted = connection.execute(
            "SELECT 1 FROM compacted_sessions WHERE session = ?", (session,)
        ).get
    return InContext(
        frozenset(str(memory) for memory, *_ in rows),
        sum(int(tokens or 0) for _, tokens, *_ in rows),
        None if compacted else session,
        frozenset(str(origin) for *_, moment, origin in rows if origin and moment == "file"),
    )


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
    """In order. Without `session`, for the one that was last shown anything."""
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
                _LISTED, (session,)
            )
        ]
