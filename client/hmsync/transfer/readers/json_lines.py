"""Memories that people or their scripts wrote as JSON: an object a line, or an array of them."""

import math
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from functools import partial
from typing import Any

import apsw

from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers.fields import fields_of, find_name, plain_name
from hmsync.transfer.readers.messages import Block, spoken
from hmsync.transfer.records import FORGOTTEN, Item, Problem, Reading, Record, key_of, shaped
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded, json_lines

TEXT_NAMES = ("text", "content", "memory", "message", "body", "note")
_REFERENCES = ("parent", "replaces", "superseded_by")
_DELETION_MARKS = ("deleted", "is_deleted", "deleted_at", "forgotten")

# Gives each object of a file with its line, anew at each call.
Objects = Callable[[], Iterator[tuple[int, Any]]]


def read(source: Source, reading: Reading) -> Iterator[Item]:
    return read_objects(partial(json_lines, source), reading)


def read_objects(objects: Objects, reading: Reading) -> Iterator[Item]:
    with closing(_Keys(objects, reading)) as keys:
        for number, value in objects():
            if isinstance(value, Problem):
                yield value
            else:
                yield from guarded(partial(_items, value, number, reading, keys), number)


def _items(value: object, number: int, reading: Reading, keys: "_Keys") -> Iterator[Item]:
    record, given = _record(value, reading)
    if _is_forgotten(given):
        yield FORGOTTEN
        return
    record.line = number
    for field in _REFERENCES:
        if (name := given.get(field)) not in (None, ""):
            setattr(record, field, keys.of(field, str(name)))
    yield record


def _is_forgotten(given: dict[str, Any]) -> bool:
    """Any mark counts, such as the time of deletion, unless it plainly says no."""
    marks = (given[name] for name in _DELETION_MARKS if name in given)
    return plain_name(given.get("status")) in ("forgotten", "deleted") or any(
        plain_name(mark) not in ("false", "no", "0", "") for mark in marks
    )


def _record(value: object, reading: Reading) -> tuple[Record, dict[str, Any]]:
    """The memory in `value`, and the fields that concern other memories or its status."""
    whole = {"text": value} if isinstance(value, str) else shaped(value, dict[str, Any])
    rest = {name: _as_meant(each) for name, each in whole.items()}
    text = _text(rest)
    given = {
        field: rest.pop(name)
        for field in (*_REFERENCES, "key", "id", "title", "status", *_DELETION_MARKS)
        if (name := find_name(rest, field))
    }
    record = fields_of(rest, reading.dates)
    record.meta |= {name: given[name] for name in ("id", "status") if name in given}
    origin = (record.project, record.session, record.speaker, record.at and record.at.isoformat())
    record.key = str(given.get("key") or key_of("json", given.get("id"), *origin, text))
    record.text, record.title = text, str(given.get("title") or "") or None
    return record, given


def _as_meant(value: Any) -> Any:
    """Data frames write NaN for a blank, and 2.0 for the 2 in a column that has one."""
    if not isinstance(value, float):
        return value
    return None if math.isnan(value) else int(value) if value.is_integer() else value


def _text(given: dict[str, Any]) -> str:
    name = find_name(given, *TEXT_NAMES)
    value = given.pop(name) if name else ""
    text = spoken(shaped(value, list[Block | str])) if isinstance(value, list) else value
    if isinstance(text, dict) or not str(text).strip():
        raise Unreadable('The object has no text. Give it a "text" field.')
    return str(text)


class _Keys:
    """The key behind each `id` of a file, gathered on disk when a line first names another."""

    def __init__(self, objects: Objects, reading: Reading) -> None:
        self._objects = objects
        self._reading = reading
        self._table: apsw.Connection | None = None

    def of(self, field: str, name: str) -> str:
        table = self._table or self._gather()
        key: str | None = table.execute("SELECT key FROM keys WHERE id = ?", (ascii(name),)).get
        if key is None:
            raise Unreadable(
                f'"{field}" is {name!r}, which is the id or key of no readable line. Mend either.'
            )
        return key

    def close(self) -> None:
        if self._table:
            self._table.close()

    def _gather(self) -> apsw.Connection:
        self._table = table = apsw.Connection("")
        table.execute("CREATE TABLE keys (id TEXT PRIMARY KEY, key TEXT) WITHOUT ROWID")
        # What is unreadable here is reported by the pass that imports.
        with table, suppress(Unreadable):
            for _, value in self._objects():
                with suppress(Unreadable, UnicodeError):
                    record, given = _record(value, self._reading)
                    names = (ascii(str(given[name])) for name in ("id", "key") if name in given)
                    rows = [(name, record.key) for name in names]
                    table.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", rows)
        return table
