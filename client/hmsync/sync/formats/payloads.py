"""What chunks hold once they are decrypted. These are frozen formats."""

from typing import Annotated, get_args

from msgspec import Meta

from hmsync.model.checks import Fraction, Label, Tags, Title
from hmsync.model.edits import MemoryId as HexId
from hmsync.model.edits import Micros
from hmsync.model.team import Action, Verdict
from hmsync_protocol import limits, wire
from hmsync_protocol.entries import ChunkIndex
from hmsync_protocol.records import Accepts
from hmsync_protocol.wire import Count, Hash, Message, NewerFormat, PersonId, Seconds

SOURCES_MAX = 12_000
VECTOR_BYTES_MAX = 1024 * 1024
IDS_PER_PAYLOAD_MAX = 4096
ANNOUNCEMENT_CHARS_MAX = 10_000
QUOTE_CHARS_MAX = 1_000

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


class Values(Message, frozen=True):
    """What a proposal would set."""

    text: str | None = None
    title: Title | None = None
    kind: Label | None = None
    tags: Tags | None = None
    project: Label | None = None
    importance: Fraction | None = None
    pinned: bool | None = None
    valid_until: Micros | None = None
    parent: HexId | None = None
    meta: str | None = None  # a JSON object


class Propose(Message, frozen=True, tag="proposal"):
    """Its chunk names its `proposal_id` as the memory, so it is purged as a memory is."""

    by: PersonId
    at: Micros
    action: Action
    values: Values
    origin: HexId | None = None
    target: HexId | None = None
    source: Label | None = None
    quote: Annotated[str, Meta(max_length=QUOTE_CHARS_MAX)] = ""


class Decide(Message, frozen=True, tag="decision"):
    proposal: HexId
    verdict: Verdict
    at: Micros
    origin: HexId | None = None
    memory: HexId | None = None


class Restrict(Message, frozen=True, tag="restriction"):
    """Locks or unlocks a memory. Without one, it switches review on or off."""

    on: bool
    at: Micros
    memory: MemoryId | None = None
    accepts: Accepts = ()


Payload = Changes | Purge | Copy | Want | Note | Announce | Propose | Decide | Restrict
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


def proposal_id(data: bytes) -> str:
    """A proposal is named by its bytes, so what is accepted is what was read."""
    return wire.digest("proposal", data)[:16].hex()


def decode_payload(data: bytes) -> Payload:
    shape = _PAYLOADS.get(wire.decode(data, _Typed).type)
    if shape is None:
        raise NewerFormat("the chunk holds an unknown type of payload")
    return wire.decode(data, shape)
