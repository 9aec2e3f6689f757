"""Memories' vectors, as they are stored and as sync carries them."""

import json
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import apsw

VECTOR_BYTES_MAX = 128 * 4_096  # The most passages, at the widest model.
_SIGN_DIGITS = b"0" + b"1" * 127 + b"0" * 128


class Embedding(NamedTuple):
    model: str  # A fingerprint of the model's files, then a slash and its width.
    text_hash: bytes
    vector: bytes  # int8, one passage after another.


class RowVersions:
    """Numbers the changes to documents in each scope, so that caches can follow them.

    A document's version is stored in its `stamp` column.
    """

    def __init__(self, connection: apsw.Connection) -> None:
        self._connection = connection
        self._latest: dict[int, int] = {}

    def next(self, scope: int) -> int:
        if scope not in self._latest:
            query = "SELECT coalesce(max(stamp), 0) FROM documents WHERE scope = ?"
            self._latest[scope] = self._connection.execute(query, (scope,)).get
        self._latest[scope] += 1
        return self._latest[scope]


def sign_bits(model: str, vector: bytes) -> bytes:
    """A bit for each positive value, highest first. Each passage is padded to 64-bit words."""
    width, digits = int(model.rpartition("/")[2]), vector.translate(_SIGN_DIGITS)
    size = -(-width // 64) * 8
    passages = (digits[start : start + width] for start in range(0, len(digits), width))
    return b"".join([int(each.ljust(8 * size, b"0"), 2).to_bytes(size) for each in passages])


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


def accept(connection: apsw.Connection, offered: Iterable[tuple[int, Embedding]]) -> None:
    """Keep other devices' vectors, by row, where they are well formed and the text has none yet."""
    sound = [(row, embedding) for row, embedding in offered if _is_well_formed(embedding)]
    _store(connection, sound, computed_here=False)


def put(connection: apsw.Connection, made: Sequence[tuple[int, Embedding]]) -> None:
    """Store vectors, by row, unless the memory has changed or gone since they were made."""
    _store(connection, made, computed_here=True)


def _is_well_formed(embedding: Embedding) -> bool:
    width, size = embedding.model.rpartition("/")[2], len(embedding.vector)
    is_number = width.isdecimal() and len(width) < 5
    return is_number and 0 < int(width) <= size <= VECTOR_BYTES_MAX and size % int(width) == 0


def _store(
    connection: apsw.Connection, offered: Sequence[tuple[int, Embedding]], *, computed_here: bool
) -> None:
    found = connection.execute(
        "SELECT row, text_hash, scope FROM json_each(?) CROSS JOIN documents ON row = value"
        " WHERE ? OR model = ''",
        (json.dumps([row for row, _ in offered]), computed_here),
    )
    wanting = {(row, text_hash): scope for row, text_hash, scope in found}
    versions, documents, vectors = RowVersions(connection), [], []
    for row, (model, text_hash, vector) in offered:
        if (scope := wanting.pop((row, text_hash), None)) is not None:
            documents.append((model, sign_bits(model, vector), versions.next(scope), row))
            vectors.append((row, computed_here, vector))
    connection.executemany(
        "UPDATE documents SET model = ?, signs = ?, stamp = ? WHERE row = ?", documents
    )
    connection.executemany("DELETE FROM vectors WHERE row = ?", [each[:1] for each in vectors])
    connection.executemany("INSERT OR FAIL INTO vectors VALUES (NULL, ?, ?, ?)", vectors)
