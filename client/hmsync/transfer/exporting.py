"""An export: JSON Lines that imports back whole, or Markdown to read."""

import os
from collections.abc import Iterator
from typing import Literal

import msgspec

from hmsync.api.services.transfer.snapshots import Snapshot, WithHistory
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.store import Store
from hmsync.transfer import markdown
from hmsync.transfer.files import output_path, replacing
from hmsync.transfer.records import EXPORT_FORMAT
from hmsync.transfer.reports import ExportReport

ExportFormat = Literal["jsonl", "markdown"]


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
    snapshot = Snapshot(store, space, project)
    if not snapshot.count() and project:
        raise NotFound(f"There are no memories in project {project!r}.", "See `hmsync stats`.")
    if format == "markdown":
        return markdown.sections(snapshot.in_trees())
    return (_json_line(each) for each in snapshot.with_history())


def _json_line(each: WithHistory) -> str:
    line = {
        "format": EXPORT_FORMAT,
        **msgspec.structs.asdict(each.memory),
        "user": each.user or None,
        "namespace": each.namespace or None,
        "edits": each.edits,
    }
    return _one_line(msgspec.json.encode(line).decode())


def _one_line(json: str) -> str:
    """JSON allows these in a string, but many programs end a line at them."""
    for character in "\x85\u2028\u2029":
        json = json.replace(character, f"\\u{ord(character):04x}")
    return json + "\n"
