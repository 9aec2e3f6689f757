"""An export: JSON Lines that imports back whole, or Markdown to read."""

import os
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Literal

import apsw
import msgspec

from hmsync.api.inside import Inside
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.filters import OWNER, Filters, parse_filters
from hmsync.storage.core import Core
from hmsync.storage.database import Database
from hmsync.storage.reader import Reader
from hmsync.storage.spaces import Spaces
from hmsync.store import Store
from hmsync.transfer import markdown
from hmsync.transfer.export_format import edit_to_json
from hmsync.transfer.files import output_path, replacing
from hmsync.transfer.records import EXPORT_FORMAT
from hmsync.transfer.reports import ExportReport

ExportFormat = Literal["jsonl", "markdown"]

_ROWS_AT_ONCE = 100


def export(
    store: Store,
    path: str | os.PathLike[str],
    *,
    format: ExportFormat | None = None,
    space: str | None = None,
    project: str | None = None,
) -> ExportReport:
    """Write an export, which is not encrypted. It is Markdown if `path` ends in .md."""
    target = output_path(path, store.home)
    format = format or ("markdown" if target.suffix.lower() in (".md", ".markdown") else "jsonl")
    report = ExportReport(str(target), format, 0)
    pieces = export_lines(store, format=format, space=space, project=project)
    with replacing(target) as file:
        for piece in pieces:
            file.write(piece.encode())
            report.memories += 1
    return report


def export_lines(
    store: Store,
    *,
    format: ExportFormat = "jsonl",
    space: str | None = None,
    project: str | None = None,
) -> Iterator[str]:
    """An export as one piece of text a memory, each ending in a newline, from one snapshot.

    A store from `for_user` gives that user's memories. Any other gives everyone's.
    """
    if format not in ("jsonl", "markdown"):
        raise InvalidInput(f"There is no export format {format!r}.", "Use jsonl or markdown.")
    inside = Inside(store)
    device, scope = inside.pulled(), inside.scope
    filters = parse_filters(
        {"space": space, "project": project, "status": "any", "layer": tuple(range(7))},
        None if scope == OWNER else scope,
    )
    if not device.core.reader.count(filters) and project:
        raise NotFound(f"There are no memories in project {project!r}.", "See `hmsync stats`.")
    return _from_snapshot(device.core, filters, format)


def _from_snapshot(core: Core, filters: Filters, format: ExportFormat) -> Iterator[str]:
    # A database of its own, so that a caller who uses the store meanwhile is not in this snapshot.
    with closing(Database(core.db.path, core.secret)) as db, db.read() as connection:
        reader = Reader(db, Spaces(db), core.clock)
        write = markdown.sections if format == "markdown" else _json_lines
        yield from write(reader, connection, filters)


def _json_lines(reader: Reader, connection: apsw.Connection, filters: Filters) -> Iterator[str]:
    condition, values = reader.where(filters)
    found = connection.execute(
        f"SELECT row, space, user, namespace FROM memories AS m NOT INDEXED WHERE {condition}"
        " ORDER BY row",
        values,
    )
    while places := list(islice(found, _ROWS_AT_ONCE)):
        memories = reader.memories(row for row, *_ in places)
        for row, space, user, namespace in places:
            memory = memories[row]
            bodies = connection.execute(
                "SELECT body FROM edits WHERE memory = ? AND space = ? ORDER BY sequence",
                (memory.id, space),
            )
            line = {
                "format": EXPORT_FORMAT,
                **msgspec.structs.asdict(memory),
                "user": user or None,
                "namespace": namespace or None,
                "edits": [edit_to_json(body) for (body,) in bodies],
            }
            yield _one_line(msgspec.json.encode(line).decode())


def _one_line(json: str) -> str:
    """JSON allows these in a string, but many programs end a line at them."""
    for character in "\x85\u2028\u2029":
        json = json.replace(character, f"\\u{ord(character):04x}")
    return json + "\n"
