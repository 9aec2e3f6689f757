"""Markdown and plain text. Headings make a tree; text above any heading splits into paragraphs."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePath

from msgspec.structs import replace

from hmsync.model.redaction import outside_private
from hmsync.transfer import limits
from hmsync.transfer.readers.fields import find_name
from hmsync.transfer.readers.front_matter import Line, fields_of_note, split_front_matter
from hmsync.transfer.records import NOTE_NAME, Item, Reading, Record, Skipped, key_of
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import text_lines

HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_CLOSING_MARKS = re.compile(r"(?<=\s)#++$")
_UNDERLINE = re.compile(r" {0,3}(={2,}|-{3,})")
_NOT_A_TITLE = re.compile(r" {4}|\s*([-*+>|`~]|\d+[.)] )")
_FENCE = re.compile(r"\s*+(`{3,}+(?![^`]*+`)|~{3,})")
_RULE = re.compile(r"[-*_=\s]*")
_NAMED_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".org", ".rst")
_SAYS_NOTHING = re.compile(
    r"(?i:claude|agents?|gemini|skill|readme|index|notes?|memory|untitled)(?:\.local| \d+)?|\d{1,3}"
)
_WORD = re.compile(r"[^\W_]+")


@dataclass
class Block:
    """A section, or a paragraph (level 0) that is in none."""

    line: int
    level: int = 0
    heading: str = ""
    body: list[str] = field(default_factory=list)
    chars: int = 0
    continues: bool = False


class Note:
    """A file's front matter and its lines, without private text, which may run across headings."""

    def __init__(self, source: Source, reading: Reading) -> None:
        self._source = source
        self.left_out: list[Skipped] = []  # complete once `lines` has been read
        self.front, self.lines = split_front_matter(self._visible_lines())
        # What every record of the note has in common.
        self.shared, self.warnings = fields_of_note(self.front, reading.dates)
        self.shared.at = self.shared.at or source.modified
        if self.shared.project is None and source.path:
            self.shared.project = reading.repository_of(source.path.parent)

    def _visible_lines(self) -> Iterator[Line]:
        depth = 0
        for number, line in text_lines(self._source):
            visible, depth = outside_private(line, depth)
            if visible != line:
                self.left_out = [Skipped("text in <private> tags")]
            yield number, visible.rstrip()


def read(source: Source, reading: Reading) -> Iterator[Item]:
    note = Note(source, reading)
    yield from note.warnings
    shared, subject = _named(source, note.shared)
    records = _records(blocks(note.lines), shared, subject, source.path)
    if first := next(records, None):
        yield first
        yield from records
    elif note.front and subject:
        yield replace(shared, key=key_of("notes", shared.project, subject), text=subject)
    else:
        yield Skipped("note with no text")
    yield from note.left_out


def records_of(body: Iterator[Line], shared: Record, source: Source) -> Iterator[Record]:
    return _records(blocks(body), *_named(source, shared), source.path)


def _named(source: Source, shared: Record) -> tuple[Record, str]:
    """`shared` with the note's name in `meta`, and its subject: its `title`, else that name."""
    path = PurePath(source.name.encode(errors="replace").decode())
    name = path.stem if path.suffix.lower() in _NAMED_SUFFIXES else ""
    name = "" if _SAYS_NOTHING.fullmatch(name) else unicodedata.normalize("NFC", name)
    title = shared.meta.get(find_name(shared.meta, "title") or "")
    subject = (title.strip() if isinstance(title, str) else "") or name
    named = {NOTE_NAME: name or subject} if subject else {}
    return replace(shared, meta=shared.meta | named), subject


def _records(
    found: Iterator[Block], shared: Record, subject: str, path: Path | None
) -> Iterator[Record]:
    ancestors: list[tuple[Block, str]] = []
    for block in found:
        while ancestors and not block.continues and ancestors[-1][0].level >= block.level:
            ancestors.pop()
        text = "\n\n".join(filter(None, [block.heading, "\n".join(block.body).strip("\n")]))
        if not block.heading and _RULE.fullmatch(text):
            continue
        outline = [ancestor.heading for ancestor, _ in ancestors]
        record = _record(shared, subject, outline, block, text)
        record.parent = ancestors[-1][1] if ancestors else None
        if block.heading:
            ancestors.append((block, record.key))
            record.place = (str(path.absolute()), *outline, block.heading) if path else None
        yield record


def _record(shared: Record, subject: str, outline: list[str], block: Block, text: str) -> Record:
    # The key holds no folder or spacing, which differ between devices and editors.
    content = (shared.project, *outline, " ".join(text.split()))
    record = replace(shared, key=key_of("notes", *content), text=text)
    record.line, record.title = block.line, block.heading or None
    top = [*outline, block.heading][0]
    if subject and _words(subject) not in _words(top):
        record.nameless_key, record.key = record.key, key_of("named notes", subject, *content)
        record.title = ": ".join(filter(None, [subject, block.heading]))
    return record


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def blocks(text: Iterator[Line], *, whole_preamble: bool = False) -> Iterator[Block]:
    """The text above the first heading comes in paragraphs, unless it is wanted whole."""
    block = Block(1)
    fence = None
    for number, line in text:
        heading = None if fence else _take_heading(line, block.body)
        fence = fence_after(line, fence)
        if heading:
            yield block
            block = Block(number, *heading)
        elif not (line or fence or block.level or whole_preamble):
            yield block
            block = Block(number + 1)
        else:
            if block.chars > limits.PART_CHARS_MAX:
                yield block
                block = Block(number, block.level, continues=True)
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


def fence_after(line: str, fence: str | None) -> str | None:
    match = _FENCE.match(line)
    if match is None:
        return fence
    if fence is None:
        return match[1]
    return None if match[1].startswith(fence) and match.end() == len(line) else fence
