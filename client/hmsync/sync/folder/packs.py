"""The format of a pack.

Its key derives from the space's id. That hides from the folder's provider what a relay would see:
the roster and the headers. Memories are under the space's keys as well, as they are everywhere.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated, Literal

from msgspec import Meta

from hmsync.sync.formats import keys, sealing
from hmsync.sync.formats.keys import Keys
from hmsync_protocol import wire
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Hash, Invalid, Item, Message, NewerFormat, PublicKey, Seconds

PACK_BYTES_MAX = 16 * 1024 * 1024

_VERSION = 1
_LABEL, _RECOVERY_LABEL = "pack", "pack recovery"
_NONCE_BYTES = 12
_WRAPS_MAX = 8

ItemKind = Literal["record", "entry", "invite"]


class Packed(Message, frozen=True, array_like=True):
    """For an invite, `id` is its key, and the item's body is its box."""

    kind: ItemKind
    id: Hash
    item: Item

    @property
    def absent(self) -> list[int]:
        return [index for index, chunk in enumerate(self.item.chunks) if not chunk]


class Pack(Message, frozen=True):
    writer: PublicKey
    written: Seconds
    items: tuple[Packed, ...]


class _File(Message, frozen=True, array_like=True):
    version: int
    # The space's id, wrapped to the recovery key, so that the words open any one pack.
    wraps: Annotated[tuple[bytes, ...], Meta(max_length=_WRAPS_MAX)] = ()
    box: bytes = b""


def name_of(data: bytes) -> str:
    return wire.digest("pack", data)[:16].hex()


def seal(pack: Pack, space: bytes, roster: Roster, random_bytes: Callable[[int], bytes]) -> bytes:
    recovery_keys = [m.identity for m in roster.current.values() if m.kind == "recovery"]
    wraps = []
    for identity in recovery_keys[-_WRAPS_MAX:]:
        with suppress(Invalid):  # an unusable key must not stop the device from writing
            wraps.append(keys.wrap(identity, _RECOVERY_LABEL, b"", space))
    box = sealing.seal_box(space, _LABEL, random_bytes(_NONCE_BYTES), pack)
    return wire.encode(_File(_VERSION, tuple(wraps), box))


def unseal(data: bytes, space: bytes) -> Pack:
    return wire.decode(sealing.open_box(space, _LABEL, _decode(data).box), Pack)


def space_of(data: bytes, words: Keys) -> bytes | None:
    """The id of the pack's space, if these were its recovery words when it was written."""
    for wrap in _decode(data).wraps:
        with suppress(Invalid):
            return words.unwrap(_RECOVERY_LABEL, b"", wrap)
    return None


def _decode(data: bytes) -> _File:
    file = wire.decode(data, _File)
    if file.version != _VERSION:
        raise NewerFormat("the pack has an unknown version")
    return file
