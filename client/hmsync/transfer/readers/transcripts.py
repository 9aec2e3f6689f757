"""Agent hosts' transcripts, through the readers that hooks use."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from hmsync.transcripts.hosts import specstory
from hmsync.transcripts.locations import header_from_place
from hmsync.transcripts.reader import BadLine, Reader
from hmsync.transfer import streams
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers.former_notes import FormerNotes
from hmsync.transfer.records import (
    ImportedTurn,
    Item,
    Problem,
    Reading,
    SessionEnd,
    Skipped,
    shaped,
)
from hmsync.transfer.sources import Source
from hmsync.transfer.times import parse_time


def read(host: type[Reader], source: Source, reading: Reading) -> Iterator[Item]:
    return _items(host, streams.json_lines(source, live=True), source, reading)


def read_specstory(source: Source, reading: Reading) -> Iterator[Item]:
    former, messages = FormerNotes(source, reading), specstory.messages(streams.text_lines(source))
    held: ImportedTurn | None = None  # until the next item tells where it ends
    for item in _items(specstory.SpecStory, messages, source, reading):
        if held and isinstance(item, ImportedTurn | SessionEnd):
            last = item.line - 1 if isinstance(item, ImportedTurn) else None
            # The last key would stand for the reply, and no note does.
            held.recorded.old_reply_keys = [*former.keys_holding(held.line, last), ""]
            yield held
        if isinstance(item, ImportedTurn):
            held = item
        else:
            yield item


def _items(
    host: type[Reader], lines: Iterable[tuple[int, Any]], source: Source, reading: Reading
) -> Iterator[Item]:
    header = header_from_place(host.host, (source.path or Path(source.name)).absolute())
    reader = host(header, source.path, partial(parse_time, order=reading.dates))
    first_line = 1  # of the current turn
    try:
        for number, line in lines:
            begun = reader.turns.turns_begun
            if passed_over := _read(reader, line, number):
                yield passed_over
            for recorded in reader.turns.take():
                yield ImportedTurn(recorded, first_line, source.modified)
            first_line = first_line if reader.turns.turns_begun == begun else number
    except Unreadable as error:
        yield Problem(error.cause, error.line)
    reader.turns.finish()
    for recorded in reader.turns.take():
        yield ImportedTurn(recorded, first_line, source.modified)
    yield SessionEnd(reader.title, reader.summary)


def _read(reader: Reader, line: Any, number: int) -> Skipped | Problem | None:
    try:
        if not isinstance(line, Problem):
            reason = reader.read(shaped(line, dict[str, Any]))
            return Skipped(reason) if reason else None
    except (BadLine, Unreadable) as error:
        line = Problem(str(error), number)
    if not line.harmless:
        # It may have been a prompt, whose reply must not pass for the last one's.
        reader.turns.notice(mid_turn=True)
    return Problem(line.cause, line.line, line.harmless)
