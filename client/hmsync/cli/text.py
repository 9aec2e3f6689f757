"""Laying out text for a terminal, where stored text must not act as control codes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

import click

from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.statements import is_unconfirmed
from hmsync.model.times import local

# Control characters but for tab and newline, the marks that reorder what is displayed, and the
# tag characters, which spell out text that a model reads and a reviewer would not see.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]"
)


def plain(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return plain(" ".join(str(text).split()))


def dim(text: str) -> str:
    return click.style(text, dim=True)


def when(time: datetime | None) -> str:
    return f"{local(time):%Y-%m-%d %H:%M}" if time else "never"


def counted(count: int, singular: str, plural: str | None = None) -> str:
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def columns(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """An aligned table, or nothing if there are no rows."""
    cells = [[one_line("" if cell is None else cell) for cell in row] for row in rows]
    if not cells:
        return []
    headings = [heading.upper() for heading in headings]
    widths = [max(map(len, column)) for column in zip(headings, *cells, strict=True)]
    head, *body = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in (headings, *cells))
    return [dim(head), *body]


def memory_line(memory: Memory) -> str:
    """The id, the title, and where the memory is from."""
    shared = memory.space != PERSONAL
    notes = [
        "unconfirmed" if is_unconfirmed(memory) else memory.kind,
        memory.project,
        f"{memory.space}, by {memory.author}" if shared else None,
        f"edited by {', '.join(memory.edited_by)}" if memory.edited_by else None,
        f"{local(memory.at):%Y-%m-%d}",
        "pinned" if memory.pinned else None,
        "in conflict" if memory.conflict else None,
        memory.status if memory.status != "active" else None,
    ]
    origin = one_line(" · ".join(note for note in notes if note))
    return f"{click.style(memory.short_id, fg='cyan')}  {one_line(memory.title)}  {dim(origin)}"


def memory_details(memory: Memory) -> Iterator[str]:
    """The whole text, then every field that has a value."""
    for number, version in enumerate(memory.conflict, start=1):
        yield click.style(f"Version {number} of {len(memory.conflict)}", fg="yellow")
        yield plain(version) + "\n"
    if not memory.conflict:
        yield plain(memory.text) + "\n"
    fields = {
        "id": memory.id,
        "title": memory.title,
        "kind": f"{memory.kind} (layer {memory.layer})",
        "status": memory.status + (", pinned" if memory.pinned else ""),
        "importance": "★" * memory.stars + "☆" * (5 - memory.stars),
        "retention": f"{memory.retention:.0%}",
        "at": when(memory.at),
        "valid until": memory.valid_until and when(memory.valid_until),
        "replaced by": memory.superseded_by,
        "tags": ", ".join(memory.tags),
        "project": memory.project,
        "session": memory.session,
        "speaker": memory.speaker,
        "source": memory.source,
        "space": memory.space,
        "author": memory.author,
        "edited by": ", ".join(memory.edited_by),
        "forgotten by": memory.forgotten_by,
        "parent": memory.parent,
        "links": ", ".join(memory.links),
        "derived from": ", ".join(memory.derived_from),
        "meta": memory.meta,
    }
    for name, value in fields.items():
        if value:
            yield f"{dim(name.ljust(12))}  {one_line(value)}"
