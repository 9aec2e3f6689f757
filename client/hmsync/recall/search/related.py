"""Walks from a memory to those around it: by links, by shared entities, and by meaning."""

from collections import defaultdict
from typing import TYPE_CHECKING

import apsw
import numpy as np

from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import Memory
from hmsync.recall.entities import entities, mentions
from hmsync.recall.index import postings
from hmsync.recall.index.catalog import Catalog
from hmsync.recall.index.columns import Array, greatest
from hmsync.recall.index.documents import ENTITY_MARK, term_prefix
from hmsync.recall.index.facets import near_duplicates
from hmsync.recall.results import RankingOverrides
from hmsync.recall.search.keywords import present, rarity
from hmsync.recall.search.request import Request, abridged
from hmsync.recall.search.searcher import Searcher
from hmsync.storage.core import Core

if TYPE_CHECKING:
    from hmsync.recall.embeddings.embedder import Embedder

_LINKED = 2.0
_NEAR_DUPLICATE = 1.0
_SECOND_STEP = 0.25
_DOUBTFUL = 0.3  # A capital that may only open a sentence.
_STEPPING_STONES = 5
_ENTITIES_MAX = 32
_TEXT_CHARS_MAX = 20_000
_MEANING_MIN = 0.4
_COVERAGE_MIN = 0.5

_LINKS = """
    SELECT row, 'parent' FROM memories WHERE id = :parent AND space = :space
    UNION SELECT row, 'child' FROM memories WHERE parent = :id AND space = :space
    UNION SELECT row, 'replaces it' FROM memories WHERE id = :successor AND space = :space
    UNION SELECT m.row, iif(name = 'links', 'link', 'derived from it') FROM members
        CROSS JOIN memories AS m USING (row)
        WHERE name IN ('links', 'derived_from') AND value = :id AND space = :space
    UNION SELECT m.row, iif(list.key = 1, 'link', 'its source')
        FROM contents AS c, json_each(c.lists) AS list, json_each(list.value) AS member
        CROSS JOIN memories AS m ON m.id = member.value AND m.space = :space
        WHERE c.row = :row AND list.key IN (1, 2)
"""

Reasons = defaultdict[int, dict[str, float]]


def related(
    core: Core, searcher: Searcher, embedder: "Embedder | None", id: str, scope: Scope, limit: int
) -> list[tuple[Memory, dict[str, float]]]:
    """Active memories with what ties each to `id`, the closest first."""
    filters = Filters(scope=scope)
    reasons: Reasons = defaultdict(dict)
    with searcher.viewing(scope, embedder) as (connection, (catalog, masks)):
        place = core.reader.find(id, scope)
        memory = core.reader.memory(place.row)
        ends = {"parent": memory.parent, "successor": memory.superseded_by}
        for row, how in connection.execute(_LINKS, place._asdict() | ends):
            reasons[row][how] = _LINKED
        for row in near_duplicates(core, place.row):
            reasons[row]["near duplicate"] = _NEAR_DUPLICATE
        allowed = masks.allowed(connection, filters, core.now()) & (catalog["row"] != place.row)
        graph = _Graph(connection, catalog, term_prefix(scope), allowed, reasons, limit)
        nearest = graph.step([memory], "shares", 1)
        graph.step(list(core.reader.memories(nearest).values()), "by way of", _SECOND_STEP)
    request = Request(abridged(memory.text), filters, limit + 1)
    for _, row, match, *_ in searcher.search(request, RankingOverrides(), embedder):
        if row == match.row and (match.meaning >= _MEANING_MIN or match.coverage >= _COVERAGE_MIN):
            reasons[row]["similar"] = round(match.meaning, 4)
    reasons.pop(place.row, None)
    with core.db.read() as connection:
        sql, values = core.reader.where(filters)
        query = f"SELECT 1 FROM memories AS m WHERE m.row = ? AND {sql}"
        rows = sorted(reasons, key=lambda row: -sum(reasons[row].values()))
        active = [row for row in rows if connection.execute(query, (row, *values)).get][:limit]
        return [(memory, reasons[row]) for row, memory in core.reader.memories(active).items()]


class _Graph:
    """Memories are joined by the entities that they name, and more closely by rarer ones."""

    def __init__(
        self,
        connection: apsw.Connection,
        catalog: Catalog,
        prefix: str,
        allowed: Array,
        reasons: Reasons,
        limit: int,
    ) -> None:
        self._connection = connection
        self._catalog = catalog
        self._prefix = prefix + ENTITY_MARK
        self._allowed = allowed
        self._reasons = reasons
        self._limit = limit
        self._walked: set[str] = set()

    def step(self, memories: list[Memory], how: str, worth: float) -> list[int]:
        """Note the memories that share an entity with these. Returns the closest rows."""
        catalog = self._catalog
        names = _names(memories)
        closeness, edges = np.zeros(len(catalog)), []
        for key in [key for key in names if key not in self._walked][:_ENTITIES_MAX]:
            self._walked.add(key)
            places, _ = present(catalog, postings.of_term(self._connection, self._prefix + key))
            name, certainty = names[key]
            weight = worth * certainty * rarity(len(places), len(catalog)) / rarity(1, len(catalog))
            places = places[self._allowed[places]]
            closeness[places] += weight
            edges.append((f"{how} {name}", places, round(weight, 4)))
        reached = np.flatnonzero(closeness)
        closest = reached[greatest(closeness[reached], 2 * self._limit + _STEPPING_STONES)]
        known = set(self._reasons) if worth < 1 else set()
        for label, places, weight in edges:
            for row in set(catalog["row"][np.intersect1d(places, closest)].tolist()) - known:
                self._reasons[row][label] = weight
        stones = closest[greatest(closeness[closest], _STEPPING_STONES)]
        return list(catalog["row"][stones].tolist())


def _names(memories: list[Memory]) -> dict[str, tuple[str, float]]:
    """Their entities by key, each with its spelling and certainty, the certain ones first."""
    text = "\n".join(memory.text[:_TEXT_CHARS_MAX] for memory in memories)
    names = {entity.key: (entity.name, 1.0) for entity in entities(text)}
    for chunk in text.split():
        for entity in mentions(chunk):
            names.setdefault(entity.key, (entity.name, _DOUBTFUL))
    return names
