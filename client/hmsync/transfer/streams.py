"""Lines and JSON values from a file of any size, each with its line number."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from typing import Any

import ijson

from hmsync.transfer import limits
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.records import Item, Problem
from hmsync.transfer.sources import Source

NOT_UTF8 = "The text is not UTF-8. Save the file as UTF-8."
TOO_DEEP = f"The JSON nests past the limit of {limits.JSON_DEPTH_MAX} levels. Flatten it."


def lines(source: Source, bytes_max: int | None = None) -> Iterator[tuple[int, str | Problem]]:
    """Each line with its ending, or why it cannot be read."""
    bytes_max = bytes_max or limits.ITEM_BYTES_MAX
    with _open_text(source) as text:
        number = 0
        while line := text.readline(bytes_max):
            number += 1
            if len(line) == bytes_max:
                while line and not line.endswith("\n"):
                    line = text.readline(limits.MIB)
                yield number, Problem(_too_long(bytes_max), number)
            elif line.isascii() or is_unicode(line):
                yield number, line
            elif line.endswith("\n"):
                yield number, Problem(NOT_UTF8, number)
            else:
                yield number, Problem(f"{NOT_UTF8} Or the last line is cut short.", number, True)


def text_lines(source: Source) -> Iterator[tuple[int, str]]:
    """As `lines`, for a text in which an unreadable line ends the reading."""
    for number, line in lines(source):
        if isinstance(line, Problem):
            raise Unreadable(line.cause, number)
        yield number, line


def json_lines(
    source: Source, *, live: bool = False, bytes_max: int | None = None
) -> Iterator[tuple[int, Any]]:
    """The value on each line that is not blank, or a `Problem`.

    A `live` file may still be growing, so its unfinished last line is harmless.
    """
    if _REFORMATTED.match(opening(source.head())):
        yield from json_items(source, bytes_max)
        return
    for number, line in lines(source, bytes_max):
        # Files joined with `cat` have a byte-order mark in the middle.
        value = line if isinstance(line, Problem) else _decode(line.lstrip("\ufeff"), number)
        if isinstance(value, Problem):
            yield number, Problem(value.cause, number, value.harmless and live)
        elif value is not _BLANK:
            yield number, value


def json_values(
    source: Source, *paths: str, bytes_max: int | None = None
) -> Iterator[tuple[str, int, Any]]:
    """The path, first line and value of all that lies at one of `paths` in a JSON document.

    A path is keys joined by dots, with `*` for each item of an array.
    """
    wanted = {tuple(path.split(".")) if path else (): path for path in paths}
    with _open_text(source) as text:
        feed = _Feed(text, bytes_max or limits.ITEM_BYTES_MAX)
        events = ijson.basic_parse(feed, multiple_values=True)
        position: list[str] = []
        try:
            for event, value in events:
                if event == "map_key":
                    position[-1] = value
                elif event in ("end_map", "end_array"):
                    position.pop()
                elif (path := wanted.get(tuple(position))) is not None:
                    yield path, feed.line, _build(event, value, events)
                elif event in ("start_map", "start_array"):
                    position.append("*")
                    if len(position) > limits.JSON_DEPTH_MAX:
                        raise Unreadable(TOO_DEEP)
                feed.item_bytes = 0
        except (ijson.JSONError, UnicodeDecodeError) as error:
            raise Unreadable(_explain(error), feed.line) from None
        except Unreadable as error:
            raise Unreadable(error.cause, feed.line) from None


def json_items(source: Source, bytes_max: int | None = None) -> Iterator[tuple[int, Any]]:
    """The first line and value of each item of a JSON array, or of each object in the file."""
    path = "*" if opening(source.head()).startswith("[") else ""
    return ((line, value) for _, line, value in json_values(source, path, bytes_max=bytes_max))


def opening(head: bytes) -> str:
    """The start of a file as text, from its first visible character."""
    return head.decode("utf-8-sig", "replace").lstrip()


def guarded(read: Callable[[], Iterable[Item]], line: int | None, what: str = "") -> list[Item]:
    """The items of one line, row or message; or, if it is unreadable, that problem alone."""
    try:
        return list(read())
    except Unreadable as error:
        return [Problem(f"{what}: {error.cause}" if what else error.cause, line)]


def is_unicode(text: str) -> bool:
    """False if `text` holds a lone surrogate, which is what an undecodable byte becomes."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return False
    return True


_BLANK = object()
_AS_PARSED = frozenset({"string", "null", "boolean"})
# jq and editors gather lines into an array, or spread each over many.
_REFORMATTED = re.compile(r"\[|\{[ \t]*[\r\n]")
_ESCAPE = re.compile(r"(?P<whole>\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f]..", re.IGNORECASE)
_ESCAPED_PAIR_CHARS = 12


def _open_text(source: Source) -> io.TextIOWrapper:
    return io.TextIOWrapper(source.open(), encoding="utf-8-sig", errors="surrogateescape")


def _too_long(bytes_max: int) -> str:
    return f"One item is past the limit of {bytes_max // limits.MIB:,} MiB. Split it."


def _decode(line: str, number: int) -> Any:
    if not line.strip():
        return _BLANK
    try:
        return json.loads(line)
    except RecursionError:
        return Problem(TOO_DEEP, number)
    except ValueError as error:
        if not line.endswith("\n"):
            cause = "The last line is cut short. Import the file again once it is whole."
            return Problem(cause, number, harmless=True)
        detail = str(error).partition(" (char")[0].replace("line 1 ", "")
        return Problem(f"The line is not JSON ({detail}). Correct or remove it.", number)


class _Feed:
    """Hands the parser one line at a time, so that an error's line is known."""

    def __init__(self, text: io.TextIOWrapper, bytes_max: int) -> None:
        self._text = text
        self._bytes_max = bytes_max
        self._at_line_start = True
        self.line = 0
        self.item_bytes = 0

    def read(self, size: int) -> bytes:
        pieces = [self._piece(size)]
        while "\\" in pieces[-1][-_ESCAPED_PAIR_CHARS:] and not self._at_line_start:
            pieces.append(self._piece(size))
        # The parser stops at half of a character, and all conversations after it would be lost.
        text = "".join(pieces)
        if "\\ud" in text or "\\uD" in text:
            text = _ESCAPE.sub(lambda found: found["whole"] or "\ufffd", text)
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise Unreadable(NOT_UTF8) from None

    def _piece(self, size: int) -> str:
        piece = self._text.readline(size)
        if piece:
            self.line += self._at_line_start
            self._at_line_start = piece.endswith("\n")
        self.item_bytes += len(piece)
        if self.item_bytes > self._bytes_max:
            raise Unreadable(_too_long(self._bytes_max))
        return piece


def _build(event: str, value: Any, events: Iterator[tuple[str, Any]], depth: int = 1) -> Any:
    """ijson's own builder has no limit on depth."""
    if depth > limits.JSON_DEPTH_MAX:
        raise Unreadable(TOO_DEEP)
    if event == "start_map":
        members = {}
        for event, key in events:
            if event == "end_map":
                break
            event, item = next(events)
            members[key] = item if event in _AS_PARSED else _build(event, item, events, depth + 1)
        return members
    if event == "start_array":
        items = []
        for event, item in events:
            if event == "end_array":
                break
            items.append(item if event in _AS_PARSED else _build(event, item, events, depth + 1))
        return items
    return float(value) if isinstance(value, Decimal) else value


def _explain(error: Exception) -> str:
    # The parser's further lines quote the file, which may hold a secret.
    detail = str(error).partition("\n")[0].partition("\\n")[0].removeprefix("b'").rstrip(".")
    if "premature EOF" in detail or "Incomplete" in detail:
        return "The file is cut short. Download or copy it again."
    if "lexical" in detail and re.search(r"[:,\[]\s*-?(NaN|Infinity)", str(error)):
        return "A number is NaN or Infinity, which JSON cannot hold. Replace it with null."
    return f"The JSON is broken ({detail}). Correct it, or export it again."
