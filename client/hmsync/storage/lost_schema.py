"""Making the edits readable in a copy of a database whose schema is on damaged or missing pages.

A migration moves the schema to the end of the file, so a file that is cut short often lacks it. But
the first tables start on the same page in every home, and each page is encrypted by itself. So the
first page of a new database, whose schema names only those tables, can stand in for the lost one.
"""

from contextlib import closing
from pathlib import Path

import apsw

from hmsync.storage.database import Database, connect
from hmsync.storage.migrations import migrate

PAGE_BYTES = 4_096

_TABLES = "SELECT * FROM sqlite_schema WHERE name IN ('spaces', 'edits', 'tombstones')"
_FILLER_BYTES = 256 * PAGE_BYTES


def replace_schema(copy: Path, key: bytes) -> None:
    """The copy is then fit only for reading those tables."""
    donor = copy.with_name("schema.db")
    with closing(connect(donor, key)) as connection, connection:
        # The first page also holds the size, and SQLite reads nothing past that.
        connection.execute("CREATE TABLE filler (bytes)")
        for _ in range(0, copy.stat().st_size, _FILLER_BYTES):
            connection.execute("INSERT INTO filler VALUES (zeroblob(?))", (_FILLER_BYTES,))
        connection.config(apsw.SQLITE_DBCONFIG_WRITABLE_SCHEMA, True)
        connection.execute("DELETE FROM sqlite_schema")
        connection.executemany("INSERT INTO sqlite_schema VALUES (?, ?, ?, ?, ?)", _tables())
    with donor.open("rb") as source, copy.open("r+b") as target:
        target.write(source.read(PAGE_BYTES))


def _tables() -> list[tuple[str, str, str, int, str]]:
    with closing(Database(None, b"")) as new:
        migrate(new)
        with new.read() as connection:
            return list(connection.execute(_TABLES))
