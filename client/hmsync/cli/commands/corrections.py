"""Ending facts that have stopped being true, and answering what sleep was not sure of."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import click

from hmsync.api.services.reports import Doubt
from hmsync.cli import options
from hmsync.cli.commands.sleep import sleep
from hmsync.cli.frame import command, memories
from hmsync.cli.session import Session
from hmsync.cli.text import dim, memory_line, one_line
from hmsync.model.memory import Memory
from hmsync.model.statements import PROPOSED_KIND


@command(memories)
@click.argument("old")
@click.argument("new")
def supersede(session: Session, old: str, new: str) -> None:
    """Let the memory NEW replace OLD. `hmsync memory restore OLD` takes that back."""
    memory = session.store.supersede(old, new)
    session.emit(memory, memory_line(memory))


@command(memories)
@click.argument("id")
@click.option("--at", type=options.time, help="When it stopped being true, if not now.")
def invalidate(session: Session, id: str, at: datetime | None) -> None:
    """End a fact that has no replacement. `search --as-of` still finds it."""
    memory = session.store.invalidate(id, at=at)
    session.emit(memory, memory_line(memory))


@command(sleep)
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True)
@click.option("--project", type=options.project, help="Only this project's statements.")
@click.option("--statements", is_flag=True, help="Leave out corrections. With --json, list these.")
@click.option("--ask", "-a", is_flag=True, help="Go through the statements, with one key for each.")
def doubts(session: Session, limit: int, project: str | None, statements: bool, ask: bool) -> None:
    """List the corrections and statements that sleep was not sure of.

    Agents are not given a statement until you keep it, or say it again in another session.
    """
    waiting = session.store.unconfirmed(project=project, limit=limit)
    if ask:
        _ask_about(session, waiting)
        return
    found = [] if statements else session.store.doubts(limit=limit)
    lines = [*(_doubt_lines(found) if found else ()), *_statement_lines(waiting)]
    session.emit(waiting if statements else found, lines or "No doubts.")


@command(sleep)
@click.argument("doubt")
@click.option("--replace", is_flag=True, help="The new memory replaces the old.")
@click.option("--keep-both", is_flag=True, help="Both are true. You will not be asked again.")
@click.option("--keep", is_flag=True, help="The statement lasts, so agents are given it.")
@click.option("--drop", is_flag=True, help="Forget the statement.")
def resolve(
    session: Session, doubt: str, replace: bool, keep_both: bool, keep: bool, drop: bool
) -> None:
    """Answer a DOUBT that `hmsync sleep doubts` lists."""
    if replace + keep_both + keep + drop != 1:
        raise click.UsageError(
            "Give --replace or --keep-both for a correction, or --keep or --drop for a statement."
        )
    if keep or drop:
        memory = session.store.confirm(doubt) if keep else session.store.reject(doubt)
        session.emit(
            memory, f"{f'Kept as a {memory.kind}' if keep else 'Dropped'}: {one_line(memory.text)}"
        )
    else:
        settled = session.store.settle(doubt, replace=replace)
        session.emit(settled, f"Retired: {one_line(settled.old_text)}" if replace else "Kept both.")


def _ask_about(session: Session, waiting: Sequence[Memory]) -> None:
    if not session.can_ask:
        raise click.UsageError(
            "--ask needs a terminal. Use `hmsync sleep resolve ID --keep` or --drop."
        )
    answers = {"k": (session.store.confirm, "Kept."), "d": (session.store.reject, "Dropped.")}
    session.say(
        dim("k keeps, d drops, q quits, and any other key skips.") if waiting else "No doubts."
    )
    for memory in waiting:
        session.say(_statement_line(memory))
        key = click.getchar().lower()
        if key == "q":
            return
        if key in answers:
            answers[key][0](memory.id)
        session.say(dim(f"  {answers[key][1] if key in answers else 'Skipped.'}"))


def _statement_lines(waiting: Sequence[Memory]) -> Iterator[str]:
    yield from map(_statement_line, waiting)
    if waiting:
        yield dim(
            "Answer with `hmsync sleep doubts --ask`,"
            " or `hmsync sleep resolve ID --keep` or `--drop`."
        )


def _statement_line(memory: Memory) -> str:
    about = one_line(f"{memory.meta.get(PROPOSED_KIND, 'fact')}? {memory.project or ''}")
    return f"{click.style(memory.short_id, fg='cyan')}  {one_line(memory.text)}  {dim(about)}"


def _doubt_lines(found: Sequence[Doubt]) -> Iterator[str]:
    for doubt in found:
        yield f"{click.style(doubt.id, fg='cyan')}  {dim(doubt.reason)}"
        yield f"  old: {one_line(doubt.old_text)}"
        yield f"  new: {one_line(doubt.new_text)}"
    yield dim("Answer each with `hmsync sleep resolve DOUBT --replace` or `--keep-both`.")
