"""Entries: a signed header that a relay can check, over chunks that it cannot read."""

from typing import Annotated

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta, Struct

from hmsync_protocol import wire
from hmsync_protocol.limits import CHUNKS_MAX, ERASURES_MAX, PARENTS_MAX
from hmsync_protocol.wire import Features, Hash, Invalid, Item, Message, PublicKey

ChunkIndex = Annotated[int, Meta(ge=0, lt=CHUNKS_MAX)]


class Erasure(Message, frozen=True):
    """Chunks of one entry that relays must drop, and refuse from then on."""

    entry: Hash
    chunks: Annotated[tuple[ChunkIndex, ...], Meta(max_length=CHUNKS_MAX)]


class Header(Message, frozen=True):
    version: int
    space: Hash
    author: PublicKey
    parents: Annotated[tuple[Hash, ...], Meta(max_length=PARENTS_MAX)]
    roster: Annotated[tuple[Hash, ...], Meta(min_length=1, max_length=PARENTS_MAX)]
    key: Hash
    cipher: Annotated[str, Meta(max_length=64)]
    salt: Hash
    chunks: Annotated[tuple[Hash, ...], Meta(max_length=CHUNKS_MAX)]
    erases: Annotated[tuple[Erasure, ...], Meta(max_length=ERASURES_MAX)] = ()
    needs: Features = ()


class Entry(Struct, frozen=True):
    """An item whose signature and chunks have been checked."""

    id: bytes
    header: Header
    item: Item


def entry_id(body: bytes) -> bytes:
    return wire.digest("entry", body)


def chunk_hash(chunk: bytes) -> bytes:
    return wire.digest("chunk", chunk)


def sign_entry(key: Ed25519PrivateKey, header: Header, chunks: tuple[bytes, ...]) -> Entry:
    body = wire.encode(header)
    return Entry(entry_id(body), header, Item(body, wire.sign(key, "entry", body), chunks))


def check_header(item: Item, space: bytes) -> Header:
    """Raises `Invalid` unless the header is well formed, of this space, and signed."""
    header = wire.decode_body(item, Header)
    if header.space != space:
        raise Invalid("the entry belongs to another space")
    if len(item.chunks) != len(header.chunks):
        raise Invalid("the entry has the wrong number of chunks")
    wire.verify(header.author, "entry", item.body, item.signature)
    return header


def damaged_chunks(header: Header, item: Item) -> list[int]:
    """Indexes of the chunks that are present but are not the ones that were signed."""
    pairs = enumerate(zip(item.chunks, header.chunks, strict=True))
    return [index for index, (chunk, signed) in pairs if chunk and chunk_hash(chunk) != signed]


def check_entry(item: Item, space: bytes) -> Entry:
    """Raises `Invalid` unless every byte is as its author signed it. Chunks may be absent."""
    header = check_header(item, space)
    if damaged_chunks(header, item):
        raise Invalid("a chunk does not match its hash")
    return Entry(entry_id(item.body), header, item)
