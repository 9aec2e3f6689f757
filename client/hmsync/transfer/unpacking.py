"""Unpacking compressed bytes to disk, within the limits on archives."""

import gzip
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import zstandard

from hmsync.transfer import limits
from hmsync.transfer.errors import Unreadable

Decompress = Callable[[IO[bytes]], Iterator[bytes]]

# zstd can make 16 MiB of this much.
_ZSTD_BYTES_AT_ONCE = 512


class Allowance:
    """What one file on disk may unpack to, shared by all the archives nested in it."""

    def __init__(self, packed_bytes: int) -> None:
        by_ratio = max(packed_bytes * limits.ARCHIVE_RATIO_MAX, limits.ARCHIVE_BYTES_FREE)
        self.bytes_left = min(by_ratio, limits.ARCHIVE_BYTES_MAX)
        self.files_left = limits.ARCHIVE_FILES_MAX

    def take(self, size: int, files: int = 0) -> None:
        self.bytes_left -= size
        self.files_left -= files
        if self.files_left < 0:
            excess = f"holds more than {limits.ARCHIVE_FILES_MAX:,} files"
        elif self.bytes_left < 0:
            excess = (
                f"unpacks to more than {limits.ARCHIVE_RATIO_MAX} times its size, "
                f"or {limits.ARCHIVE_BYTES_MAX // 2**30} GiB"
            )
        else:
            return
        raise Refused(f"The archive {excess}, which is the limit. If you trust it, unpack it.")


class Refused(Unreadable):
    """A limit was passed, which ends the outermost archive."""


@contextmanager
def spooled(content: Iterator[bytes]) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="hmsync-") as folder:
        copy = Path(folder, "copy")
        with copy.open("wb") as target:
            target.writelines(content)
        yield copy


def blocks(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(partial(stream.read, limits.MIB), b"")


def metered(packed: IO[bytes], decompress: Decompress, allowance: Allowance) -> Iterator[bytes]:
    unpacked_bytes = 0
    for block in decompress(packed):
        allowance.take(len(block))
        unpacked_bytes += len(block)
        # Also against what has been read so far, so that a large file is refused early.
        Allowance(packed.tell()).take(unpacked_bytes)
        yield block


def from_gzip(packed: IO[bytes]) -> Iterator[bytes]:
    with gzip.open(packed) as unpacked:
        yield from iter(partial(unpacked.read, limits.MIB), b"")


def from_zstd(packed: IO[bytes]) -> Iterator[bytes]:
    """zstandard's file reader takes a file that is cut short for a whole one."""
    frame = zstandard.ZstdDecompressor().decompressobj()
    pending = b""
    while piece := pending or packed.read(_ZSTD_BYTES_AT_ONCE):
        if frame.eof:
            frame = zstandard.ZstdDecompressor().decompressobj()
        yield frame.decompress(piece)
        pending = frame.unused_data
    if not frame.eof:
        raise EOFError("it ends inside a frame")
