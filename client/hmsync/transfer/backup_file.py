"""The bytes of a backup. This is a stored format.

magic       "hmsync backup 1" and a newline
box         4 bytes of length, then the file's key, locked for the recovery key
stream      encrypted with Cobblestone-256 under that key, and bound to all before it:
  manifest    4 bytes of length, then MessagePack
  database    the rest
"""

import hashlib
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import chain
from typing import IO

import msgspec

from hmsync.model.errors import UpgradeNeeded
from hmsync.transfer.errors import BadBackup

MAGIC = b"hmsync backup "
_FIRST_LINE = MAGIC + b"1\n"
_LENGTH_BYTES = 4
_BOX_BYTES_MAX = 64 * 1024
_BLOCK_BYTES = 2**20


class Manifest(msgspec.Struct):
    taken_at: datetime
    memories: int
    database_key: bytes
    settings: bytes | None = None


def write(file: IO[bytes], key: bytes, box: bytes, manifest: Manifest, database: IO[bytes]) -> int:
    """Returns the number of bytes written."""
    from cryptography.cobblestone import Cobblestone256Encryptor

    header = _FIRST_LINE + _with_length(box)
    encryptor = Cobblestone256Encryptor(key, hashlib.sha256(header).digest())
    size = file.write(header)
    for block in chain([_with_length(msgspec.msgpack.encode(manifest))], _blocks(database)):
        size += file.write(encryptor.update(block))
    return size + file.write(encryptor.finalize())


def read(
    file: IO[bytes], name: str, unlock: Callable[[bytes], bytes], database: IO[bytes]
) -> Manifest:
    """Write the backup's database to `database`. It is whole only if this returns."""
    box = _read_box(file, name)
    blocks = _decrypted(file, name, unlock(box), _FIRST_LINE + _with_length(box))
    start = b""
    for block in blocks:
        start += block
        end = _LENGTH_BYTES + int.from_bytes(start[:_LENGTH_BYTES])
        if len(start) >= end:
            database.writelines(chain([start[end:]], blocks))
            try:
                return msgspec.msgpack.decode(start[_LENGTH_BYTES:end], type=Manifest)
            except msgspec.DecodeError:
                break
    raise _damaged(name)


def _read_box(file: IO[bytes], name: str) -> bytes:
    first_line = file.readline(len(_FIRST_LINE) + 8)
    version = first_line.removeprefix(MAGIC).strip()
    if not first_line.startswith(MAGIC):
        raise BadBackup(
            f"{name} is not an hmsync backup.", "If it is an export, use `hmsync import`."
        )
    if version.isdigit() and int(version) > 1:
        raise UpgradeNeeded(f"{name} was written by a newer hmsync.", "Upgrade hmsync here.")
    length = int.from_bytes(file.read(_LENGTH_BYTES))
    box = file.read(min(length, _BOX_BYTES_MAX))
    if first_line != _FIRST_LINE or not box or len(box) != length:
        raise _damaged(name)
    return box


def _decrypted(file: IO[bytes], name: str, key: bytes, header: bytes) -> Iterator[bytes]:
    from cryptography.cobblestone import Cobblestone256Decryptor
    from cryptography.exceptions import InvalidTag

    decryptor = Cobblestone256Decryptor(key, hashlib.sha256(header).digest())
    try:
        yield from map(decryptor.update, _blocks(file))
        yield decryptor.finalize()
    except InvalidTag:
        raise _damaged(name) from None


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(file.read, _BLOCK_BYTES), b"")


def _with_length(content: bytes) -> bytes:
    return len(content).to_bytes(_LENGTH_BYTES) + content


def _damaged(name: str) -> BadBackup:
    return BadBackup(
        f"{name} is damaged or cut short, so nothing was restored.",
        "Copy it again, or use another backup.",
    )
