"""A scope's vectors: their sign bits shortlist in memory, and sqlite-vec scores the shortlist."""

from functools import reduce
from weakref import WeakSet

import apsw
import numpy as np

from hmsync.recall.index.columns import Array, Columns, Positions, greatest
from hmsync.recall.index.postings import parse_rows

_SLOTS_AT_ONCE = 32_768  # Their temporary arrays stay in the processor's cache.
_SAMPLED_SLOTS = 32_768
_PASSAGE_BITS = 20
_PASSAGE_MASK = 2**_PASSAGE_BITS - 1
_COSINE_UNIT = 1_000_000
_BITS_OF_BYTE = np.unpackbits(np.arange(256, dtype=np.uint8)[None], axis=0).astype(np.float32)

# Each wanted value is a vector's mark, then the number of one of its passages. A passage that this
# snapshot lacks, or that is all zeros, gives 0.
_COSINES = f"""
    SELECT group_concat(coalesce(CAST({_COSINE_UNIT} * (1 - iif(
        length(vector) >= (1 + (value & {_PASSAGE_MASK})) * :width, vec_distance_cosine(
            vec_int8(substr(vector, 1 + (value & {_PASSAGE_MASK}) * :width, :width)),
            vec_int8(:query)
        ), NULL
    )) AS INTEGER), 0))
    FROM carray(:wanted) LEFT JOIN vectors ON mark = value >> {_PASSAGE_BITS}
"""

_with_sqlite_vec: WeakSet[apsw.Connection] = WeakSet()


class Matrix:
    """Each passage has a slot. A replaced vector leaves its slots behind, with no owner."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._words = [f"bits{word}" for word in range(-(-width // 64))]
        self._slots = Columns({"owner": np.int32, **dict.fromkeys(self._words, np.uint64)})

    def __len__(self) -> int:
        return len(self._slots)

    def reserve(self, count: int) -> None:
        self._slots.reserve(count)

    def add(self, owners: Positions, signs: bytes, sizes: Array) -> tuple[Array, Array]:
        """Take in the sign bits of `owners`. Returns each one's first slot and count of slots."""
        counts = sizes // (8 * len(self._words))
        words = np.frombuffer(signs, np.uint64).reshape(-1, len(self._words))
        new = self._slots.extend(len(words))
        self._slots["owner"][new] = np.repeat(owners, counts)
        for name, bits in zip(self._words, words.T, strict=True):
            self._slots[name][new] = bits
        return new.start + np.cumsum(counts) - counts, counts

    def release(self, firsts: Array, counts: Array) -> None:
        self._slots["owner"][_spread(firsts, counts)] = 0

    def distances(self, query: Array) -> Array:
        """In how many sign bits each slot differs from `query`."""
        total = np.zeros(len(self), np.uint16)
        columns = [self._slots[name] for name in self._words]
        words = np.packbits(self._padded(query) > 0).view(np.uint64)
        for start in range(0, len(self), _SLOTS_AT_ONCE):
            part = slice(start, start + _SLOTS_AT_ONCE)
            counts = [np.bitwise_count(c[part] ^ w) for c, w in zip(columns, words, strict=True)]
            # Three counts fit in a byte, and bytes add up quickest.
            for first in range(0, len(counts), 3):
                total[part] += reduce(np.add, counts[first : first + 3])
        return total

    def nearest(self, distances: Array, allowed: Array, count: int) -> Positions:
        """About `count` slots of allowed owners. Ties all get in, so order does not matter."""
        owners = self._slots["owner"]
        slots = np.zeros(0, np.intp)
        if step := len(self) // _SAMPLED_SLOTS:
            # A sample gives a distance within which there should be twice as many as are wanted.
            sample = distances[::step][allowed.take(owners[::step])]
            slots = np.flatnonzero(distances <= _radius(sample, 2 * count // step + 8))
            slots = slots[allowed.take(owners.take(slots))]
        if len(slots) < count:
            slots = np.flatnonzero(allowed.take(owners))
        near = distances.take(slots)
        return slots[near <= _radius(near, count)][-4 * count :]

    def best_owners(self, slots: Positions, query: Array, count: int) -> Positions:
        """The owners of the best `count` slots, with each sign bit weighed by `query`'s value."""
        if len(slots) > count:
            bits = np.stack([self._slots[name].take(slots) for name in self._words], 1)
            weights = self._padded(query).reshape(-1, 8)
            # Not `@`: BLAS would start threads for this, and they cost more than they save.
            table = np.einsum("ij,jk->ik", weights, _BITS_OF_BYTE)
            parts = table.take(bits.view(np.uint8) + 256 * np.arange(len(table)), mode="wrap")
            scores = np.einsum("ij->i", parts)
            slots = slots[greatest(scores, count)]
        return self._slots["owner"].take(slots).astype(np.intp)

    def _padded(self, query: Array) -> Array:
        return np.concatenate([query, np.zeros(-self._width % 64, query.dtype)])


def stored_cosines(connection: apsw.Connection, query: Array, marks: Array, counts: Array) -> Array:
    """For each stored vector, the cosine of its best passage. Each must have at least one."""
    if not len(marks):
        return np.zeros(0, np.float32)
    values = {
        "query": np.round(query * 127 / np.abs(query).max()).astype(np.int8).tobytes(),
        "width": len(query),
        "wanted": apsw.carray(_spread(marks << _PASSAGE_BITS, counts)),
    }
    if connection not in _with_sqlite_vec:
        _load_sqlite_vec(connection)
    each = parse_rows(connection.execute(_COSINES, values).get) / np.float32(_COSINE_UNIT)
    return np.maximum.reduceat(each, np.cumsum(counts) - counts)


def _load_sqlite_vec(connection: apsw.Connection) -> None:
    import sqlite_vec

    connection.enable_load_extension(True)
    connection.load_extension(sqlite_vec.loadable_path())
    connection.enable_load_extension(False)
    _with_sqlite_vec.add(connection)


def _radius(distances: Array, count: int) -> int:
    """The least distance that takes in `count` of them, or else all."""
    return int(np.searchsorted(np.cumsum(np.bincount(distances, minlength=1)), count))


def _spread(firsts: Array, counts: Array) -> Positions:
    """Every number of the given runs."""
    ends = np.cumsum(counts)
    return np.asarray(np.repeat(firsts - (ends - counts), counts) + np.arange(counts.sum()))
