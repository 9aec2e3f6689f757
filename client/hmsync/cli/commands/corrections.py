"""Ending facts that have stopped being true."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from hmsync.cli import options
from hmsync.cli.frame import Section, command
from hmsync.cli.session import Session
from hmsync.cli.text import dim, memory_line, one_line
from hmsync.lifecycle.reports import Doubt


@command(Section.LIFECYCLE)
@click.argument("old")
@click.argument("new")
def supersede(session: Session, old: str, new: str) -> None:
    """Let the memory NEW replace OLD. `hmsync restore OLD` takes that back."""
    memory = session.store.supersede(old, new)
    session.emit(memory, memory_line(memory))


@command(Section.LIFECYCLE)
@click.argument("id")
@click.option("--at", type=options.time, help="When it stopped being true, if not now.")
def invalidate(session: Session, id: str, at: datetime | None) -> None:
    """End a fact that has no replacement. `search --as-of` still finds it."""
    memory = session.store.invalidate(id, at=at)
    session.emit(memory, memory_line(memory))


@command(Section.LIFECYCLE)
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True)
def doubts(session: Session, limit: int) -> None:
    """List the possible corrections that sleep was not sure of."""
    found = session.store.doubts(limit=limit)
    session.emit(found, _doubt_lines(found) if found else "No doubts.")


@command(Section.LIFECYCLE)
@click.argument("doubt")
@click.option("--replace", is_flag=True, help="The new memory replaces the old.")
@click.option("--keep-both", is_flag=True, help="Both are true. You will not be asked again.")
def settle(session: Session, doubt: str, replace: bool, keep_both: bool) -> None:
    """Settle a DOUBT that `hmsync doubts` lists."""
    if replace == keep_both:
        raise click.UsageError("Give either --replace or --keep-both.")
    settled = session.store.settle(doubt, replace=replace)
    session.emit(settled, f"Retired: {one_line(settled.old_text)}" if replace else "Kept both.")


def _doubt_lines(found: Sequence[Doubt]) -> Iterator[str]:
    for doubt in found:
        yield f"{click.style(doubt.id, fg='cyan')}  {dim(doubt.reason)}"
        yield f"  old: {one_line(doubt.old_text)}"
        yield f"  new: {one_line(doubt.new_text)}"
    yield dim("Settle each with `hmsync settle DOUBT --replace` or `--keep-both`.")
