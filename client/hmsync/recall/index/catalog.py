"""One scope's documents as arrays, kept current with what any process writes.

Memories are known here by position. Position 0 is nobody: it stands for "no neighbour" and "no
owner", so that lookups need no branches.
"""

import threading

import apsw
import numpy as np

from hmsync.recall.index import writer
from hmsync.recall.index.columns import Array, Columns, Positions
from hmsync.recall.index.documents import FACTS
from hmsync.recall.index.matrix import Matrix
from hmsync.recall.index.postings import parse_rows

_RECORD = np.dtype([(name, "<" + code) for name, code in FACTS.items()])
_DERIVED = ("earlier", "later", "conversation", "first_slot", "slots")
_ROWS_AT_ONCE = 4_096

_SPARSE_ONE_IN = 8

_CHANGED = "SELECT group_concat(row) FROM documents WHERE scope = ? AND stamp > ?"
# One value for each column, since fetching a million rows one by one takes seconds.
_DOCUMENTS = """
    SELECT CAST(group_concat(facts, '') AS BLOB),
        CAST(group_concat(iif(model = :model, signs, x''), '') AS BLOB),
        group_concat(iif(model = :model, length(signs), 0)),
        group_concat(coalesce(mark, 0))
    FROM carray(:rows) CROSS JOIN documents ON documents.row = value
    LEFT JOIN vectors ON vectors.row = value
"""


class Catalog:
    """Hold `lock` from `refresh` until the arrays have been read."""

    version: int  # That of the latest change loaded.
    matrix: Matrix
    _model: str | None
    _generation: int
    _live_slots: int

    def __init__(self, scope: int) -> None:
        self.scope = scope
        self.lock = threading.RLock()
        self.layout: object = None  # Changes when the positions do.
        self._reset(None, -1)

    def __len__(self) -> int:
        return len(self._columns)

    def __getitem__(self, column: str) -> Array:
        return self._columns[column]

    def refresh(self, connection: apsw.Connection, model: str | None) -> None:
        """Catch up with `connection`. With no `model`, the vectors at hand are kept."""
        model = model or self._model
        generation = writer.generation(connection)
        abandoned = len(self.matrix) - self._live_slots
        if generation != self._generation or model != self._model or abandoned > len(self) + 1_000:
            self._reset(model, generation)
        latest = self.version_in(connection)
        if latest > self.version:
            self._generation = -1  # Start again next time, if this is cut short or rolled back.
            self._load(connection)
            self.version = latest
            if connection.txn_state() != apsw.SQLITE_TXN_WRITE:
                self._generation = generation

    @property
    def is_dense(self) -> bool:
        """Whether the scope holds a good share of the store's rows."""
        return int(self["row"][-1]) <= _SPARSE_ONE_IN * len(self)

    def version_in(self, connection: apsw.Connection) -> int:
        """Less than `version`, if another thread has refreshed since this snapshot began."""
        query = "SELECT coalesce(max(stamp), 0) FROM documents WHERE scope = ?"
        return int(connection.execute(query, (self.scope,)).get)

    def positions(self, rows: Array) -> Positions:
        """0 for a row that is not here."""
        if self._position_of_row is not None:
            return self._position_of_row.take(rows, mode="clip")
        known = self["row"]
        found = known[:-1].searchsorted(rows)
        return np.asarray(found * (known[found] == rows))

    def _reset(self, model: str | None, generation: int) -> None:
        self._model, self._generation = model, generation
        self.layout, self.version = object(), 0
        self._columns = Columns(
            {"row": np.int64, "mark": np.int64, **FACTS, **dict.fromkeys(_DERIVED, np.int32)}
        )
        self._position_of_row: Positions | None = None
        self._columns.extend(1)
        self.matrix = Matrix(int(model.rpartition("/")[2]) if model else 1)
        self._live_slots = 0
        self._conversations = {0: 0}
        self.speakers: set[int] = set()
        self.mean_length = 1.0
        self.conversation_lengths: Array = np.zeros(1)

    def _load(self, connection: apsw.Connection) -> None:
        rows = np.sort(parse_rows(connection.execute(_CHANGED, (self.scope, self.version)).get))
        places = self._place(rows)
        self.matrix.reserve(len(rows) if self._model else 0)
        left = self["conversation"][places]
        self.matrix.release(self["first_slot"][places], self["slots"][places])
        self._live_slots -= int(self["slots"][places].sum())
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            self._take(connection, rows[part], places[part])
        self._link(places, left)
        self.mean_length = max(1.0, float(self["length"][1:].mean()))

    def _place(self, rows: Array) -> Positions:
        """Rows are never reused, so new ones are the greatest and the column stays sorted."""
        new = rows[rows > self["row"][-1]]
        added = self._columns.extend(len(new))
        self["row"][added] = new
        last, table = int(self["row"][-1]), self._position_of_row
        if not self.is_dense:
            self._position_of_row = None
        elif table is not None and last < len(table) - 1:  # Greater rows get its last value, 0.
            table[new] = np.arange(added.start, added.stop)
        else:
            self._position_of_row = table = np.zeros(last * 3 // 2 + 2, np.intp)
            table[self["row"]] = np.arange(len(self))
        return self.positions(rows)

    def _take(self, connection: apsw.Connection, rows: Array, places: Positions) -> None:
        values = {"rows": apsw.carray(rows), "model": self._model}
        packed, signs, sizes, marks = connection.execute(_DOCUMENTS, values).get
        facts = np.frombuffer(packed, _RECORD)
        is_one_run = places[-1] - places[0] == len(places) - 1
        where = slice(places[0], places[-1] + 1) if is_one_run else places  # A slice is quicker.
        for name in FACTS:
            self[name][where] = facts[name]
        known, (threads, lengths) = self._conversations, _runs(facts["thread"])
        numbers = [known.setdefault(thread, len(known)) for thread in threads]
        self["conversation"][where] = np.repeat(numbers, lengths)
        self.speakers.update(_runs(facts["speaker"])[0])
        firsts, counts = self.matrix.add(places, signs or b"", parse_rows(sizes))
        self["first_slot"][where], self["slots"][where] = firsts, counts
        self["mark"][where] = parse_rows(marks)  # The key of its stored vector.
        self._live_slots += int(counts.sum())

    def _link(self, places: Positions, left: Array) -> None:
        """Order and measure the conversations that `places` are in, and those they have `left`."""
        self["earlier"][places] = self["later"][places] = 0
        is_touched = np.zeros(len(self._conversations), bool)
        is_touched[left] = is_touched[self["conversation"][places]] = True
        is_touched[0] = False
        if not is_touched.any():
            return
        self.conversation_lengths = np.bincount(
            self["conversation"], self["length"], len(is_touched)
        )
        turns = np.flatnonzero(is_touched.take(self["conversation"]))
        if not len(turns):
            return
        keys = [self[name][turns] for name in ("created_at", "at", "conversation")]
        turns = turns[np.lexsort(keys)]
        joined = np.diff(self["conversation"][turns]) == 0
        self["earlier"][turns[0]] = self["later"][turns[-1]] = 0
        self["earlier"][turns[1:]] = turns[:-1] * joined
        self["later"][turns[:-1]] = turns[1:] * joined


def _runs(values: Array) -> tuple[list[int], Array]:
    """Each run of equal values: its value, and its length."""
    starts = np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]]))
    return values[starts].tolist(), np.diff(starts, append=len(values))
