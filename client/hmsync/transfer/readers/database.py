"""Another product's SQLite file. Opening one can change it, so a copy is opened."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import apsw

from hmsync.transfer import limits
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.records import Item, Reading
from hmsync.transfer.sources import Source

MAGIC = b"SQLite format 3\0"

Row = dict[str, Any]


@contextmanager
def open_copy(source: Source) -> Iterator[apsw.Connection]:
    with tempfile.TemporaryDirectory(prefix="hmsync-") as folder:
        for name, opener in (("copy", source.open), ("copy-wal", source.write_ahead_log)):
            if opener:
                with opener() as original, Path(folder, name).open("wb") as copy:
                    shutil.copyfileobj(original, copy)
        try:
            with closing(apsw.Connection(str(Path(folder, "copy")))) as connection:
                connection.limit(apsw.SQLITE_LIMIT_LENGTH, limits.ITEM_BYTES_MAX)
                # The file's views and triggers are a stranger's code.
                connection.config(apsw.SQLITE_DBCONFIG_ENABLE_VIEW, 0)
                connection.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
                yield connection
        except (apsw.Error, UnicodeDecodeError) as error:
            raise Unreadable(
                f"The database cannot be read ({error}). Close its program and copy it again."
            ) from None


def reader(
    read: Callable[[apsw.Connection, Reading], Iterator[Item]],
) -> Callable[[Source, Reading], Iterator[Item]]:
    def read_source(source: Source, reading: Reading) -> Iterator[Item]:
        with open_copy(source) as connection:
            yield from read(connection, reading)

    return read_source


def tables(connection: apsw.Connection) -> set[str]:
    return {row["name"] for row in rows(connection, "FROM sqlite_schema WHERE type = 'table'")}


def rows(connection: apsw.Connection, clauses: str, *values: Any) -> Iterator[Row]:
    """Whole rows, without their nulls, since older files have fewer columns."""
    cursor = connection.execute(f"SELECT * {clauses}", values)
    names: list[str] = []
    for row in cursor:
        names = names or [name for name, _ in cursor.get_description()]
        yield {name: value for name, value in zip(names, row, strict=True) if value is not None}
