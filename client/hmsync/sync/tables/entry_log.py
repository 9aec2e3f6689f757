"""`sync_entries`: the signed headers that this device keeps, and whether each one counts."""

from typing import NamedTuple

from apsw import Connection

from hmsync.sync.replica import Replica
from hmsync.sync.tables.relay_state import Kind
from hmsync_protocol import wire
from hmsync_protocol.entries import Entry, Header
from hmsync_protocol.records import Role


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


def _select(replica: Replica, where: str, *values: bytes | int) -> list[Stored]:
    query = f"SELECT sequence, id, person, role, signature, body FROM sync_entries WHERE {where}"
    rows = replica.sql.execute(query, values)
    return [Stored._make((*row, wire.decode(row[-1], Header))) for row in rows]


def find(replica: Replica, id: bytes) -> Stored | None:
    return next(iter(_select(replica, "id = ? AND +space = ?", id, replica.space)), None)


def get(replica: Replica, sequence: int) -> Stored:
    return _select(replica, "sequence = ?", sequence)[0]


def awaiting_review(replica: Replica) -> list[Stored]:
    where = "space = ? AND role IS NULL AND NOT reviewed ORDER BY sequence"
    return _select(replica, where, replica.space)


def counting(replica: Replica) -> list[Stored]:
    return _select(replica, "space = ? AND role IS NOT NULL ORDER BY sequence", replica.space)


def any_held(replica: Replica) -> bool:
    query = "SELECT 1 FROM sync_entries WHERE space = ? AND role IS NULL LIMIT 1"
    return bool(replica.sql.execute(query, (replica.space,)).get)


def sequences_by(replica: Replica, author: bytes) -> list[int]:
    query = "SELECT sequence FROM sync_entries WHERE space = ? AND author = ?"
    return [sequence for (sequence,) in replica.sql.execute(query, (replica.space, author))]


def newest(sql: Connection) -> int:
    """In any space."""
    return int(sql.execute("SELECT max(sequence) FROM sync_entries").get or 0)


def add(replica: Replica, entry: Entry, role: Role | None) -> Stored:
    header, item = entry.header, entry.item
    columns = entry.id, replica.person_of(header.author).hex(), role, item.signature, item.body
    replica.sql.execute(
        "INSERT INTO sync_entries (id, person, role, signature, body, space, author, erases)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (*columns, replica.space, header.author, bool(header.erases)),
    )
    return Stored(replica.sql.last_insert_rowid(), *columns, header)


def update(replica: Replica, sequence: int, **values: str | int | None) -> None:
    changes = ", ".join(f"{column} = ?" for column in values)
    statement = f"UPDATE sync_entries SET {changes} WHERE sequence = ?"
    replica.sql.execute(statement, (*values.values(), sequence))
