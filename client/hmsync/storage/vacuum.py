"""The secure vacuum: removing erased bytes from the database's files, after their rows are gone.

It takes many short transactions, so a mark in the database says that one is due. The mark outlives
a crash, and a database that is too busy for now.
"""

import logging
import secrets
from collections.abc import Sequence

import apsw

from hmsync.model.errors import StorageBusy
from hmsync.storage import local_values, migrations
from hmsync.storage.database import Database
from hmsync.storage.view import Index

# Its value is new at each erasure, so a vacuum can tell whether more has been erased meanwhile.
_DUE = "scrub due"
_log = logging.getLogger(__name__)


def mark_due(connection: apsw.Connection) -> int:
    local_values.put(connection, _DUE, mark := 1 + secrets.randbits(62))
    return mark


def due(connection: apsw.Connection) -> int | None:
    return local_values.get(connection, _DUE, int)


def run(db: Database, indexes: Sequence[Index]) -> None:
    """Not inside a transaction. The erasing has succeeded by now, so being busy is no error."""
    try:
        with db.write() as connection:
            erasure = due(connection)
            mark = erasure or mark_due(connection)
        # Without a mark, what was erased was in no index, like short-term memory.
        for index in indexes if erasure else ():
            index.shrink(db)
        migrations.delete_copies(db)
        db.secure_vacuum()
        with db.write() as connection:
            if due(connection) == mark:
                local_values.delete(connection, _DUE)
    except StorageBusy:
        _log.warning(
            "%s is in use, so erased bytes stay in its files until the next sync or close.", db.path
        )
