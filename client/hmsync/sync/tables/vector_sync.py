"""`sync_unvectored`: sending vectors with their texts, so that other devices need not embed."""

import json
from collections.abc import Iterable, Sequence

import apsw

from hmsync.model.kinds import Layer
from hmsync.storage import local_values, vectors
from hmsync.storage.core import Core
from hmsync.sync.formats.payloads import VECTOR_BYTES_MAX, Vector
from hmsync.sync.replica import Replica

_LATE_AT_ONCE = 2000
# A push waits for vectors only if they take a few tens of milliseconds.
_AWAITED_EDITS_MAX, _AWAITED_BYTES_MAX = 4, 4096
# Searches leave out patterns and policies unless asked, and a vector is ten times such a text.
_IS_SEARCHED = f"layer != {Layer.META:d}"


def worth_embedding_now(core: Core, space: int) -> list[int]:
    """The rows of the memories that are about to be sealed without vectors, if they are few."""
    query = (
        "SELECT row, length(body) FROM edits AS e CROSS JOIN memories AS m"
        " ON m.id = memory AND m.space = e.space CROSS JOIN documents USING (row)"
        f" WHERE waiting AND e.space = ? AND model = '' AND {_IS_SEARCHED} LIMIT ?"
    )
    with core.db.read() as sql:
        found = list(sql.execute(query, (space, _AWAITED_EDITS_MAX + 1)))
    few = len(found) <= _AWAITED_EDITS_MAX and sum(n for _, n in found) <= _AWAITED_BYTES_MAX
    return sorted({row for row, _ in found}) if few else []


def for_sealing(replica: Replica, memories: Iterable[str]) -> dict[str, Vector]:
    """The vectors that are ready. The others are noted, to follow when they are."""
    ready, query = {}, f"SELECT row FROM memories WHERE id = ? AND space = ? AND {_IS_SEARCHED}"
    for memory in memories:
        if (row := replica.sql.execute(query, (memory, replica.space)).get) is None:
            continue
        if vector := _carried(replica, row):
            ready[memory] = vector
            replica.sql.execute("DELETE FROM sync_unvectored WHERE row = ?", (row,))
        else:
            replica.sql.execute("INSERT OR IGNORE INTO sync_unvectored VALUES (?)", (row,))
    return ready


def mark_name(space: int) -> str:
    return f"sync.vector mark {space}"


def any_computed(sql: apsw.Connection, space: int) -> bool:
    """Whether there are vectors that `late` has not looked at."""
    mark = local_values.get(sql, mark_name(space), int) or 0
    return bool(vectors.computed_since(sql, mark, 1))


def late(replica: Replica) -> dict[str, Vector]:
    """A batch of the vectors that were computed after their texts were sealed."""
    name = mark_name(replica.space)
    owed: list[str] = []
    mark = start = local_values.get(replica.sql, name, int) or 0
    while not owed and (computed := vectors.computed_since(replica.sql, mark, _LATE_AT_ONCE)):
        mark = computed[-1][0]
        query = (
            "SELECT id FROM sync_unvectored CROSS JOIN memories USING (row)"
            " WHERE row = ? AND space = ?"
        )
        found = (replica.sql.execute(query, (row, replica.space)).get for _, row in computed)
        owed = [memory for memory in found if memory]
    if mark != start:
        local_values.put(replica.sql, name, mark)
    return for_sealing(replica, owed)


def accept(replica: Replica, carried: Sequence[tuple[str, Vector]]) -> None:
    if not carried:
        return
    rows = dict(
        replica.sql.execute(
            "SELECT m.id, row FROM json_each(?) CROSS JOIN memories AS m"
            " WHERE m.id = value AND space = ?",
            (json.dumps([memory for memory, _ in carried]), replica.space),
        )
    )
    offered = (
        (rows[memory], vectors.Embedding(vector.model, vector.text_hash, vector.values))
        for memory, vector in carried
        if memory in rows
    )
    vectors.accept(replica.sql, offered)


def _carried(replica: Replica, row: int) -> Vector | None:
    embedding = vectors.carried(replica.sql, row)
    if embedding is None or len(embedding.vector) > VECTOR_BYTES_MAX:
        return None
    return Vector(embedding.model, embedding.text_hash, embedding.vector)
