"""Roster records: signed statements of who belongs to a space. Relays can read them."""

from typing import Annotated, Literal, get_args

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta, Struct

from hmsync_protocol import limits, wire
from hmsync_protocol.wire import (
    Features,
    Hash,
    Invalid,
    Item,
    Message,
    PersonId,
    PublicKey,
    Seconds,
)

Role = Literal["reader", "writer", "admin"]
ROLES: tuple[Role, ...] = get_args(Role)
REMOVED_MAX = 256

Accepts = Annotated[tuple[Hash, ...], Meta(max_length=limits.ACCEPTS_MAX)]


class Identity(Message, frozen=True):
    """The public half of a device or a recovery key. It goes by its signing key."""

    signing: PublicKey
    suite: Annotated[str, Meta(max_length=64)]
    wrapping: Annotated[bytes, Meta(max_length=4096)]


class Wrap(Message, frozen=True):
    """Space keys, encrypted to one member."""

    to: PublicKey
    keys: Annotated[tuple[Hash, ...], Meta(max_length=limits.KEYS_PER_WRAP_MAX)]
    box: Annotated[bytes, Meta(max_length=8192)]


Wraps = Annotated[tuple[Wrap, ...], Meta(max_length=limits.WRAPS_MAX)]


class Found(Message, frozen=True, tag="found"):
    """The first record. Its id is the space's id."""

    person: PersonId
    device: Identity
    recovery: Identity
    personal: bool


class Enrol(Message, frozen=True, tag="enrol"):
    """A person adds a device of their own."""

    device: Identity


class Invite(Message, frozen=True, tag="invite"):
    """Lets `key` sign one `Join`, for the author's own person or a new one."""

    key: PublicKey
    person: PersonId
    role: Role
    expires: Seconds


class Join(Message, frozen=True, tag="join"):
    """Signed by an invite's key. Only a new person brings a recovery key."""

    device: Identity
    recovery: Identity | None = None


class Remove(Message, frozen=True, tag="remove"):
    """Removes keys and whole people. Repeating another's removal countersigns it."""

    keys: Annotated[tuple[PublicKey, ...], Meta(max_length=REMOVED_MAX)] = ()
    people: Annotated[tuple[PersonId, ...], Meta(max_length=REMOVED_MAX)] = ()
    accepts: Accepts = ()


class SetRole(Message, frozen=True, tag="role"):
    person: PersonId
    role: Role
    accepts: Accepts = ()


class HandOver(Message, frozen=True, tag="handover"):
    """The most senior admin puts another admin first."""

    person: PersonId


class SetRecovery(Message, frozen=True, tag="recovery"):
    """Replaces the recovery key of the author's person."""

    recovery: Identity


class NewKey(Message, frozen=True, tag="key"):
    key: Hash
    wraps: Wraps


class ShareKeys(Message, frozen=True, tag="wraps"):
    wraps: Wraps


Action = (
    Found | Enrol | Invite | Join | Remove | SetRole | HandOver | SetRecovery | NewKey | ShareKeys
)
# Any other type is kept and has no effect. "checkpoint" is reserved for compacting history.
_ACTIONS: dict[str, type[Action]] = {a.__struct_config__.tag: a for a in get_args(Action)}


class _Body(Message, frozen=True):
    version: int
    space: Annotated[bytes, Meta(max_length=32)]
    author: PublicKey
    parents: Annotated[tuple[Hash, ...], Meta(max_length=limits.PARENTS_MAX)]
    action: msgspec.Raw
    needs: Features = ()


class _TimedBody(_Body, frozen=True):
    """No rule reads the time, so a record with a malformed one is admitted, as 0.1.0 admits it."""

    at: Seconds = 0


class _Typed(Message, frozen=True):
    type: str


class Record(Struct, frozen=True):
    """A decoded record. `action` is None when its type is unknown to this version."""

    id: bytes
    author: bytes
    parents: tuple[bytes, ...]
    action: Action | None
    needs: tuple[str, ...]
    item: Item


def record_id(body: bytes) -> bytes:
    return wire.digest("record", body)


def sign_record(
    key: Ed25519PrivateKey, space: bytes, parents: tuple[bytes, ...], action: Action, at: int = 0
) -> Record:
    """`space` and `parents` are empty for `Found`."""
    raw = msgspec.Raw(wire.encode(action))
    body = wire.encode(
        _TimedBody(limits.VERSION, space, wire.public_key(key), parents, raw, (), at)
    )
    return read_record(Item(body, wire.sign(key, "record", body)), space or record_id(body))


def read_record(item: Item, space: bytes) -> Record:
    """Decodes a record without checking its signature: for one's own storage."""
    body = wire.decode_body(item, _Body)
    shape = _ACTIONS.get(wire.decode(body.action, _Typed).type)
    action = wire.decode(body.action, shape) if shape else None
    own_id = record_id(item.body)
    if isinstance(action, Found):
        fits = own_id == space and not body.parents and action.device.signing == body.author
    else:
        fits = body.space == space and bool(body.parents)
    if not fits or item.chunks:
        raise Invalid("the record does not belong to this space")
    return Record(own_id, body.author, body.parents, action, body.needs, item)


def time_of(record: Record) -> int | None:
    """When its author says that they signed it, if they do."""
    try:
        return wire.decode(record.item.body, _TimedBody).at or None
    except Invalid:
        return None


def check_record(item: Item, space: bytes) -> Record:
    """Raises `Invalid` unless the record is well formed, of this space, and signed."""
    record = read_record(item, space)
    wire.verify(record.author, "record", item.body, item.signature)
    return record


def keys_named(action: Action | None) -> list[bytes]:
    """The signing keys that an action introduces, whether or not it takes effect."""
    match action:
        case Found() | Join():
            return [who.signing for who in (action.device, action.recovery) if who]
        case Enrol():
            return [action.device.signing]
        case SetRecovery():
            return [action.recovery.signing]
        case Invite():
            return [action.key]
    return []
