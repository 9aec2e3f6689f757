"""Who has changed a memory of a company space, where any writer can change any memory.

It is read from the signed edits. Their times are their authors' word, so nothing rests on those.
"""

from typing import NamedTuple

import apsw

from hmsync.model.edits import Edit, decode_edit
from hmsync.model.memory import Memory

# Most edits by others only count recalls, and are passed over without being decoded.
_BY_OTHERS = """
    SELECT m.row, coalesce(a.name, e.author), e.id, e.body FROM json_each(?) AS wanted
    CROSS JOIN memories AS m ON m.row = wanted.value
    CROSS JOIN edits AS e ON e.memory = m.id AND e.space = m.space
    LEFT JOIN authors AS a ON a.space = e.space AND a.id = e.author
    WHERE (e.author != m.author OR m.forgotten_at IS NOT NULL)
    AND instr(e.body, CAST('fields' AS BLOB))
"""
_ALL = """
    SELECT e.id, coalesce(a.name, e.author), e.body FROM edits AS e
    LEFT JOIN authors AS a ON a.space = e.space AND a.id = e.author
    WHERE e.memory = ? AND e.space = ?
"""


class Authored(NamedTuple):
    name: str
    edit: Edit


def attribute(connection: apsw.Connection, memories: dict[int, Memory]) -> None:
    """Fills in `edited_by` and `forgotten_by`, for memories by their rows."""
    found = connection.execute(_BY_OTHERS, (str(list(memories)),))
    edits = [(row, name, id, decode_edit(body)) for row, name, id, body in found]
    undone = {id for *_, edit in edits if "forgotten" in edit.fields for id in edit.supersedes}
    for row, name, id, edit in sorted(edits, key=lambda each: each[3].time):
        memory = memories[row]
        is_new = name != memory.author and name not in memory.edited_by
        if is_new and edit.fields.keys() - {"forgotten"}:
            memory.edited_by = [*memory.edited_by, name]
        if edit.fields.get("forgotten") and id not in undone and memory.status == "forgotten":
            memory.forgotten_by = name


def edits_of(connection: apsw.Connection, space: int, memory: str) -> dict[bytes, Authored]:
    """All of a memory's edits, by id, each with the name of whoever signed it."""
    rows = connection.execute(_ALL, (memory, space))
    return {id: Authored(name, decode_edit(body)) for id, name, body in rows}
