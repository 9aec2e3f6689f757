"""Gives memories their vectors, off the write path."""

import atexit
import logging
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from hmsync.model.errors import HmsyncError, StorageFailed
from hmsync.recall.embeddings import workers
from hmsync.recall.embeddings.errors import ModelUnavailable
from hmsync.recall.embeddings.model_source import ModelSource
from hmsync.recall.embeddings.passages import passages
from hmsync.recall.index.documents import embedded_title
from hmsync.storage import forking, vectors
from hmsync.storage.database import Database

if TYPE_CHECKING:
    from hmsync.recall.embeddings.embedder import Embedder

# A command that adds and exits never loads the model.
_DELAY_SECONDS = 1.0
# A burst of writes keeps its core, for a while.
_BURST_GAP_SECONDS = 0.1
_BURST_GAPS_MAX = 40
_CLOSE_SECONDS_MAX = 10.0  # Long enough for the model to finish loading.
_BATCH_ROWS = 64
# A search first embeds a backlog that takes no more than a few seconds.
_SMALL_BACKLOG_ROWS = 256
_SMALL_BACKLOG_PASSAGES = 256

_WAITING = "(d.model < :model OR d.model > :model)"  # Unlike !=, this uses the index.
_WAITING_IN_SCOPE = """(d.model = '' AND d.scope = :scope)
    OR (d.model > '' AND d.model < :model AND +d.scope = :scope)
    OR (d.model > :model AND +d.scope = :scope)"""
_log = logging.getLogger(__name__)


class _Job(NamedTuple):
    row: int
    text_hash: bytes
    passages: list[str]


class Backlog:
    def __init__(self, db: Database, model: ModelSource) -> None:
        self._db = db
        self._model = model
        self._closing = threading.Event()
        self._reset()
        forking.in_child(self._reset)

    def _reset(self) -> None:
        was_closing, self._closing = self._closing.is_set(), threading.Event()
        if was_closing:
            self._closing.set()
        self._changed = threading.Event()
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._draining = False  # The thread stands back meanwhile, or both would do the same work.
        self._holds: list[None] = []  # A count that threads can change without a lock.

    def wake(self) -> None:
        """Have the background thread look for work."""
        if not self._model.enabled or self._closing.is_set():
            return
        self._changed.set()
        with self._starting:
            if not (self._thread and self._thread.is_alive()):
                self._thread = threading.Thread(target=self._run, name="hmsync-embed", daemon=True)
                self._thread.start()
                atexit.register(self.close)  # ONNX Runtime aborts if Python exits under it.

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep the background thread idle, so that a long run of writes has the processor."""
        (holds := self._holds).append(None)
        try:
            yield
        finally:
            holds.pop()
            if self._thread:
                self.wake()

    def close(self) -> None:
        self._closing.set()
        self._changed.set()
        atexit.unregister(self.close)
        if self._thread and not self._model.downloading:
            self._thread.join(_CLOSE_SECONDS_MAX)

    def count(self, model: str | None) -> int:
        """How many lack a vector of `model`, or any vector if it is not known yet."""
        lacking = _WAITING if model else "model = ''"
        with self._db.read() as connection:
            query = f"SELECT count(*) FROM documents AS d WHERE {lacking}"
            return int(connection.execute(query, {"model": model} if model else None).get)

    def lacks_any(self, rows: Sequence[int]) -> bool:
        """Asked first, so that the model is not loaded for nothing."""
        query = "SELECT 1 FROM json_each(?) CROSS JOIN documents ON row = value WHERE model = ''"
        with self._db.read() as connection:
            return bool(connection.execute(query, (_json(rows),)).fetchall())

    def drain(self, embedder: "Embedder") -> Iterator[int]:
        """Embed all that waits, on every core. Yields the size of each batch."""
        self._draining = True
        try:
            while jobs := self._jobs(embedder, self._waiting(embedder, _BATCH_ROWS)):
                self._embed(embedder, jobs, parallel=True)
                yield len(jobs)
        finally:
            self._draining = False

    def embed_rows(self, embedder: "Embedder", rows: Sequence[int]) -> None:
        for start in range(0, len(rows), _BATCH_ROWS):
            jobs = self._jobs(embedder, rows[start : start + _BATCH_ROWS])
            self._embed(embedder, jobs, parallel=True)

    def catch_up(self, embedder: "Embedder", scope: int) -> None:
        """Before a search: embed a small backlog now, and leave a large one to the thread."""
        rows = self._waiting(embedder, _SMALL_BACKLOG_ROWS + 1, scope)
        jobs = self._jobs(embedder, rows) if 0 < len(rows) <= _SMALL_BACKLOG_ROWS else []
        if jobs and sum(len(job.passages) for job in jobs) <= _SMALL_BACKLOG_PASSAGES:
            try:
                self._embed(embedder, jobs, parallel=True)
            except StorageFailed as problem:  # A full disk must not stop a search.
                self._report(problem)
        elif rows:
            self.wake()

    def _run(self) -> None:
        while not self._closing.is_set() and self._changed.wait():
            self._wait_for_quiet()
            try:
                while not (self._closing.is_set() or self._holds) and self._embed_some():
                    pass
            except ModelUnavailable as problem:
                self._model.failed(problem)
            except HmsyncError as problem:
                self._report(problem)

    def _wait_for_quiet(self) -> None:
        self._closing.wait(_DELAY_SECONDS - _BURST_GAP_SECONDS)
        for _ in range(_BURST_GAPS_MAX):
            self._changed.clear()
            if self._closing.wait(_BURST_GAP_SECONDS) or not self._changed.is_set():
                return

    def _report(self, problem: HmsyncError) -> None:
        if not self._closing.is_set():
            _log.warning("New memories are found by keywords only for now. %s", problem)

    def _embed_some(self) -> bool:
        embedder = self._model.loaded or (self._model.get() if self.count(None) else None)
        if embedder is None or self._draining:
            return False
        jobs = self._jobs(embedder, self._waiting(embedder, _BATCH_ROWS // 4))
        self._embed(embedder, jobs, parallel=False)
        return bool(jobs)

    def _waiting(self, embedder: "Embedder", limit: int, scope: int | None = None) -> list[int]:
        """The rows that lack a vector of this model."""
        lacking = _WAITING if scope is None else _WAITING_IN_SCOPE
        with self._db.read() as connection:
            rows = connection.execute(
                f"SELECT row FROM documents AS d WHERE {lacking} LIMIT :limit",
                {"model": embedder.id, "scope": scope, "limit": limit},
            )
            return [row for (row,) in rows]

    def _jobs(self, embedder: "Embedder", rows: Iterable[int]) -> list[_Job]:
        with self._db.read() as connection:
            found = connection.execute(
                "SELECT d.row, d.text_hash, c.text, c.title, m.kind FROM json_each(?) AS wanted"
                " CROSS JOIN documents AS d ON d.row = wanted.value AND d.model != ?"
                " CROSS JOIN contents AS c USING (row) CROSS JOIN memories AS m USING (row)",
                (_json(rows), embedder.id),
            )
            return [
                _Job(row, text_hash, passages(text, kind=kind, title=embedded_title(title, text)))
                for row, text_hash, text, title, kind in found
            ]

    def _embed(self, embedder: "Embedder", jobs: list[_Job], *, parallel: bool) -> None:
        def pack(passage: str) -> bytes:
            return b"" if self._closing.is_set() else embedder.pack(passage)

        texts = list(dict.fromkeys(passage for job in jobs for passage in job.passages))
        if parallel and len(texts) > 1:
            with workers.new_pool() as pool:
                started = {text: workers.start(pool, pack, text) for text in texts}
                packed = {text: result() for text, result in started.items()}
        else:
            packed = {text: pack(text) for text in texts}
        if not jobs or self._closing.is_set():
            return
        made = [
            (row, vectors.Embedding(embedder.id, text_hash, b"".join(packed[p] for p in parts)))
            for row, text_hash, parts in jobs
        ]
        with self._db.write() as connection:
            vectors.put(connection, made)


def _json(rows: Iterable[int]) -> str:
    return msgspec.json.encode(list(rows)).decode()
