"""FTS5 only marks deleted rows. Their words stay in its pages until it merges its segments."""

import apsw

from hmsync.storage.database import Database, yield_write_lock

_PAGES_AT_ONCE = 40
_PASSES_MAX = 3
# FTS5 numbers the pages that list a segment's deleted rows from here.
_HAS_DELETED_ROWS = "SELECT 1 FROM terms_data WHERE id >= 1 << 53 LIMIT 1"


def drop_deleted_terms(db: Database) -> None:
    """In steps that a writer can come between.

    A pass is not always enough: it may only finish a merge that had already copied the words.
    """
    for _ in range(_PASSES_MAX):
        _merge_all(db)
        with db.read() as connection:
            if not connection.execute(_HAS_DELETED_ROWS).get:
                return
    with db.write() as connection:  # others keep changing texts, so they must wait
        for _ in range(2):
            connection.execute("INSERT INTO terms (terms) VALUES ('optimize')")


def _merge_all(db: Database) -> None:
    # A negative number of pages starts a merge of all segments, and a positive one carries it on.
    pages = -_PAGES_AT_ONCE
    while True:
        with db.write() as connection:
            if not _merge(connection, pages):
                return
        pages = _PAGES_AT_ONCE
        yield_write_lock()


def _merge(connection: apsw.Connection, pages: int) -> bool:
    """Returns whether there was anything to do."""
    before = connection.total_changes()
    connection.execute("INSERT INTO terms (terms, rank) VALUES ('merge', ?)", (pages,))
    return connection.total_changes() - before > 1
