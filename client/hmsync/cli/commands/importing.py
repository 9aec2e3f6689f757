"""`hmsync import`."""

import gc
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from hmsync.cli import options
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, one_line

if TYPE_CHECKING:
    from hmsync.transfer import ImportReport

_NOTICES_SHOWN = 50


@command(name="import")
@click.argument("path")
@click.option("--space", help="Import into this space. The default is personal.")
@click.option("--project", type=options.project, help="File everything under this project.")
@click.option("--dates", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2026.")
@click.option("--dry-run", is_flag=True, help="Report what would happen, and change nothing.")
@click.option("--include-purged", is_flag=True, help="Also bring back what was purged here.")
def import_(session: Session, path: str, **chosen: Any) -> None:
    """Bring in transcripts, chat exports, notes or other stores.

    PATH is a file, a folder, a zip, or - for standard input. These are told apart by content:
    transcripts of Claude Code, Codex, Gemini CLI, Pi, Cursor and SpecStory, ChatGPT and Claude.ai
    exports, Markdown, plain text, CSV, JSON Lines, the stores of hmem, hm-arch and SCM, and
    hmsync's own exports. CLAUDE.md, AGENTS.md and the like give rules, and importing one again
    retires those that have left it.

    Credentials are redacted. Stop it whenever you like: running it again adds only what is missing.

    \b
    Examples:
      hmsync import ~/.claude/projects --dry-run
      hmsync import chatgpt-export.zip
      hmsync import CLAUDE.md --project .
    """
    from hmsync import transfer
    from hmsync.agents.background import client as background

    store = session.store
    gc.freeze()  # or each of the many collections would look through every loaded module again
    with session.progress("Importing") as show:
        # A running count rather than a bar: a stream's total is not known until its end.
        chosen["progress"] = lambda so_far: show(so_far.added + so_far.already_present, None)
        if path == "-":
            stdin = sys.stdin.buffer
            report = transfer.import_stream(store, stdin, "-", **chosen)
        else:
            report = transfer.import_path(store, path, **chosen)
    if not report.dry_run and report.added + report.updated + report.retired:
        background.wake(session.home)  # It embeds and sends them after this command has ended.
    session.emit(report, _summary(report, path))
    for notice in report.warnings[:_NOTICES_SHOWN]:
        session.note(f"Warning: {one_line(notice)}")
    if report.failed:
        raise transfer.ImportFailed(_failures(report), "Importing again adds only what is missing.")
    if not report.files:
        raise transfer.ImportFailed(
            f"{path} holds nothing that can be imported.",
            "See `hmsync import --help` for the formats.",
        )


def _failures(report: "ImportReport") -> str:
    lines = [one_line(notice) for notice in report.problems[:_NOTICES_SHOWN]]
    if report.failed == 1:
        return lines[0]
    if report.failed > len(lines):
        lines.append(f"And {report.failed - len(lines):,} more, which --json lists.")
    return "\n  ".join([f"{report.failed:,} parts could not be read.", *lines])


def _summary(report: "ImportReport", path: str) -> Iterator[str]:
    files = ", ".join(counted(count, f"{name} file") for name, count in report.files.items())
    added = counted(report.added, "memory", "memories")
    yield f"{'Would add' if report.dry_run else 'Added'} {added}{files and ' from '}{files}."
    for count, what in (
        (report.updated, "brought up to date"),
        (report.already_present, "already here"),
        (report.retired, "retired, as their file no longer has them"),
        (report.redacted, "with a credential redacted"),
    ):
        if count:
            yield f"{count:>9,} {what}"
    for skipped in report.skipped:
        inside = one_line(skipped.first_file.removeprefix(str(Path(path))).lstrip("/\\"))
        where = inside and dim(f" ({inside}{', …' if skipped.count > 1 else ''})")
        yield f"{skipped.count:>9,} skipped: {skipped.reason}{where}"
