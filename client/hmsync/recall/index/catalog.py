"""One scope's documents as arrays, kept current with what any process writes.

Memories are known here by position. Position 0 is nobody: it stands for "no neighbour" and "no
owner", so that lookups need no branches.
"""

import threading
from itertools import islice

import apsw
import numpy as np

from hmsync.recall.index import writer
from hmsync.recall.index.columns import Array, Columns, Positions
from hmsync.recall.index.documents import FACTS
from hmsync.recall.index.matrix import Matrix

_RECORD = np.dtype([(name, "<" + code) for name, code in FACTS.items()])
_DERIVED = ("earlier", "later", "conversation", "first_slot", "slots")
_ROWS_AT_ONCE = 4_096

_CHANGED = """
    SELECT d.row, d.facts, coalesce(v.vector, x'') FROM documents AS d
    LEFT JOIN vectors AS v ON d.model = :model AND v.row = d.row
    WHERE d.row IN (SELECT row FROM documents WHERE scope = :scope AND stamp > :version)
    ORDER BY d.row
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

    def version_in(self, connection: apsw.Connection) -> int:
        """Less than `version`, if another thread has refreshed since this snapshot began."""
        query = "SELECT coalesce(max(stamp), 0) FROM documents WHERE scope = ?"
        return int(connection.execute(query, (self.scope,)).get)

    def positions(self, rows: Array) -> Positions:
        """0 for a row that is not here."""
        known = self["row"]
        found = known[:-1].searchsorted(rows)
        return np.asarray(found * (known[found] == rows))

    def _reset(self, model: str | None, generation: int) -> None:
        self._model, self._generation = model, generation
        self.layout, self.version = object(), 0
        self._columns = Columns({"row": np.int64, **FACTS, **dict.fromkeys(_DERIVED, np.int32)})
        self._columns.extend(1)
        self.matrix = Matrix(int(model.rpartition("/")[2]) if model else 1)
        self._live_slots = 0
        self._conversations = {0: 0}
        self.speakers: set[int] = set()
        self.mean_length = 1.0
        self.conversation_lengths: Array = np.zeros(1)

    def _load(self, connection: apsw.Connection) -> None:
        values = {"scope": self.scope, "version": self.version, "model": self._model}
        if self.version == 0:
            count = connection.execute(
                "SELECT count(*) FROM documents WHERE scope = :scope", values
            ).get
            self._columns.reserve(count)
            self.matrix.reserve(count if self._model else 0)
        changed = connection.execute(_CHANGED, values)
        touched: set[int] = set()
        while batch := list(islice(changed, _ROWS_AT_ONCE)):
            rows, facts, vectors = zip(*batch, strict=True)
            places = self._place(np.array(rows))
            touched |= self._take_facts(places, np.frombuffer(b"".join(facts), _RECORD))
            self._take_vectors(places, vectors)
        self._link(touched - {0})
        self.mean_length = max(1.0, float(self["length"][1:].mean()))

    def _place(self, rows: Array) -> Positions:
        """Rows are never reused, so new ones are the greatest and the column stays sorted."""
        new = rows[rows > self["row"][-1]]
        added = self._columns.extend(len(new))
        self["row"][added] = new
        return self.positions(rows)

    def _take_facts(self, places: Positions, facts: Array) -> set[int]:
        """Returns the conversations that the memories were in, and are in now."""
        touched = set(self["conversation"][places].tolist())
        for name in FACTS:
            self[name][places] = facts[name]
        known = self._conversations
        numbers = [known.setdefault(thread, len(known)) for thread in facts["thread"].tolist()]
        self["conversation"][places] = numbers
        self["earlier"][places] = self["later"][places] = 0
        self.speakers.update(facts["speaker"].tolist())
        return touched | set(numbers)

    def _take_vectors(self, places: Positions, vectors: tuple[bytes, ...]) -> None:
        self.matrix.release(self["first_slot"][places], self["slots"][places])
        firsts, counts = self.matrix.add(places, vectors)
        self._live_slots += int(counts.sum() - self["slots"][places].sum())
        self["first_slot"][places], self["slots"][places] = firsts, counts

    def _link(self, conversations: set[int]) -> None:
        """Put the turns of `conversations` in order, and measure them."""
        if not conversations:
            return
        is_touched = np.zeros(len(self._conversations), bool)
        is_touched[list(conversations)] = True
        turns = np.flatnonzero(is_touched.take(self["conversation"]))
        keys = [self[name][turns] for name in ("created_at", "at", "conversation")]
        turns = turns[np.lexsort(keys)]
        joined = np.diff(self["conversation"][turns]) == 0
        self["earlier"][turns] = self["later"][turns] = 0
        self["earlier"][turns[1:][joined]] = turns[:-1][joined]
        self["later"][turns[:-1][joined]] = turns[1:][joined]
        self.conversation_lengths = np.bincount(
            self["conversation"], self["length"], len(is_touched)
        )
