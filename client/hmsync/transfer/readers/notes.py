"""Markdown and plain text. Headings make a tree; text above any heading splits into paragraphs."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hmsync.transfer import limits
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers.fields import Fields, fields_of
from hmsync.transfer.records import Item, Problem, Reading, Record, Skipped, key_of
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import lines

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_CLOSING_MARKS = re.compile(r"(?<=\s)#+$")
_UNDERLINE = re.compile(r" {0,3}(={2,}|-{3,})")
_NOT_A_TITLE = re.compile(r" {4}|\s*([-*+>|`~]|\d+[.)] )")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_RULE = re.compile(r"[-*_=\s]*")
_FIELD = re.compile(r"^\w+:", re.MULTILINE)
_FRONT_MATTER_LINES_MAX = 200
_BROKEN_FRONT_MATTER = Problem(
    "The front matter is not plain YAML, so it is kept as text and sets no field.", 1, harmless=True
)

Line = tuple[int, str]


@dataclass
class _Block:
    """A section, or a paragraph (level 0) that is in none."""

    line: int
    level: int = 0
    heading: str = ""
    body: list[str] = field(default_factory=list)
    chars: int = 0
    continues: bool = False


def read(source: Source, reading: Reading) -> Iterator[Item]:
    front, body = _split_front_matter(_text_lines(source))
    if front is None:
        yield _BROKEN_FRONT_MATTER
    try:
        shared = fields_of(front or {}, reading.dates)
    except Unreadable as error:
        raise Unreadable(f"In the front matter: {error.cause}", 1) from None
    shared.at = shared.at or source.modified
    if shared.project is None and source.path:
        shared.project = reading.repository_of(source.path.parent)
    records = _records(_blocks(body), shared, source.path)
    yield next(records, Skipped("note with no text"))
    yield from records


def _records(blocks: Iterator[_Block], shared: Fields, path: Path | None) -> Iterator[Record]:
    ancestors: list[tuple[_Block, str]] = []
    for block in blocks:
        while ancestors and not block.continues and ancestors[-1][0].level >= block.level:
            ancestors.pop()
        text = "\n\n".join(filter(None, [block.heading, "\n".join(block.body).strip("\n")]))
        if not block.heading and _RULE.fullmatch(text):
            continue
        outline = [ancestor.heading for ancestor, _ in ancestors]
        record = _record(shared, outline, block, text)
        record.parent = ancestors[-1][1] if ancestors else None
        if block.heading:
            ancestors.append((block, record.key))
            record.place = (str(path.absolute()), *outline, block.heading) if path else None
        yield record


def _record(shared: Fields, outline: list[str], block: _Block, text: str) -> Record:
    # The key holds no file name or spacing, which differ between devices and editors.
    key = key_of("notes", shared.project, *outline, " ".join(text.split()))
    record = shared.record(key, text)
    record.line, record.title = block.line, block.heading or None
    return record


def _text_lines(source: Source) -> Iterator[Line]:
    for number, line in lines(source):
        if isinstance(line, Problem):
            raise Unreadable(line.cause, number)
        yield number, line.rstrip()


def _split_front_matter(text: Iterator[Line]) -> tuple[dict[str, Any] | None, Iterator[Line]]:
    """Lines between two `---` that are no YAML mapping stay text. None if they look like one."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    start = list(islice(text, _FRONT_MATTER_LINES_MAX))
    filled = [(index, line) for index, (_, line) in enumerate(start) if line]
    marks = [index for index, line in filled if line == "---"]
    if len(marks) >= 2 and marks[0] == filled[0][0]:
        between = "\n".join(line for _, line in start[marks[0] + 1 : marks[1]])
        loader = YAML(typ="base")
        try:
            # An alias can unfold to any size.
            plain = all(getattr(event, "anchor", None) is None for event in loader.parse(between))
            front = loader.load(between) if plain else None
        except (YAMLError, RecursionError):
            front = None
        if isinstance(front, dict):
            return front, chain(start[marks[1] + 1 :], text)
        if _FIELD.search(between):
            return None, chain(start, text)
    return {}, chain(start, text)


def _blocks(text: Iterator[Line]) -> Iterator[_Block]:
    block = _Block(1)
    fence = None
    for number, line in text:
        heading = None if fence else _take_heading(line, block.body)
        fence = _fence_after(line, fence)
        if heading:
            yield block
            block = _Block(number, *heading)
        elif not (line or fence or block.level):
            yield block
            block = _Block(number + 1)
        else:
            if block.chars > limits.PART_CHARS_MAX:
                yield block
                block = _Block(number, block.level, continues=True)
            if line or fence or block.body[-1:] != [""]:
                block.body.append(line)
                block.chars += len(line) + 1
    yield block


def _take_heading(line: str, body: list[str]) -> tuple[int, str] | None:
    """The level and text of the heading that `line` is, or underlines and takes from `body`."""
    if match := HEADING.fullmatch(line):
        return len(match[1]), _CLOSING_MARKS.sub("", match[2]).rstrip()
    stands_alone = body and body[-1] and body[-2:-1] in ([], [""])
    if stands_alone and _UNDERLINE.fullmatch(line) and not _NOT_A_TITLE.match(body[-1]):
        return 1 if "=" in line else 2, body.pop().strip()
    return None


def _fence_after(line: str, fence: str | None) -> str | None:
    match = _FENCE.match(line)
    if match is None:
        return fence
    if fence is None:
        return match[1]
    return None if match[1].startswith(fence) and match.end() == len(line) else fence
