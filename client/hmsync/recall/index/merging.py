"""Removing deleted rows' words from FTS5's pages.

FTS5 only marks a deleted row, and discards its words when it next merges the segment that holds
them. See https://sqlite.org/fts5.html#the_merge_command and #the_deletemerge_configuration_option.
"""

import apsw

from hmsync.storage.database import Database, yield_write_lock

_PAGES_AT_ONCE = 40


def drop_deleted_terms(db: Database) -> None:
    """Merge every segment, in steps that a writer can come between.

    The first pass may only finish an earlier merge, which had already copied the words. The second
    then begins after the deletion. It does nothing if the first left one clean segment.
    """
    _merge_all(db)
    _merge_all(db)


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
