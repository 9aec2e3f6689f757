"""Sleeping, seeing what sleep changed, and undoing it."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from hmsync.api.services.reports import Change, SleepMode, SleepReport
from hmsync.cli import options
from hmsync.cli.frame import command, with_subcommands
from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, one_line, when

_CHANGES_SHOWN = 20


@with_subcommands
@command()
@click.option("--light", "mode", flag_value="light", help="Leave out patterns and purging.")
@click.option("--deep", "mode", flag_value="deep", default=True, help="Do everything (default).")
@click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")
def sleep(session: Session, mode: SleepMode, dry_run: bool) -> None:
    """Merge duplicates, resolve corrections and learn what lasts.

    A deep sleep also finds patterns. No text is ever rewritten,
    and `hmsync sleep undo` takes back any change.

    \b
    Example:
      hmsync sleep --dry-run
    """
    report = session.store.sleep(mode, dry_run=dry_run)
    session.emit(report, _report_lines(report))
    for notice in report.notices:
        session.note(one_line(notice))


@command(sleep)
@click.option("--since", type=options.time, help="Every sleep from this date or time.")
@click.option("--limit", type=click.IntRange(0), default=100, show_default=True)
def report(session: Session, since: datetime | None, limit: int) -> None:
    """Show what sleep last learned and changed, and what waits for you."""
    summary = session.store.wake_summary(since=since, limit=limit)
    lines = [
        one_line(summary.text),
        *_change_lines(summary.changes),
        *map(one_line, summary.notices),
    ]
    session.emit(summary, [*lines, dim(f"Last slept: {when(summary.slept_at)}")])


@command(sleep)
@click.argument("change")
def undo(session: Session, change: str) -> None:
    """Take back a CHANGE that `hmsync sleep report` lists. Sleep will not make it again."""
    undone = session.store.undo(change)
    session.emit(undone, _change_lines([undone]))


def _report_lines(report: SleepReport) -> Iterator[str]:
    from hmsync.api.services.lifecycle_reports import in_words, waiting

    counts = report.counts | ({"purged": len(report.purged)} if report.purged else {})
    read = counted(report.examined, "new memory", "new memories")
    opening = "Dry run, with nothing changed. Sleep" if report.dry_run else "Sleep"
    yield f"{opening} read {read} and {'would have ' * report.dry_run}{in_words(counts)}."
    shown = sorted(report.changes, key=lambda change: change.action == "archived")[:_CHANGES_SHOWN]
    yield from _change_lines(shown)
    if more := len(report.changes) - len(shown):
        yield dim(f"And {more:,} more. Add --json for all of them.")
    if report.dry_run:
        yield from (
            f"doubt: {one_line(d.old_text)} / {one_line(d.new_text)}" for d in report.doubts
        )
    else:
        yield from waiting(len(report.doubts), report.reviews_due, report.unconfirmed)


def _change_lines(changes: Sequence[Change]) -> Iterator[str]:
    for change in changes:
        other = f", see {change.other[:8]}" if change.other else ""
        note = f"{change.memory[:8]}: {change.reason}{other}" + " (undone)" * change.undone
        yield (
            f"{click.style(change.id, fg='cyan')}  {change.action:<10}  "
            f"{one_line(change.title)}  {dim(note)}"
        )
