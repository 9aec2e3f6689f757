"""A scope's vectors in memory: sign bits to shortlist with, and int8 to score the shortlist."""

from collections.abc import Sequence

import apsw
import msgspec
import numpy as np

from hmsync.recall.index.columns import Array, Columns, Positions

# Past this many bytes only the bits stay in memory, and sqlite-vec scores the shortlist.
RESIDENT_BYTES_MAX = 96 * 1024 * 1024

_COSINES = """
    SELECT (
        SELECT 1 - vec_distance_cosine(vec_int8(passage), vec_int8(:query)) FROM (
            SELECT substr(vector, 1 + (value ->> 1) * length(:query), length(:query)) AS passage
            FROM vectors WHERE row = value ->> 0
        ) WHERE length(passage) = length(:query)
    ) FROM json_each(:wanted)
"""


class Matrix:
    """Each passage has a slot. A replaced vector leaves its slots behind, with no owner."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._words = [f"bits{word}" for word in range(-(-width // 64))]
        self._slots = Columns({"owner": np.int32, **dict.fromkeys(self._words, np.uint64)})
        self._resident: Columns | None = Columns({"vector": (np.int8, width), "scale": np.float32})

    def __len__(self) -> int:
        return len(self._slots)

    def reserve(self, count: int) -> None:
        if (len(self) + count) * self._width > RESIDENT_BYTES_MAX:
            self._resident = None
        for columns in (self._slots, self._resident):
            if columns is not None:
                columns.reserve(count)

    def add(self, owners: Positions, packed: Sequence[bytes]) -> tuple[Array, Array]:
        """Take in the vectors of `owners`. Returns the first slot of each, and how many it has."""
        counts = np.fromiter(map(len, packed), np.int64, len(packed)) // self._width
        vectors = np.frombuffer(b"".join(packed), np.int8).reshape(-1, self._width)
        self.reserve(len(vectors))
        new = self._slots.extend(len(vectors))
        self._slots["owner"][new] = np.repeat(owners, counts)
        for name, bits in zip(self._words, self._bits(vectors).T, strict=True):
            self._slots[name][new] = bits
        if self._resident is not None:
            self._resident.extend(len(vectors))
            self._resident["vector"][new] = vectors
            floats = vectors.astype(np.float32)
            self._resident["scale"][new] = np.einsum("ij,ij->i", floats, floats).clip(1) ** -0.5
        return new.start + np.cumsum(counts) - counts, counts

    def release(self, firsts: Array, counts: Array) -> None:
        self._slots["owner"][_spread(firsts, counts)] = 0

    def distances(self, query: Array) -> Array:
        """In how many sign bits each slot differs from `query`."""
        total = np.zeros(len(self), np.uint16)
        for name, bits in zip(self._words, self._bits(query[None])[0], strict=True):
            total += np.bitwise_count(self._slots[name] ^ bits)
        return total

    def nearest(self, distances: Array, allowed: Array, count: int) -> Positions:
        """The owners of about `count` allowed slots. Ties all get in, so order does not matter."""
        owners = self._slots["owner"]
        usable = allowed.take(owners)
        within = np.cumsum(np.bincount(distances[usable], minlength=1))
        slots = np.flatnonzero(usable & (distances <= np.searchsorted(within, count)))
        return owners[slots[-4 * count :]].astype(np.intp)

    def cosines(
        self, connection: apsw.Connection, query: Array, rows: Array, firsts: Array, counts: Array
    ) -> Array:
        """For each memory, the cosine of its best passage. Each must have at least one."""
        slots = _spread(firsts, counts)
        if self._resident is not None:
            vectors = self._resident["vector"].take(slots, axis=0)
            # Not `@`: BLAS would start threads for this, and they cost more than they save.
            each = np.einsum("ij,j->i", vectors.astype(np.float32), query)
            each *= self._resident["scale"][slots]
        else:
            passages = np.stack([np.repeat(rows, counts), slots - np.repeat(firsts, counts)], 1)
            each = _stored_cosines(connection, query, passages)
        return np.maximum.reduceat(each, np.cumsum(counts) - counts) if len(each) else each

    def _bits(self, vectors: Array) -> Array:
        packed = np.zeros((len(vectors), 8 * len(self._words)), np.uint8)
        packed[:, : -(-self._width // 8)] = np.packbits(vectors > 0, axis=1)
        return packed.view(np.uint64)


def _spread(firsts: Array, counts: Array) -> Positions:
    """Every slot of the given runs."""
    ends = np.cumsum(counts)
    return np.asarray(np.repeat(firsts - (ends - counts), counts) + np.arange(counts.sum()))


def _stored_cosines(connection: apsw.Connection, query: Array, passages: Array) -> Array:
    """`passages` pairs a memory's row with the number of one of its passages."""
    if not connection.execute("SELECT 1 FROM pragma_function_list WHERE name = 'vec_int8'").get:
        import sqlite_vec

        connection.enable_load_extension(True)
        connection.load_extension(sqlite_vec.loadable_path())
        connection.enable_load_extension(False)
    values = {
        "query": np.round(query * 127 / np.abs(query).max()).astype(np.int8).tobytes(),
        "wanted": msgspec.json.encode(passages.tolist()).decode(),
    }
    return np.array([cosine or 0 for (cosine,) in connection.execute(_COSINES, values)], np.float32)
