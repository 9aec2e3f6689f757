"""Which of a catalog's memories pass a search's filters.

SQL decides, so that `search` and `list` agree. Filters apply before anything is shortlisted, so
a few weak matches are found however many strong ones lie outside them.
"""

from typing import NamedTuple

import apsw
import numpy as np
from msgspec.structs import replace

from hmsync.model.filters import Filters
from hmsync.recall.index.catalog import Catalog
from hmsync.recall.index.columns import Array
from hmsync.recall.index.documents import Trait
from hmsync.recall.index.postings import parse_rows
from hmsync.storage.reader import Reader

_MASKS_MAX = 16
_NARROWING = ("project", "branch", "session", "parent", "since", "until", "epoch")


class _Mask(NamedTuple):
    layout: object
    version: int
    passes: Array


def follows_corrections(filters: Filters) -> bool:
    """Whether a superseded memory is searched, on behalf of the one that replaced it."""
    return filters.status == "active" and filters.as_of is None


class Masks:
    """Remembers the answers that only a write can change, and asks again about written rows."""

    def __init__(self, reader: Reader, catalog: Catalog) -> None:
        self._reader = reader
        self._catalog = catalog
        self._known: dict[Filters, _Mask] = {}
        self._removed: tuple[int, ...] = ()

    def allowed(self, connection: apsw.Connection, filters: Filters, now: int) -> Array:
        if not follows_corrections(filters):
            return self._ask(connection, filters)
        traits = self._catalog["traits"]
        holds = (self._catalog["valid_until"] > now) | (traits & Trait.SUPERSEDED > 0)
        passes = self._passes(connection, replace(filters, status="any"))
        return np.asarray(passes & holds & (traits & Trait.FORGOTTEN == 0))

    def _passes(self, connection: apsw.Connection, filters: Filters) -> Array:
        # These depend on the clock or on other memories.
        shifting = (
            filters.layer,
            filters.epoch,
            filters.parent,
            filters.duplicate_of,
            filters.author,
        )
        if any(each is not None for each in shifting):
            return self._ask(connection, filters)
        # Being removed from a space, or let in again, writes no memory.
        if (removed := self._reader.removed_spaces()) != self._removed:
            self._known, self._removed = {}, removed
        catalog = self._catalog
        version = catalog.version_in(connection)
        known = self._known.pop(filters, None)
        if known is None or known.layout is not catalog.layout:
            known = _Mask(catalog.layout, version, self._ask(connection, filters))
        elif version > known.version or len(known.passes) < len(catalog):
            known = _Mask(catalog.layout, version, self._update(connection, filters, known))
        self._known[filters] = known
        if len(self._known) > _MASKS_MAX:
            del self._known[next(iter(self._known))]
        return known.passes

    def _ask(self, connection: apsw.Connection, filters: Filters) -> Array:
        sql, values = self._reader.where(filters)
        # SQLite would go through the index of scopes, which takes twice as long as a scan.
        is_broad = self._catalog.is_dense and not any(getattr(filters, n) for n in _NARROWING)
        hint = "NOT INDEXED" if is_broad else ""
        query = f"SELECT group_concat(m.row) FROM memories AS m {hint} WHERE {sql}"
        passes = np.zeros(len(self._catalog), bool)
        passes[self._catalog.positions(parse_rows(connection.execute(query, values).get))] = True
        passes[0] = False
        return passes

    def _update(self, connection: apsw.Connection, filters: Filters, known: _Mask) -> Array:
        sql, values = self._reader.where(filters)
        joined = connection.execute(
            f"SELECT group_concat(iif({sql}, m.row, -m.row)) FROM documents AS d"
            " CROSS JOIN memories AS m USING (row) WHERE d.scope = ? AND d.stamp > ?",
            (*values, self._catalog.scope, known.version),
        ).get
        verdicts = parse_rows(joined)
        passes = np.pad(known.passes, (0, len(self._catalog) - len(known.passes)))
        passes[self._catalog.positions(np.abs(verdicts))] = verdicts > 0
        passes[0] = False
        return passes
