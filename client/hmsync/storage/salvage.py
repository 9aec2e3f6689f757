"""Saving from a damaged database what exists nowhere else: the changes that were never sent."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import apsw

from hmsync.model.edits import Edit, decode_edit
from hmsync.storage.core import Core
from hmsync.storage.database import connect
from hmsync.storage.home import DATABASE_FILE, explaining_file_errors
from hmsync.storage.spaces import PERSONAL_ID

# More rows than lie under one inner page. After so many failures, the table is taken to have ended.
_ROWS_SKIPPED_MAX = 20_000
_DAMAGE = (apsw.CorruptError, apsw.NotADBError)


class Unsent(NamedTuple):
    # Each memory's edits, with their bytes, under its space's salt and its id.
    edits: dict[tuple[str, str], list[tuple[Edit, bytes]]]
    whole: bool  # whether no damaged page was in the way


def read_unsent(folder: Path, key: bytes, *, has_relay: bool) -> Unsent:
    """Without a relay, that is every edit."""
    # A copy is read, since merely closing a database can write to it.
    with explaining_file_errors(folder), tempfile.TemporaryDirectory(dir=folder) as scratch:
        for file in (folder / DATABASE_FILE, folder / f"{DATABASE_FILE}-wal"):
            if file.exists():
                shutil.copy(file, scratch)
        with suppress(*_DAMAGE), closing(connect(Path(scratch, DATABASE_FILE), key)) as connection:
            return _read(connection, has_relay)
    return Unsent({}, whole=False)


def take_back(core: Core, unsent: Unsent) -> int:
    """Writes the edits again, where this device still may. Returns of how many memories."""
    spaces = {space.salt: space for space in core.spaces.all() if not space.read_only}
    taken = 0
    with core.ledger.batch() as connection:
        for (salt, memory), edits in unsent.edits.items():
            if salt in spaces and not core.ledger.is_purged(spaces[salt].id, memory):
                core.ledger.adopt(connection, spaces[salt], edits)
                taken += 1
    return taken


def _read(connection: apsw.Connection, has_relay: bool) -> Unsent:
    salts = {PERSONAL_ID: "personal"}
    with suppress(*_DAMAGE):
        salts = dict(connection.execute("SELECT id, salt FROM spaces"))
    edits: dict[tuple[str, str], list[tuple[Edit, bytes]]] = {}
    whole = True
    for row in _rows(connection, has_relay):
        if row and row[0] in salts:
            edit = decode_edit(row[1])
            edits.setdefault((salts[row[0]], edit.memory), []).append((edit, row[1]))
        else:
            whole = False
    return Unsent(edits, whole)


def _rows(connection: apsw.Connection, only_waiting: bool) -> Iterator[tuple[int, bytes] | None]:
    """The space and bytes of each edit, and None for each row that cannot be read."""
    query = (
        "SELECT sequence, space, iif(waiting >= ?, body, NULL) FROM edits"
        " WHERE sequence > ? ORDER BY sequence"
    )
    after = skipped = 0
    while skipped < _ROWS_SKIPPED_MAX:
        try:
            for sequence, space, body in connection.execute(query, (only_waiting, after)):
                after, skipped = sequence, 0
                if body:
                    yield space, body
            return
        except _DAMAGE:
            after, skipped = after + 1, skipped + 1
            yield None
