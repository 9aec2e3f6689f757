"""Looking back: sessions, the history of a file, and what an agent was shown."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

import click

from hmsync.cli import options
from hmsync.cli.frame import command, memories, sessions
from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, memory_line, one_line, plain, when
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.memory import Memory
from hmsync.model.sessions import SessionSummary, Shown

_ID_CHARS_SHOWN = 18  # Some hosts' ids begin with the time, so a shorter start is ambiguous.


@command(sessions, "list")
@click.option("--project", type=options.project, help="Only this project; `.` is this repository.")
@options.branch
@options.since
@options.until
@click.option("--limit", type=click.IntRange(0), help="The most sessions.  [default: all]")
def list_sessions(session: Session, **filters: Any) -> None:
    """List sessions, the last active first.

    \b
    Examples:
      hmsync session list --since yesterday
      hmsync session list --project . --branch fix-login
    """
    found = session.store.sessions(**filters)
    rows = [
        (each.id[:_ID_CHARS_SHOWN], when(each.ended_at), each.branch, len(each.files), each.title)
        for each in found
    ]
    headings = ("session", "last active", "branch", "files", "title")
    session.emit_table(found, headings, rows, "No session matches.")


@command(sessions, "show")
@click.argument("id")
def show_session(session: Session, id: str) -> None:
    """Print a whole session in order, then its handoff."""
    found = session.store.session(id)
    lines = [click.style(one_line(found.title), bold=True), _origin(found)]
    for memory in [*found.memories, *filter(None, [found.handoff])]:
        kind = "handoff" if memory is found.handoff else memory.kind
        lines += ["", dim(f"{memory.short_id} · {kind} · {when(memory.at)}"), plain(memory.text)]
    session.emit(found, lines)


@command()
@click.argument("file")
@click.option("--project", type=options.project, help="Another project than this repository's.")
@click.option("--limit", type=click.IntRange(0), default=50, show_default=True)
def why(session: Session, file: str, project: str | None, limit: int) -> None:
    """Show what is known about a file, and the sessions that changed it.

    FILE is a path from here, one within the repository, or just the end of one.
    """
    from hmsync.api.services.file_history import FileHistory

    history = FileHistory(session.store)
    path, found = history.find(file, Path.cwd(), project, limit)
    lines = [memory_line(memory) for memory in found if memory.kind != "exchange"]
    changes = [memory for memory in found if memory.kind == "exchange"]
    for name, turns in groupby(changes, lambda memory: memory.session):
        summary = name and session.store.session(name)
        lines += ["", one_line(summary.title), _origin(summary)] if summary else [""]
        lines += [_change_line(turn, history.reason(turn, path)) for turn in turns]
    text = "\n".join(lines).strip()
    session.emit(found, text or f"Nothing is recorded about {one_line(path)}.")


@command()
@click.option("--session", "name", help="Another session than the latest.")
def shown(session: Session, name: str | None) -> None:
    """Show what hooks put before the agent, why, and at what cost.

    `hmsync memory mark ID useful` or `hmsync memory mark ID wrong` says what you think of an entry.
    """
    found = session.store.shown(name)
    empty = "Nothing was shown" + (" to that session." if name else " yet.")
    session.emit(found, _shown_lines(found) if found else empty)


@command(memories)
@click.argument("id")
@click.argument("verdict", type=click.Choice(["useful", "wrong", "none"]))
def mark(session: Session, id: str, verdict: Literal["useful", "wrong", "none"]) -> None:
    """Mark a memory as useful or wrong, which recall heeds."""
    memory = session.store.mark(id, None if verdict == "none" else verdict)
    effect = {
        "useful": "will rank higher",
        "wrong": "will not be shown to an agent unasked",
        "none": "has no mark",
    }[verdict]
    session.emit(memory, f"{memory.short_id} {effect}: {one_line(memory.title)}")


def _origin(summary: SessionSummary) -> str:
    parts = [
        f"session {summary.id}",
        summary.host,
        summary.branch,
        when(summary.started_at),
        counted(summary.exchanges, "exchange"),
    ]
    return dim(one_line(" · ".join(filter(None, parts))))


def _change_line(exchange: Memory, reason: str) -> str:
    return f"  {click.style(exchange.short_id, fg='cyan')}  {one_line(reason or exchange.title)}"


def _shown_lines(found: list[Shown]) -> Iterator[str]:
    for (at, moment), entries in groupby(found, lambda entry: (entry.at, entry.moment)):
        yield click.style(f"{when(at)}  {moment}", bold=True)
        for entry in entries:
            notes = [
                entry.why,
                counted(entry.tokens, "token"),
                entry.mark and f"marked {entry.mark}",
            ]
            id = click.style(entry.id[:SHORT_ID_CHARS], fg="cyan")
            yield f"  {id}  {dim(one_line(' · '.join(filter(None, notes))))}"
            yield "    " + plain(entry.text).replace("\n", "\n  ")
    total = counted(sum(entry.tokens for entry in found), "token")
    yield f"\nSession {one_line(found[0].session)} was shown {total}."
