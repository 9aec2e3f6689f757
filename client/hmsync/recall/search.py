"""One search, from question to hits. Importing this module loads NumPy."""

import os
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import apsw
import numpy as np
from msgspec.structs import replace

from hmsync.model.filters import OWNER, Filters, Scope
from hmsync.recall import epochs, ranking, results
from hmsync.recall.candidates import Candidates
from hmsync.recall.catalog import Catalog
from hmsync.recall.columns import Array, Positions, greatest
from hmsync.recall.documents import scope_code
from hmsync.recall.masks import Masks, follows_corrections
from hmsync.recall.question import read_question
from hmsync.recall.results import Found, Scored, Steering
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.recall.embedder import Embedder

_SCOPES_KEPT = 256
_SPARE_MATCHES = 10  # Read beyond the limit, for tie-breaks to choose from.
# Without one of these, a memory has no more than its tie-breaks going for it.
_REASONS = ("meaning", "words", "neighbours", "speaker")


class View(NamedTuple):
    catalog: Catalog
    masks: Masks


class Searcher:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._start()

    def _start(self) -> None:
        self._process = os.getpid()
        self._views: OrderedDict[Scope, View] = OrderedDict()
        self._lock = threading.Lock()

    @contextmanager
    def viewing(
        self, scope: Scope, embedder: "Embedder | None"
    ) -> Iterator[tuple[apsw.Connection, View]]:
        """A snapshot, and the scope's arrays brought up to it."""
        if self._process != os.getpid():  # A fork may have copied locks that were held.
            self._start()
        with self._lock:
            if scope not in self._views:
                catalog = Catalog(scope_code(scope))
                self._views[scope] = View(catalog, Masks(self._core.reader, catalog))
                if len(self._views) > _SCOPES_KEPT:
                    self._views.popitem(last=False)
            self._views.move_to_end(scope)
            view = self._views[scope]
        with view.catalog.lock, self._core.db.read() as connection:
            view.catalog.refresh(connection, embedder.id if embedder else None)
            yield connection, view

    def search(
        self,
        text: str,
        filters: Filters,
        limit: int,
        steering: Steering,
        similarity_min: float | None,
        embedder: "Embedder | None",
    ) -> list[Found]:
        scope, now = filters.scope or OWNER, self._core.clock()
        filters = replace(filters, scope=scope, with_projectless=True)
        with self.viewing(scope, embedder) as (connection, view):
            named = epochs.periods(connection, scope)
            question = read_question(text, filters.as_of or now, view.catalog.speakers, named)
        # Outside the lock: this is most of a search, and threads can do it side by side.
        vector = embedder.embed(question.subject) if embedder else None
        with self.viewing(scope, embedder) as (connection, (catalog, masks)):
            allowed = masks.allowed(connection, filters, self._core.now())
            places, evidence = Candidates(connection, catalog, filters, question).gather(
                allowed, vector, embedder.floor if embedder else 0, limit
            )
            among, count = int(np.count_nonzero(allowed)), limit + _SPARE_MATCHES
            while True:  # Again, further down, if too many were corrections or echoes of others.
                matches = _best(catalog, places, evidence, count, similarity_min, among)
                follow = follows_corrections(filters)
                found = results.resolve(
                    connection, self._core.reader, matches, filters, follow=follow
                )
                found = results.settle(found, question, filters, steering, now)
                if len(found) >= limit or len(matches) < count:
                    return found[:limit]
                count *= 4


def _best(
    catalog: Catalog,
    places: Positions,
    evidence: ranking.Evidence,
    count: int,
    similarity_min: float | None,
    among: int,
) -> list[Scored]:
    parts = ranking.weigh(evidence)
    has_reason: Array = np.any([parts[name] > 0 for name in _REASONS], axis=0) | (
        evidence.date == 1
    )
    if similarity_min is not None:
        has_reason &= evidence.meaning >= similarity_min
    eligible = np.flatnonzero(has_reason)
    table = np.stack(list(parts.values()), axis=1)[eligible]
    totals = table.sum(axis=1) + catalog["at"][places[eligible]] * 1e-22
    best = greatest(totals, count)
    chosen = eligible[best]
    return [
        Scored(row, dict(zip(parts, values, strict=True)), meaning, coverage, among)
        for row, values, meaning, coverage in zip(
            catalog["row"][places[chosen]].tolist(),
            table[best].tolist(),
            evidence.meaning[chosen].tolist(),
            evidence.coverage[chosen].tolist(),
            strict=True,
        )
    ]
