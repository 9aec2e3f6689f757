"""Memories' vectors, as they are stored and as sync carries them."""

from typing import NamedTuple

import apsw

VECTOR_BYTES_MAX = 128 * 4_096  # The most passages, at the widest model.


class Embedding(NamedTuple):
    model: str  # A fingerprint of the model's files, then a slash and its width.
    text_hash: bytes
    vector: bytes  # int8, one passage after another.


def carried(connection: apsw.Connection, row: int) -> Embedding | None:
    """The vector to send with the memory at `row`, if it has one."""
    found = connection.execute(
        "SELECT model, text_hash, vector FROM documents JOIN vectors USING (row) WHERE row = ?",
        (row,),
    ).fetchone()
    return Embedding(*found) if found else None


def computed_since(connection: apsw.Connection, mark: int, limit: int) -> list[tuple[int, int]]:
    """The mark and row of each vector that this device has made after `mark`, in order."""
    query = "SELECT mark, row FROM vectors WHERE mark > ? AND computed_here ORDER BY mark LIMIT ?"
    return list(connection.execute(query, (mark, limit)))


def accept(connection: apsw.Connection, row: int, embedding: Embedding) -> None:
    """Keep another device's vector, if it is well formed and this text has none yet."""
    width = embedding.model.rpartition("/")[2]
    size = len(embedding.vector)
    if not (width.isdecimal() and len(width) < 5 and 0 < int(width) <= size <= VECTOR_BYTES_MAX):
        return
    has_none = connection.execute("SELECT model = '' FROM documents WHERE row = ?", (row,)).get
    if has_none and size % int(width) == 0:
        put(connection, row, embedding, computed_here=False)


def put(
    connection: apsw.Connection, row: int, embedding: Embedding, *, computed_here: bool = True
) -> None:
    """Store a vector, unless the memory has changed or gone since it was made."""
    connection.execute(
        "UPDATE documents AS d SET model = ?,"
        " stamp = 1 + (SELECT max(stamp) FROM documents WHERE scope = d.scope)"
        " WHERE row = ? AND text_hash = ?",
        (embedding.model, row, embedding.text_hash),
    )
    if connection.changes():
        connection.execute(
            "REPLACE INTO vectors (row, computed_here, vector) VALUES (?, ?, ?)",
            (row, computed_here, embedding.vector),
        )
