"""The entries that this device keeps, with their chunks still encrypted."""

from typing import NamedTuple

from hmsync.sync.replica import Replica
from hmsync.sync.tables.relay_state import Kind
from hmsync_protocol import wire
from hmsync_protocol.entries import Entry, Header
from hmsync_protocol.records import Role
from hmsync_protocol.wire import Item

_SELECT = "SELECT sequence, id, person, role, signature, body FROM sync_entries"


class Stored(NamedTuple):
    sequence: int
    id: bytes
    person: str
    role: Role | None  # None while it is held
    signature: bytes
    body: bytes
    header: Header

    @property
    def kind(self) -> Kind:
        return Kind.ERASURE if self.header.erases else Kind.ENTRY


def find(replica: Replica, id: bytes) -> Stored | None:
    found = _select(replica, "id = ? AND +space = ?", id, replica.space)
    return found[0] if found else None


def get(replica: Replica, sequence: int) -> Stored:
    return _select(replica, "sequence = ?", sequence)[0]


def add(replica: Replica, entry: Entry, role: Role | None) -> Stored:
    header, item = entry.header, entry.item
    person = replica.person_of(header.author).hex()
    replica.sql.execute(
        "INSERT INTO sync_entries (space, id, author, person, role, erases, signature, body)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (
            *(replica.space, entry.id, header.author, person, role),
            *(bool(header.erases), item.signature, item.body),
        ),
    )
    sequence = replica.sql.last_insert_rowid()
    stored = Stored(sequence, entry.id, person, role, item.signature, item.body, header)
    if header.erases:
        _note_erasures(replica, stored)
    if absent := {index for index, chunk in enumerate(item.chunks) if not chunk}:
        replica.sql.executemany(
            "INSERT INTO sync_chunks (entry, position, state, body) VALUES (?, ?, 'absent', x'')",
            [(sequence, index) for index in sorted(absent - named(replica, stored))],
        )
    return stored


def _note_erasures(replica: Replica, entry: Stored) -> None:
    """Whether or not the entry counts: a relay that knew less may have obeyed it."""
    places = [(replica.space, e.entry, index) for e in entry.header.erases for index in e.chunks]
    replica.sql.executemany(
        "INSERT OR IGNORE INTO sync_named VALUES (?, ?, ?, ?)",
        [(*place, entry.sequence) for place in places],
    )
    replica.sql.executemany(
        "DELETE FROM sync_chunks WHERE entry = (SELECT sequence FROM sync_entries"
        " WHERE +space = ? AND id = ?) AND position = ? AND state = 'absent'",
        places,
    )
    replica.request_maintenance()


def chunks(replica: Replica, entry: Stored) -> dict[int, bytes]:
    """By index. One that this device erased is empty; one that it could still take is missing."""
    query = (
        "SELECT position, body FROM sync_chunks WHERE entry = ? AND state NOT IN ('lost', 'absent')"
    )
    return dict(replica.sql.execute(query, (entry.sequence,)))


def named(replica: Replica, entry: Stored) -> set[int]:
    """Indexes of the entry's chunks that relays have been told to erase."""
    query = "SELECT position FROM sync_named WHERE space = ? AND id = ?"
    return {index for (index,) in replica.sql.execute(query, (replica.space, entry.id))}


def lacks_chunks(replica: Replica, id: bytes) -> bool:
    """Whether this device has the entry, but not all of it that has not been erased."""
    entry = find(replica, id)
    if entry is None:
        return False
    had = chunks(replica, entry).keys() | named(replica, entry)
    return any(index not in had for index in range(len(entry.header.chunks)))


def to_send(replica: Replica, entry: Stored) -> Item:
    held, erased = chunks(replica, entry), named(replica, entry)
    indexes = range(len(entry.header.chunks))
    parts = tuple(b"" if index in erased else held.get(index, b"") for index in indexes)
    return Item(entry.body, entry.signature, parts)


def _select(replica: Replica, condition: str, *values: bytes | int) -> list[Stored]:
    return [
        Stored(sequence, id, person, role, signature, body, wire.decode(body, Header))
        for sequence, id, person, role, signature, body in replica.sql.execute(
            f"{_SELECT} WHERE {condition}", values
        )
    ]
