"""Saving from a damaged database what exists nowhere else: the changes that were never sent."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import apsw
from msgspec import Struct

from hmsync.model.edits import Edit, decode_edit
from hmsync.storage.core import Core
from hmsync.storage.database import connect
from hmsync.storage.home import DATABASE_FILE, explaining_file_errors
from hmsync.storage.lost_schema import PAGE_BYTES, replace_schema
from hmsync.storage.spaces import PERSONAL_ID

# More rows than lie under one inner page. After so many failures, the table is taken to have ended.
_ROWS_SKIPPED_MAX = 20_000
# A table whose definition was on a lost page gives `SQLError`.
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, apsw.IOError)

_Key = tuple[str, str]  # a space's salt, and a memory's id


class Sealed(NamedTuple):
    """What sync had sealed and not sent. Each memory is given by its space's row and its id."""

    edited: set[tuple[int, str]]
    purged: set[tuple[int, str]]
    has_roster_changes: bool


class Unsent(Struct):
    edits: dict[_Key, list[tuple[Edit, bytes]]] = {}
    purges: set[_Key] = set()
    has_roster_changes: bool = False  # these cannot be saved
    whole: bool = False  # whether no damaged page was in the way


class _Row(NamedTuple):
    space: int
    memory: str
    author: str
    waiting: bool
    body: bytes


ReadSealed = Callable[[apsw.Connection], Sealed]


def read_unsent(folder: Path, key: bytes, read_sealed: ReadSealed | None) -> Unsent:
    """`read_sealed` is None for a home without a relay, where every edit is unsent."""
    # A copy is read, since merely closing a database can write to it.
    with explaining_file_errors(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
        for file in (folder / DATABASE_FILE, folder / f"{DATABASE_FILE}-wal"):
            if file.exists():
                shutil.copyfile(file, Path(scratch, file.name))
        copy = Path(scratch, DATABASE_FILE)
        with copy.open("ab") as padded:  # SQLite discards the log of a file that has no page
            padded.truncate(max(padded.tell(), PAGE_BYTES))
        if (unsent := _read_file(copy, key, read_sealed)) is None:
            replace_schema(copy, key)
            unsent = _read_file(copy, key, read_sealed)
    return unsent or Unsent()


def take_back(core: Core, unsent: Unsent) -> tuple[int, int]:
    """Make the changes again. Returns how many memories had some, and how many now cannot."""
    spaces = {space.salt: space for space in core.spaces.all() if not space.read_only}
    saved = 0
    with core.ledger.batch() as connection:
        for (salt, memory), edits in unsent.edits.items():
            if salt in spaces and not core.ledger.is_purged(spaces[salt].id, memory):
                # If review has been switched on since, they are held, as they would have been.
                saved += bool(core.ledger.adopt(connection, spaces[salt], edits, check=False))
        for salt, space in spaces.items():
            purged = (memory for where, memory in sorted(unsent.purges) if where == salt)
            if again := [id for id in purged if not core.ledger.is_purged(space.id, id)]:
                core.ledger.purge(space, again)
                saved += len(again)
    core.eraser.vacuum_if_due()
    return saved, sum(salt not in spaces for salt, _ in {*unsent.edits, *unsent.purges})


def _read_file(copy: Path, key: bytes, read_sealed: ReadSealed | None) -> Unsent | None:
    """None if the schema is lost."""
    with suppress(*_DAMAGE), closing(connect(copy, key, damaged=True)) as connection:
        connection.execute("SELECT * FROM edits LIMIT 0")
        return _read(connection, read_sealed)
    return None


def _read(connection: apsw.Connection, read_sealed: ReadSealed | None) -> Unsent:
    salts, persons, sealed = {PERSONAL_ID: "personal"}, {}, None
    with suppress(*_DAMAGE):
        for space, salt, me in connection.execute("SELECT id, salt, me FROM spaces"):
            salts[space], persons[space] = salt, me
    with suppress(*_DAMAGE):
        sealed = read_sealed(connection) if read_sealed else None
    unsent = Unsent(whole=sealed is not None or read_sealed is None)
    for row in _rows(connection):
        if row is None or row.space not in salts:
            unsent.whole = False
        elif not read_sealed or _may_be_unsent(row, persons.get(row.space), sealed):
            edits = unsent.edits.setdefault((salts[row.space], row.memory), [])
            edits.append((decode_edit(row.body), row.body))
    purged = set(sealed.purged if sealed else ())
    try:
        purged.update(connection.execute("SELECT space, memory FROM tombstones WHERE waiting"))
    except _DAMAGE:
        unsent.whole = False
    unsent.purges = {(salts[space], memory) for space, memory in purged if space in salts}
    unsent.has_roster_changes = bool(sealed and sealed.has_roster_changes)
    return unsent


def _may_be_unsent(row: _Row, me: str | None, sealed: Sealed | None) -> bool:
    """If sync's tables are lost, any edit of ours may be. Those that relays have are skipped."""
    is_listed = sealed is None or (row.space, row.memory) in sealed.edited
    return row.waiting or (row.author == me and is_listed)


def _rows(connection: apsw.Connection) -> Iterator[_Row | None]:
    """Each edit, and None for each row that cannot be read."""
    query = (
        "SELECT sequence, space, memory, author, waiting, body FROM edits"
        " WHERE sequence > ? ORDER BY sequence"
    )
    after = skipped = 0
    while skipped < _ROWS_SKIPPED_MAX:
        try:
            for sequence, *columns in connection.execute(query, (after,)):
                after, skipped = sequence, 0
                yield _Row(*columns)
            return
        except _DAMAGE:
            after, skipped = after + 1, skipped + 1
            yield None
