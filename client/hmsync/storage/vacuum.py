"""The secure vacuum: removing erased bytes from the database's files, after their rows are gone.

It takes many short transactions, so a mark in the database says that one is due. The mark outlives
a crash, and a database that is too busy for now.
"""

import logging
from collections.abc import Sequence

import apsw

from hmsync.model.errors import StorageBusy
from hmsync.storage import local_values
from hmsync.storage.database import Database
from hmsync.storage.view import Index

_DUE = "scrub due"  # counts the erasures since the last vacuum

_log = logging.getLogger(__name__)


def mark_due(connection: apsw.Connection) -> None:
    local_values.put(connection, _DUE, due(connection) + 1)


def due(connection: apsw.Connection) -> int:
    return local_values.get(connection, _DUE, int) or 0


def run(db: Database, indexes: Sequence[Index]) -> None:
    """Not inside a transaction. The erasing has succeeded by now, so being busy is no error."""
    with db.read() as connection:
        erasures = due(connection)
    try:
        if erasures:
            for index in indexes:
                index.shrink(db)
        else:  # What was erased was in no index, like short-term memory.
            with db.write() as connection:
                mark_due(connection)
            erasures = 1
        db.secure_vacuum()
        with db.write() as connection:
            if due(connection) == erasures:  # else something more has been erased meanwhile
                local_values.delete(connection, _DUE)
    except StorageBusy:
        _log.warning(
            "%s is in use, so erased bytes stay in its files until the next sync or close.", db.path
        )
