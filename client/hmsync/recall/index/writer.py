"""Keeps the search index in step with the memories, in the transaction that changes them."""

from collections.abc import Sequence

import apsw

from hmsync.model.state import State
from hmsync.recall.index.documents import document_of, scope_code
from hmsync.recall.index.merging import drop_deleted_terms
from hmsync.storage import local_values
from hmsync.storage.database import Database
from hmsync.storage.vectors import RowVersions
from hmsync.storage.view import Change

_GENERATION = "recall generation"

_ROWS_WITH_EDITS = (
    "SELECT row FROM memories AS m JOIN edits AS e ON e.memory = m.id AND e.space = m.space"
)
_INSERT = "INSERT INTO documents VALUES (?1, ?2, ?3, ?4, '', ?5, ?6, x'')"
_UPSERT = f"""
    {_INSERT} ON CONFLICT DO UPDATE SET
        scope = ?2, stamp = ?3, text_hash = ?4, simhash = ?5, facts = ?6,
        model = iif(text_hash = ?4, model, ''), signs = iif(text_hash = ?4, signs, x'')
"""


def generation(connection: apsw.Connection) -> int:
    """Rises when documents are removed, which their versions cannot show."""
    return local_values.get(connection, _GENERATION, int) or 0


class SearchIndex:
    def update(self, connection: apsw.Connection, changes: Sequence[Change]) -> None:
        documents: dict[int, tuple[int | bytes, ...]] = {}
        terms: dict[int, str | None] = {}
        versions = RowVersions(connection)
        for row, space, before, after in changes:
            if after is None:
                terms[row] = None
                continue
            body, text_hash, simhash, facts = document_of(after, space)
            scope = scope_code(after.scope)
            documents[row] = (row, scope, versions.next(scope), text_hash, simhash, facts)
            if before is None or _wording(before) != _wording(after):
                terms[row] = body
        # An upsert first copies each page that it changes, in case it must be undone alone.
        newest = connection.execute("SELECT coalesce(max(row), 0) FROM documents").get
        all_new = min(documents, default=0) > newest
        connection.executemany(_INSERT if all_new else _UPSERT, documents.values())
        self._write_terms(connection, changes, terms)
        if any(old and (new is None or old.scope != new.scope) for _, _, old, new in changes):
            _next_generation(connection)

    def clear(self, connection: apsw.Connection) -> None:
        """Documents stay, to be overwritten, so that vectors whose text is the same survive."""
        connection.execute("INSERT INTO terms (terms) VALUES ('delete-all')")
        for table in ("documents", "vectors"):
            connection.execute(f"DELETE FROM {table} WHERE row NOT IN ({_ROWS_WITH_EDITS})")
        _next_generation(connection)

    def shrink(self, db: Database) -> None:
        drop_deleted_terms(db)

    def _write_terms(
        self, connection: apsw.Connection, changes: Sequence[Change], terms: dict[int, str | None]
    ) -> None:
        indexed = {change.row for change in changes if change.before} & terms.keys()
        stale = [(row,) for row in indexed]
        gone = [(row,) for row, body in terms.items() if body is None]
        connection.executemany("DELETE FROM terms WHERE rowid = ?", stale)
        connection.executemany("DELETE FROM documents WHERE row = ?", gone)
        connection.executemany(
            "DELETE FROM vectors WHERE row = ?1"
            " AND NOT EXISTS (SELECT 1 FROM documents WHERE row = ?1 AND model != '')",
            stale,
        )
        connection.executemany(
            "INSERT INTO terms (rowid, body) VALUES (?, ?)",
            sorted((row, body) for row, body in terms.items() if body is not None),
        )


def _wording(state: State) -> tuple[object, ...]:
    labels = (state.title, state.tags, state.kind, state.speaker)
    return (state.text, state.conflict, state.scope, labels)


def _next_generation(connection: apsw.Connection) -> None:
    local_values.put(connection, _GENERATION, generation(connection) + 1)
