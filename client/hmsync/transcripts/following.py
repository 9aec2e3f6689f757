"""Reads what a transcript has gained since last time, so that the cost does not grow with it."""

import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from msgspec import Struct, field
from msgspec.structs import replace

from hmsync.transcripts.hosts import READERS
from hmsync.transcripts.reader import LINE_BYTES_MAX, UNKNOWN, BadLine, Reader, decoded, json_lines
from hmsync.transcripts.turns import Header, RecordedTurn

TAIL_BYTES = 2 * 2**20  # what is read of a transcript that has not been followed before
_HEAD_LINES = 20
_MARK_BYTES = 512


class Position(Struct):
    """Where the last turn starts. It is read again, since it may have grown."""

    offset: int = 0
    header: Header = field(default_factory=Header)
    mark: int = 0  # a checksum of the bytes before it, by which a rewritten file is noticed


class Progress(Struct):
    turns: list[RecordedTurn]
    position: Position
    title: str = ""
    summary: str = ""
    skipped: int = 0  # lines that are broken, or of an unknown kind


def follow(host: str, path: Path, position: Position | None = None) -> Progress | None:
    """The turns from `position` on. None if there is no such file, or no reader for the host."""
    if host not in READERS or not path.is_file():
        return None
    with path.open("rb") as file:
        if path.suffix == ".json":
            return _follow_document(READERS[host](Header()), file, position or Position())
        if position is None or _mark(file, position.offset) != position.mark:
            position = _near_end(READERS[host](Header()), file)
        reader = READERS[host](replace(position.header), path)
        offset, header, skipped = position.offset, position.header, 0
        for start, line in json_lines(file, offset):
            begun = reader.turns.turns_begun
            skipped += not _read(reader, line)
            if reader.turns.turns_begun != begun:
                offset, header = start, reader.turns.header_at_start
        reader.turns.finish()
        position = Position(offset, header, _mark(file, offset))
    return Progress(reader.turns.take(), position, reader.title, reader.summary, skipped)


def _follow_document(reader: Reader, file: IO[bytes], position: Position) -> Progress:
    """Gemini CLI once rewrote a whole document at each step. The offset counts its turns."""
    is_read = _read(reader, decoded(file.read(LINE_BYTES_MAX)))
    reader.turns.finish()
    turns = reader.turns.take()
    last = max(len(turns) - 1, 0)
    after = Position(last) if is_read else position
    return Progress(turns[min(position.offset, last) :], after, reader.title, "", int(not is_read))


def _near_end(reader: Reader, file: IO[bytes]) -> Position:
    size = file.seek(0, 2)
    if size <= TAIL_BYTES:
        return Position()
    for _, (_, line) in zip(range(_HEAD_LINES), json_lines(file, 0), strict=False):
        _read(reader, line)
    file.seek(size - TAIL_BYTES)
    file.readline(LINE_BYTES_MAX)
    # Nothing is known of the turn that is cut, or of those before it: any may be off the record.
    return Position(
        file.tell(), replace(reader.header, withholding=True, has_private=True, spare=0)
    )


def _read(reader: Reader, line: Any) -> bool:
    with suppress(BadLine):
        return isinstance(line, dict) and reader.read(line) != UNKNOWN
    return False


def _mark(file: IO[bytes], offset: int) -> int:
    file.seek(start := max(offset - _MARK_BYTES, 0))
    return zlib.crc32(file.read(offset - start))
