"""Encrypting and decrypting chunks: compress alone, pad, then AES-256-GCM."""

import struct
import threading

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from hmsync.sync.formats.keys import derive
from hmsync.sync.formats.payloads import Content
from hmsync_protocol import wire
from hmsync_protocol.limits import PLAINTEXT_BYTES_MAX
from hmsync_protocol.wire import Invalid, NewerFormat

CIPHER = "aes-256-gcm"

_FRAME = struct.Struct(">BBI")  # schema, codec, length
_SCHEMA, _ZSTD = 1, 1
_PADDED_BYTES_MIN = 256
_NONCE_BYTES = 12


class _Contexts(threading.local):
    """Making one costs more than a chunk does, and threads cannot share one."""

    def __init__(self) -> None:
        self.compressor = zstandard.ZstdCompressor(level=1)
        self.decompressor = zstandard.ZstdDecompressor()


_zstd = _Contexts()


def key_id(space_key: bytes) -> bytes:
    return wire.digest("space key", space_key)


def padded_length(length: int) -> int:
    """Padmé: at most 12% longer, and showing only O(log log n) bits of the length."""
    length = max(length, _PADDED_BYTES_MIN)
    exponent = length.bit_length() - 1
    mask = (1 << (exponent - exponent.bit_length())) - 1
    return (length + mask) & ~mask


def frame(content: Content) -> bytes:
    packed = _zstd.compressor.compress(wire.encode(content))
    framed = _FRAME.pack(_SCHEMA, _ZSTD, len(packed)) + packed
    return framed.ljust(padded_length(len(framed)), b"\0")


def unframe(framed: bytes) -> Content:
    if len(framed) < _FRAME.size:
        raise Invalid("the chunk is too short")
    schema, codec, length = _FRAME.unpack_from(framed)
    if (schema, codec) != (_SCHEMA, _ZSTD):
        raise NewerFormat("the chunk has an unknown schema or codec")
    packed = framed[_FRAME.size : _FRAME.size + length]
    try:
        # zstd allocates the size that a frame declares, and refuses to produce more.
        if not 0 < zstandard.frame_content_size(packed) <= PLAINTEXT_BYTES_MAX:
            raise Invalid("the chunk does not declare a size within the limit")
        return wire.decode(_zstd.decompressor.decompress(packed), Content)
    except zstandard.ZstdError:
        raise Invalid("the chunk does not decompress") from None


class EntryCipher:
    """One entry's key. It is bound to the author, so no one can sign another's chunks as theirs."""

    def __init__(self, space_key: bytes, space: bytes, author: bytes, salt: bytes) -> None:
        self._aead = AESGCM(derive(space_key, "entry key", space + author + salt))

    def seal(self, index: int, framed: bytes) -> bytes:
        return self._aead.encrypt(index.to_bytes(_NONCE_BYTES), framed, None)

    def open(self, index: int, chunk: bytes) -> Content:
        try:
            return unframe(self._aead.decrypt(index.to_bytes(_NONCE_BYTES), chunk, None))
        except InvalidTag:
            raise Invalid("the chunk does not decrypt") from None


def seal_box(secret: bytes, label: str, nonce: bytes, message: object) -> bytes:
    """A message that only a holder of `secret` can read. `nonce` is 12 random bytes."""
    return nonce + AESGCM(derive(secret, label)).encrypt(nonce, wire.encode(message), None)


def open_box(secret: bytes, label: str, box: bytes) -> bytes:
    try:
        return AESGCM(derive(secret, label)).decrypt(box[:_NONCE_BYTES], box[_NONCE_BYTES:], None)
    except (InvalidTag, ValueError):
        raise Invalid("the box does not open with this secret") from None
