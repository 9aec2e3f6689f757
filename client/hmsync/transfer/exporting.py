"""An export: JSON Lines that imports back whole, or Markdown to read."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from hmsync.api.services.transfer.snapshots import InTree, Snapshot, WithHistory
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.exchanges import HANDOFF_TAG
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
    kind: str | Sequence[str] | None = None,
    conversations: bool | None = None,
) -> ExportReport:
    """Write an export, which is not encrypted. It is Markdown if `path` ends in .md.

    In a git repository it leaves out exchanges and handoffs, unless `conversations` is true or
    `kind` names "exchange".
    """
    target = output_path(path, store.home)
    format = format or ("markdown" if target.suffix.lower() in (".md", ".markdown") else "jsonl")
    report = ExportReport(str(target), format, 0)
    if conversations is None:
        conversations = not is_in_repository(target) or "exchange" in _kinds(kind)

    snapshot = _snapshot(store, format, space, project, kind)
    pieces = _pieces(snapshot, format, report, conversations=conversations)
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
    kind: str | Sequence[str] | None = None,
    conversations: bool = True,
) -> Iterator[str]:
    """An export as one piece of text a memory, each ending in a newline, from one snapshot.

    A store from `for_user` gives that user's memories. Any other gives everyone's.
    """
    snapshot = _snapshot(store, format, space, project, kind)
    return _pieces(snapshot, format, ExportReport("", format, 0), conversations=conversations)


def is_in_repository(file: Path) -> bool:
    return any((folder / ".git").exists() for folder in file.resolve().parents)


def _kinds(kind: str | Sequence[str] | None) -> Sequence[str]:
    return [kind] if isinstance(kind, str) else kind or ()


def _snapshot(
    store: Store,
    format: str,
    space: str | None,
    project: str | None,
    kind: str | Sequence[str] | None,
) -> Snapshot:
    if format not in ("jsonl", "markdown"):
        raise InvalidInput(f"There is no export format {format!r}.", "Use jsonl or markdown.")
    if project and not Snapshot(store, space, project).count():
        raise NotFound(
            f"There are no memories in project {project!r}.", "See `hmsync memory stats`."
        )
    return Snapshot(store, space, project, _kinds(kind))


def _pieces(
    snapshot: Snapshot, format: str, report: ExportReport, *, conversations: bool
) -> Iterator[str]:
    def is_wanted(each: InTree | WithHistory) -> bool:
        is_conversation = each.memory.kind == "exchange" or HANDOFF_TAG in each.memory.tags
        report.left_out += is_conversation and not conversations
        return conversations or not is_conversation

    if format == "markdown":
        return markdown.sections(filter(is_wanted, snapshot.in_trees()))
    return map(_json_line, filter(is_wanted, snapshot.with_history()))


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
