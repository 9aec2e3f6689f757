"""What chunks hold once they are decrypted. These are frozen formats."""

from typing import Annotated, get_args

from msgspec import Meta

from hmsync_protocol import limits, wire
from hmsync_protocol.entries import ChunkIndex
from hmsync_protocol.wire import Count, Hash, Message, NewerFormat, Seconds

SOURCES_MAX = 12_000
VECTOR_BYTES_MAX = 1024 * 1024
IDS_PER_PAYLOAD_MAX = 4096
ANNOUNCEMENT_CHARS_MAX = 10_000

MemoryId = Annotated[bytes, Meta(min_length=16, max_length=16)]
Name = Annotated[str, Meta(max_length=1024)]


class Vector(Message, frozen=True):
    model: Name
    text_hash: Annotated[bytes, Meta(max_length=64)]
    values: Annotated[bytes, Meta(max_length=VECTOR_BYTES_MAX)]


class Changes(Message, frozen=True, tag="changes"):
    change_sets: tuple[bytes, ...] = ()
    vector: Vector | None = None


class Purge(Message, frozen=True, tag="purge"):
    memories: Annotated[tuple[MemoryId, ...], Meta(max_length=IDS_PER_PAYLOAD_MAX)]


class Copy(Message, frozen=True, tag="copy"):
    """A wrongly erased chunk. Its own header still vouches for it, so its author stays the same."""

    entry: Hash
    index: ChunkIndex
    chunk: bytes


class Want(Message, frozen=True, tag="want"):
    """Asks whoever holds these items to upload them again: a relay's copy is damaged."""

    ids: Annotated[tuple[Hash, ...], Meta(max_length=IDS_PER_PAYLOAD_MAX)]


class Note(Message, frozen=True, tag="note"):
    """One value that a space's devices share. The latest wins; empty means none."""

    topic: Name
    name: Name
    version: Count
    value: Annotated[bytes, Meta(max_length=65_536)] = b""


class Announce(Message, frozen=True, tag="announce"):
    message: Annotated[str, Meta(max_length=ANNOUNCEMENT_CHARS_MAX)]
    at: Seconds
    expires: Seconds


Payload = Changes | Purge | Copy | Want | Note | Announce
_PAYLOADS: dict[str, type[Payload]] = {p.__struct_config__.tag: p for p in get_args(Payload)}


class Piece(Message, frozen=True):
    """The place of a chunk's data in a payload that is too long for one."""

    whole: Hash
    index: Annotated[int, Meta(ge=0, lt=limits.PIECES_MAX)]
    count: Annotated[int, Meta(ge=2, le=limits.PIECES_MAX)]


class Content(Message, frozen=True):
    """A chunk's plaintext. It is erased with its memory, or with any of that memory's sources."""

    data: Annotated[bytes, Meta(max_length=limits.PIECE_BYTES)]
    memory: MemoryId | None = None
    sources: Annotated[tuple[MemoryId, ...], Meta(max_length=SOURCES_MAX)] = ()
    piece: Piece | None = None


class _Typed(Message, frozen=True):
    type: str


def contents_of(
    payload: Payload, memory: bytes | None = None, sources: tuple[bytes, ...] = ()
) -> list[Content]:
    data = wire.encode(payload)
    if len(data) <= limits.PIECE_BYTES:
        return [Content(data, memory, sources)]
    starts = range(0, len(data), limits.PIECE_BYTES)
    whole = payload_hash(data)
    return [
        Content(data[at : at + limits.PIECE_BYTES], memory, sources, Piece(whole, n, len(starts)))
        for n, at in enumerate(starts)
    ]


def payload_hash(data: bytes) -> bytes:
    return wire.digest("payload", data)


def decode_payload(data: bytes) -> Payload:
    shape = _PAYLOADS.get(wire.decode(data, _Typed).type)
    if shape is None:
        raise NewerFormat("the chunk holds an unknown type of payload")
    return wire.decode(data, shape)
