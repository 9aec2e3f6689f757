"""Values that a space's devices share: its relays and names; and, in `personal`, a person's own."""

import getpass
import platform
from contextlib import suppress
from typing import Literal, NamedTuple

from hmsync.storage import local_values
from hmsync.sync.formats.payloads import Note
from hmsync.sync.log import outbox
from hmsync.sync.replica import Replica
from hmsync_protocol import wire
from hmsync_protocol.records import Identity
from hmsync_protocol.wire import Invalid

Topic = Literal[
    "relay",  # address -> "1"
    "space",  # "name" -> the space's name
    "person",  # person's id -> name
    "device",  # device's id -> name
    "token",  # relay's address -> its sign-up token
    "membership",  # space's id -> following.Pointer
    "alias",  # space's id and device's id -> the identity that the device has there
]

_VERSION_MAX = 2**53


class _Winner(NamedTuple):
    depth: int
    version: int
    value: bytes


def read(replica: Replica, topic: Topic) -> dict[str, bytes]:
    """Each name's winning value, empty ones included."""
    return {name: winner.value for name, winner in _winners(replica, topic).items()}


def _winners(replica: Replica, topic: Topic) -> dict[str, _Winner]:
    """The roster's depth comes first, so that no version outlasts its author's removal."""
    rows = replica.sql.execute(
        "SELECT name, role, person, author, depth, version, value FROM sync_notes AS n"
        " CROSS JOIN sync_entries AS e ON e.sequence = n.entry"
        " WHERE n.space = ? AND topic = ? AND role IS NOT NULL ORDER BY depth, version, e.id",
        (replica.space, topic),
    )
    return {
        name: _Winner(*note)
        for name, role, person, author, *note in rows
        if role == "admin" or (topic, name) in (("person", person), ("device", author.hex()))
    }


def texts(replica: Replica, topic: Topic) -> dict[str, str]:
    """Values that are not empty, as one line each whatever their author put in them."""
    return {
        name: "".join(c for c in value.decode(errors="replace") if c.isprintable())[:512]
        for name, value in read(replica, topic).items()
        if value
    }


def write(replica: Replica, *changes: tuple[Topic, str, bytes]) -> None:
    depth, parcels = replica.roster.depth(replica.roster.heads), []
    for topic, name, value in changes:
        winner = _winners(replica, topic).get(name)
        if not winner or winner.value != value:
            version = winner.version + 1 if winner and winner.depth == depth else 1
            parcels.append(outbox.Outgoing(Note(topic, name, min(version, _VERSION_MAX), value)))
    outbox.publish(replica, parcels)


def token_for(replica: Replica, url: str) -> str:
    """The sign-up token that this person gave for a relay, on any of their devices."""
    personal = replica.load_personal()
    shared = texts(personal, "token").get(url) if personal else None
    return shared or local_values.get(replica.sql, token_key(url), str) or ""


def token_key(url: str) -> str:
    """Where a device that syncs no `personal` keeps a token."""
    return f"sync.token {url}"


def own_name_key(space: int) -> str:
    """Where the name that was given on joining waits, until the space's own notes are read."""
    return f"sync.name {space}"


def introduce(replica: Replica, name: str | None = None) -> None:
    """Names this device and its person, unless they have names."""
    device, person = replica.keys.public.hex(), replica.person.hex()
    changes: list[tuple[Topic, str, bytes]] = []
    if device not in read(replica, "device"):
        changes.append(("device", device, platform.node().encode(errors="replace")))
    name = name or local_values.get(replica.sql, own_name_key(replica.space), str)
    local_values.delete(replica.sql, own_name_key(replica.space))
    if name or person not in read(replica, "person"):
        changes.append(("person", person, (name or _usual_name(replica)).encode(errors="replace")))
    write(replica, *changes)


def _usual_name(replica: Replica) -> str:
    personal = replica.load_personal()
    name = texts(personal, "person").get(personal.person.hex()) if personal else None
    try:
        return name or getpass.getuser()
    except (OSError, KeyError):  # a container may run as a user who has no name
        return ""


def alias_name(space: bytes, device: bytes) -> str:
    return f"{space.hex()}/{device.hex()}"


def aliases(personal: Replica, space: bytes) -> dict[bytes, Identity]:
    """The identities that the person's devices have in a space, where they are not their own."""
    found, values = {}, read(personal, "alias")
    for device in personal.roster.named_keys if values else ():
        with suppress(KeyError, Invalid):
            found[device] = wire.decode(values[alias_name(space, device)], Identity)
    return found
