"""Bytes on the wire: MessagePack, labelled hashes and Ed25519 signatures.

Hashes and signatures cover the bytes as transmitted, so unknown fields survive every hop.
"""

import hashlib
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from nacl.exceptions import CryptoError
from nacl.signing import VerifyKey

from hmsync_protocol.limits import ITEM_BYTES_MAX, VERSION

T = TypeVar("T")

Hash = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
PublicKey = Annotated[bytes, msgspec.Meta(min_length=32, max_length=32)]
PersonId = Annotated[bytes, msgspec.Meta(min_length=16, max_length=16)]
Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
# Whole seconds since 1970, up to the year 9000.
SECONDS_MAX = 221_845_392_000
Seconds = Annotated[int, msgspec.Meta(ge=0, le=SECONDS_MAX)]
Features = Annotated[
    tuple[Annotated[str, msgspec.Meta(max_length=64)], ...], msgspec.Meta(max_length=16)
]


class Invalid(Exception):
    """Bytes failed a check. The message names the check and never quotes them."""


class NewerFormat(Invalid):
    """The bytes are in a format version that this software does not know."""


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    """A MessagePack map. Fields at their default are left out; unknown fields are ignored."""


class Item(Message, frozen=True):
    """A signed roster record or entry, as stored and sent. An absent chunk is empty."""

    body: bytes
    signature: bytes
    chunks: tuple[bytes, ...] = ()

    @property
    def size(self) -> int:
        """An upper bound on the encoded size."""
        return len(self.body) + len(self.signature) + sum(len(c) + 5 for c in self.chunks) + 40


class _Versioned(Message, frozen=True):
    version: int


def encode(message: object) -> bytes:
    return msgspec.msgpack.encode(message)


@cache
def _decoder(shape: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(shape)


def decode(data: bytes | msgspec.Raw, shape: type[T]) -> T:
    """Raises `Invalid`, and nothing else, whatever `data` holds."""
    try:
        message: T = _decoder(shape).decode(data)  # type: ignore[arg-type]
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, OverflowError) as error:
        raise Invalid(f"malformed message: {str(error)[:120]!r}") from None
    return message


def decode_body(item: Item, shape: type[T]) -> T:
    if item.size > ITEM_BYTES_MAX:
        raise Invalid("the item is too large")
    if decode(item.body, _Versioned).version != VERSION:
        raise NewerFormat("the item has an unknown format version")
    return decode(item.body, shape)


def labelled(label: str, data: bytes = b"") -> bytes:
    """Prefixes the purpose, so that bytes made for one use are worthless for another."""
    return b"hmsync/1/" + label.encode() + b"\0" + data


def digest(label: str, data: bytes) -> bytes:
    return hashlib.sha256(labelled(label, data)).digest()


def public_key(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes_raw()


def sign(key: Ed25519PrivateKey, label: str, data: bytes) -> bytes:
    return key.sign(labelled(label, data))


def verify(key: bytes, label: str, data: bytes, signature: bytes) -> None:
    """libsodium takes half the time of OpenSSL, and refuses keys that anyone can sign for."""
    try:
        VerifyKey(key).verify(labelled(label, data), signature)
    except CryptoError:
        raise Invalid("the signature is wrong") from None
