"""CSV and TSV as spreadsheets save them: a memory a row, with the fields of JSON Lines."""

import csv
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice, zip_longest
from typing import Any, NamedTuple

from hmsync.transfer import limits, streams
from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers import json_lines
from hmsync.transfer.readers.fields import plain_name
from hmsync.transfer.readers.former_notes import FormerNotes
from hmsync.transfer.records import Item, Problem, Reading, Record
from hmsync.transfer.sources import Source

SUFFIXES = (".csv", ".tsv")

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER_MAX = 20
_TEXT_NAMES = (*json_lines.TEXT_NAMES, "notes")
_TITLE_NAMES = ("title", "name", "summary", "subject")
_BLANK = re.compile(r"(?i)#?n/a|nan|null")
_DECIMAL_COMMA = re.compile(r"\d*,\d+")


class _Layout(NamedTuple):
    delimiter: str
    row: int  # of the header, from 0
    header: list[str]

    @property
    def text_column(self) -> str | None:
        return self.column(_TEXT_NAMES)

    def column(self, names: tuple[str, ...]) -> str | None:
        return next((name for name in names if name in map(plain_name, self.header)), None)


def has_text_column(start: str) -> bool:
    return _layout(start).text_column is not None


def begins_table(start: str) -> bool:
    """For a file without a name, whose first line must be a header that says so."""
    layout = _layout(start)
    is_header = len(layout.header) > 1 and all(name.isidentifier() for name in layout.header)
    return layout.row == 0 and is_header and layout.text_column is not None


def read(source: Source, reading: Reading) -> Iterator[Item]:
    layout = _layout(source.head().decode("utf-8-sig", "replace"))
    if layout.text_column is None:
        cause = (
            "No column is called `text`, so this row is taken for the header, and each later one "
            "is stored as its cells under those names. If it is no header, add one."
        )
        yield Problem(cause, layout.row + 1, harmless=True)
    former = FormerNotes(source, reading)
    for item in json_lines.read_objects(partial(_objects, source, layout), reading):
        if isinstance(item, Record) and item.line:
            item.former_keys = former.keys_holding(item.line, item.line)
        yield item


def _layout(start: str) -> _Layout:
    """The header is the first row with a text column, or else the first of the widest."""
    lines = start.splitlines(keepends=True)
    layouts = [
        _Layout(delimiter, number, [cell.strip() for cell in row])
        for delimiter in _DELIMITERS
        for number, row in enumerate(
            islice(
                csv.reader(lines, delimiter=delimiter, skipinitialspace=True),
                _ROWS_ABOVE_HEADER_MAX,
            )
        )
    ]
    # A title above the table may be a single word, like "Notes".
    if named := [each for each in layouts if each.text_column and _width(each) > 1]:
        return min(named, key=lambda each: each.row)
    if layouts[0].text_column:
        return layouts[0]
    widest = max(map(_width, layouts))
    return min((each for each in layouts if _width(each) == widest), key=lambda each: each.row)


def _width(layout: _Layout) -> int:
    return sum(map(bool, layout.header))


def _objects(source: Source, layout: _Layout) -> Iterator[tuple[int, Any]]:
    csv.field_size_limit(max(csv.field_size_limit(), limits.ITEM_BYTES_MAX))
    lines = (line.lstrip("\ufeff") for _, line in streams.text_lines(source))
    rows = csv.reader(lines, delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    number = 1  # of the row's first line
    try:
        for index, row in enumerate(rows):
            # A list of one column is often typed by hand, with no quotes around its commas.
            cells = [", ".join(row)] if len(layout.header) == 1 else row
            cells = [cell.strip() for cell in cells]
            if index > layout.row and any(cells) and cells not in (layout.header, ["```"]):
                yield number, _object(layout, cells, number)
            number = rows.line_num + 1
    except csv.Error as error:
        cause = f"The table cannot be read from this row on ({error}). Check its quotes."
        raise Unreadable(cause, number) from None


def _object(layout: _Layout, cells: list[str], number: int) -> dict[str, str] | Problem:
    if any(cells[len(layout.header) :]):
        cause = f"The row has more cells than the header. Quote those with {layout.delimiter!r}."
        return Problem(cause, number)
    named: dict[str, str] = {}
    for column, (name, cell) in enumerate(zip_longest(layout.header, cells, fillvalue=""), 1):
        if cell:
            named[name if name and name not in named else f"{name or 'column'} {column}"] = cell
    if layout.text_column is None:
        return {"text": "\n".join(f"{name}: {cell}" for name, cell in named.items())}
    fields = {_field(name, layout): cell for name, cell in named.items()}
    if "text" not in fields and "title" in fields:
        fields["text"] = fields.pop("title")
    if "text" not in fields:
        return Problem(f"The row has no {layout.text_column}. Fill it in, or remove it.", number)
    fields = {
        name: cell for name, cell in fields.items() if name == "text" or not _BLANK.fullmatch(cell)
    }
    if _DECIMAL_COMMA.fullmatch(fields.get("importance", "")):
        fields["importance"] = fields["importance"].replace(",", ".")
    return fields


def _field(name: str, layout: _Layout) -> str:
    plain = plain_name(name).replace(" ", "_")
    # As a memory's `key`, a sheet's would let a row overwrite another's, even in another file.
    renamed = {"key": "row_key", layout.text_column: "text", layout.column(_TITLE_NAMES): "title"}
    return renamed.get(plain, plain)
