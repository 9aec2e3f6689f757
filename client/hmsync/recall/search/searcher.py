"""One search, from question to hits. Importing this module loads NumPy."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import apsw
import msgspec
import numpy as np
from msgspec.structs import replace

from hmsync.model.filters import OWNER, Scope
from hmsync.model.times import system_clock, to_micros
from hmsync.recall import epochs, results
from hmsync.recall.embeddings import workers
from hmsync.recall.index.catalog import Catalog
from hmsync.recall.index.columns import Array, Positions, greatest, later_first
from hmsync.recall.index.documents import scope_code
from hmsync.recall.index.masks import Masks, follows_corrections
from hmsync.recall.index.matrix import Matrix
from hmsync.recall.index.postings import parse_rows
from hmsync.recall.results import Found, RankingOverrides, Scored
from hmsync.recall.search import ranking
from hmsync.recall.search.candidates import Candidates
from hmsync.recall.search.keywords import rarity
from hmsync.recall.search.question import Question, likely_subject, read_question
from hmsync.recall.search.request import Request
from hmsync.storage import forking
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.recall.embeddings.embedder import Embedder, Vector
    from hmsync.recall.reranker.cross_encoder import CrossEncoder

_SCOPES_KEPT = 256
_SLOTS_WORTH_A_THREAD = 50_000
_SPARE_MATCHES = 10  # Read beyond the limit, for tie-breaks to choose from.
# In a store of a few memories, a word that one holds would seem common without these.
_IMAGINED_MEMORIES = 100
# Without one of these, a memory has no more than its tie-breaks going for it.
_REASONS = ("meaning", "words", "neighbours", "speaker")


class View(NamedTuple):
    catalog: Catalog
    masks: Masks


class _Expected(threading.local):
    """The subject that is being embedded for this thread's next search."""

    key: tuple[str, "Embedder"] | None = None
    vector: Callable[[], "Vector"]


class Searcher:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._start()
        forking.in_child(self._start)

    def _start(self) -> None:
        self._views: OrderedDict[Scope, View] = OrderedDict()
        self._lock = threading.Lock()
        self._pool = workers.new_pool()
        self._expected = _Expected()

    def close(self) -> None:
        self._pool.shutdown(wait=False)
        self._views.clear()

    @contextmanager
    def viewing(
        self, scope: Scope, embedder: "Embedder | None"
    ) -> Iterator[tuple[apsw.Connection, View]]:
        """A snapshot, and the scope's arrays brought up to it."""
        view = self._view(scope)
        with view.catalog.lock, self._core.db.read() as connection:
            view.catalog.refresh(connection, embedder.id if embedder else None)
            yield connection, view

    def expect(self, text: str, scope: Scope, embedder: "Embedder") -> None:
        """Embedding is the slowest step, so it begins on a guess, before anything is read."""
        self._begin(likely_subject(text, self._view(scope).catalog.speakers), embedder)

    def search(
        self, request: Request, overrides: RankingOverrides, embedder: "Embedder | None"
    ) -> list[Found]:
        scope, reader = request.filters.scope or OWNER, self._core.reader
        filters = replace(request.filters, scope=scope, with_projectless=True)
        now = self._core.clock()
        with self.viewing(scope, embedder) as (connection, (catalog, masks)):
            # "Yesterday" is the user's, unless the caller's clock has a zone of its own.
            asked = filters.as_of or (now.astimezone() if self._core.clock is system_clock else now)
            question = read_question(
                request.text, asked, catalog.speakers, epochs.periods(connection, scope)
            )
            vector = embedder and self._begin(question.subject, embedder)
            self._expected.key = None
            distances = vector and self._begin_distances(catalog, vector)
            allowed = masks.allowed(connection, filters, to_micros(now))
            allowed[catalog.positions(_left_out(connection, request))] = False
            candidates = Candidates(connection, catalog, filters, question, allowed, request.limit)
            if embedder and vector and distances:
                candidates.add_nearest(vector(), distances(), embedder.floor)
            rarities = _rarities(question, candidates.holders, len(catalog))
            ranked = _Ranked(catalog, *candidates.evidence(), allowed, request.similarity_min)
            count, follow = request.limit + _SPARE_MATCHES, follows_corrections(filters)
            while True:  # Again, further down, if too many were corrections or echoes of others.
                matches = ranked.best(count, rarities)
                found = results.resolve(connection, reader, matches, filters, follow=follow)
                found = [each for each in found if not request.leaves_out(each.hit.memory)]
                found = results.order_hits(found, question.text, filters, overrides, now)
                if len(found) >= request.limit or len(matches) < count:
                    return found[: request.limit]
                count *= 4

    def score_all(self, reranker: "CrossEncoder", question: str, texts: list[str]) -> list[float]:
        """The reranker's score for each text, worked out on every core."""
        score = partial(reranker.score, question)
        return [result() for result in [workers.start(self._pool, score, text) for text in texts]]

    def _view(self, scope: Scope) -> View:
        with self._lock:
            if scope not in self._views:
                catalog = Catalog(scope_code(scope))
                self._views[scope] = View(catalog, Masks(self._core.reader, catalog))
                if len(self._views) > _SCOPES_KEPT:
                    self._views.popitem(last=False)
            self._views.move_to_end(scope)
            return self._views[scope]

    def _begin(self, subject: str, embedder: "Embedder") -> Callable[[], "Vector"]:
        expected = self._expected
        if expected.key != (subject, embedder):
            expected.vector = workers.start(self._pool, embedder.embed, subject)
            expected.key = subject, embedder
        return expected.vector

    def _begin_distances(
        self, catalog: Catalog, vector: Callable[[], "Vector"]
    ) -> Callable[[], Array]:
        """In a large store, the sign bits are compared on another core while keywords are read."""

        def compare(matrix: Matrix) -> Array:
            return matrix.distances(vector())

        if len(catalog.matrix) < _SLOTS_WORTH_A_THREAD:
            return partial(compare, catalog.matrix)
        return workers.start(self._pool, compare, catalog.matrix)


def _left_out(connection: apsw.Connection, request: Request) -> Array:
    if not (request.without_ids or request.without_session):
        return parse_rows(None)
    query = (
        "SELECT group_concat(row) FROM memories"
        " WHERE session = ? OR id IN (SELECT value FROM json_each(?))"
    )
    ids = msgspec.json.encode(list(request.without_ids)).decode()
    return parse_rows(connection.execute(query, (request.without_session, ids)).get)


def _rarities(question: Question, holders: list[int], memories: int) -> dict[str, float]:
    among = memories + _IMAGINED_MEMORIES
    pairs = zip(question.words, holders, strict=False)  # A question of symbols has no words.
    return {word.term: rarity(count, among) / rarity(1, among) for word, count in pairs}


class _Ranked:
    def __init__(
        self,
        catalog: Catalog,
        places: Positions,
        evidence: ranking.Evidence,
        allowed: Array,
        similarity_min: float | None,
    ) -> None:
        parts = ranking.weigh(evidence)
        has_reason = np.any([parts[name] > 0 for name in _REASONS], axis=0) | (evidence.date == 1)
        if similarity_min is not None:
            has_reason &= evidence.meaning >= similarity_min
        self._eligible = np.flatnonzero(has_reason)
        self._names, self._table = list(parts), np.array(list(parts.values()))
        self._totals = later_first(self._table.sum(axis=0), catalog["at"][places])[self._eligible]
        self._rows = catalog["row"][places]
        earlier = catalog["earlier"][places]
        self._earlier = catalog["row"][earlier] * allowed[earlier]
        self._evidence = evidence
        self._among = int(np.count_nonzero(allowed))

    def best(self, count: int, rarities: dict[str, float]) -> list[Scored]:
        chosen = self._eligible[greatest(self._totals, count)]
        evidence, names, among = self._evidence, self._names, self._among
        columns = (self._rows, self._table.T, evidence.meaning, evidence.coverage, self._earlier)
        return [
            Scored(
                row, dict(zip(names, parts, strict=True)), meaning, share, before, among, rarities
            )
            for row, parts, meaning, share, before in zip(
                *(c[chosen].tolist() for c in columns), strict=True
            )
        ]
