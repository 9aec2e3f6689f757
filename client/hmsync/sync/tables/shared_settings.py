"""`sync_notes`: values that a space's devices share, such as its relays and names. The latest wins.

The protocol calls one a *note*. In `personal` they also hold what one person's devices share.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from hmsync.storage import local_values
from hmsync.sync.formats.payloads import Note
from hmsync.sync.replica import Replica
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol import wire
from hmsync_protocol.records import Identity
from hmsync_protocol.wire import Invalid

Topic = Literal[
    "relay",  # address -> "1"
    "space",  # "name" -> the space's name
    "person",  # person's id -> name
    "device",  # device's id -> name
    "token",  # relay's address -> its sign-up token
    "folder",  # device's id -> whether it uses a folder
    "membership",  # space's id -> propagation.Pointer
    "alias",  # space's id and device's id -> the identity that the device has there
]
Change = tuple[Topic, str, bytes]

_VERSION_MAX = 2**53


class _Row(NamedTuple):
    name: str
    role: str
    person: str
    author: bytes
    depth: int
    version: int
    value: bytes


def add(replica: Replica, entry: Stored, note: Note) -> None:
    depth = replica.roster.depth(entry.header.roster)
    replica.sql.execute(
        "INSERT INTO sync_notes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
        " SET version = excluded.version, value = excluded.value"
        " WHERE (excluded.version, excluded.value) > (version, value)",
        (replica.space, note.topic, note.name, entry.sequence, depth, note.version, note.value),
    )
    replica.request_maintenance()


def read(replica: Replica, topic: Topic, *, by: bytes | None = None) -> dict[str, bytes]:
    """Each name's winning value, empty ones included; or the last that one device gave it."""
    return {name: winner.value for name, winner in _winners(replica, topic, by).items()}


def _winners(replica: Replica, topic: Topic, by: bytes | None = None) -> dict[str, _Row]:
    return {row.name: row for row in _rows(replica, topic) if by in (None, row.author)}


def _rows(replica: Replica, topic: Topic) -> list[_Row]:
    """Oldest first. The roster's depth leads, so that no version outlasts its author's removal."""
    rows = replica.sql.execute(
        "SELECT name, role, person, author, depth, version, value FROM sync_notes AS n"
        " CROSS JOIN sync_entries AS e ON e.sequence = n.entry"
        " WHERE n.space = ? AND topic = ? AND role IS NOT NULL ORDER BY depth, version, e.id",
        (replica.space, topic),
    )
    return [
        row
        for row in map(_Row._make, rows)
        if row.role == "admin"
        or (topic, row.name) in (("person", row.person), ("device", row.author.hex()))
    ]


def texts(replica: Replica, topic: Topic) -> dict[str, str]:
    """Values that are not empty, as one line each whatever their author put in them."""
    return {
        name: "".join(c for c in value.decode(errors="replace") if c.isprintable())[:512]
        for name, value in read(replica, topic).items()
        if value
    }


def notes_for(replica: Replica, changes: Iterable[Change]) -> list[Note]:
    """The payloads that would give these values, leaving out those that they have already."""
    depth, notes = replica.roster.depth(replica.roster.heads), []
    for topic, name, value in changes:
        winner = _winners(replica, topic).get(name)
        if not winner or winner.value != value:
            version = winner.version + 1 if winner and winner.depth == depth else 1
            notes.append(Note(topic, name, min(version, _VERSION_MAX), value))
    return notes


def token_for(replica: Replica, url: str) -> str:
    """The sign-up token that this person gave for a relay, on any of their devices."""
    personal = replica.load_personal()
    shared = texts(personal, "token").get(url) if personal else None
    return shared or local_values.get(replica.sql, token_key(url), str) or ""


def token_key(url: str) -> str:
    """Where a device that syncs no `personal` keeps a token."""
    return f"sync.token {url}"


def alias_name(space: bytes, device: bytes) -> str:
    return f"{space.hex()}/{device.hex()}"


def aliases(personal: Replica, space: bytes) -> dict[bytes, list[Identity]]:
    """The other identities that each of the person's devices has had in a space, latest last.

    Only a device's own word counts, or another could have a key of its choosing enrolled.
    """
    found: dict[bytes, list[Identity]] = {}
    for row in _rows(personal, "alias"):
        with suppress(Invalid):
            if row.name == alias_name(space, row.author):
                identity = wire.decode(row.value, Identity)
                found.setdefault(row.author, []).append(identity)
    return found
