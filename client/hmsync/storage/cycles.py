"""Cutting the cycles that concurrent moves or corrections can make, at their greatest edit id."""

import apsw

from hmsync.storage.fold import POINTERS

_WALK = """
    WITH RECURSIVE walk (memory, target, edit) AS (
        SELECT memory, target, edit FROM pointers WHERE space = ?1 AND name = ?2 AND memory = ?3
        UNION
        SELECT p.memory, p.target, p.edit FROM walk CROSS JOIN pointers AS p
        WHERE p.space = ?1 AND p.name = ?2 AND p.memory = walk.target
    )
    SELECT memory, target, edit FROM walk
"""


def path_from(
    connection: apsw.Connection, space: int, name: str, memory: str
) -> list[tuple[str, str, bytes]]:
    """Each step that pointers called `name` lead through: memory, target and edit."""
    return list(connection.execute(_WALK, (space, name, memory)))


def repoint(
    connection: apsw.Connection, space: int, name: str, memory: str, to: tuple[str, bytes] | None
) -> None:
    """Record a memory's new target and the edit that set it, and mend the view."""
    assert name in POINTERS  # it goes into SQL
    update = f"UPDATE memories SET {name} = ? WHERE id = ? AND space = ?"
    if cut := _cut(connection, space, name, memory):
        connection.execute(update, (cut[1], cut[0], space))
    if to:
        connection.execute(
            "REPLACE INTO pointers VALUES (?, ?, ?, ?, ?)", (space, name, memory, *to)
        )
    else:
        connection.execute(
            "DELETE FROM pointers WHERE space = ? AND name = ? AND memory = ?",
            (space, name, memory),
        )
    connection.execute(update, (to[0] if to else None, memory, space))
    if cut := _cut(connection, space, name, memory):
        connection.execute(update, (None, cut[0], space))


def _cut(
    connection: apsw.Connection, space: int, name: str, memory: str
) -> tuple[str, str, bytes] | None:
    """The step to leave out, if `memory` is on a cycle."""
    steps = path_from(connection, space, name, memory)
    if all(target != memory for _, target, _ in steps):
        return None
    return max(steps, key=lambda step: step[2])
