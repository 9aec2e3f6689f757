"""Writing and reading memories by id."""

import os
from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import asdict

from hmsync.cli import options
from hmsync.cli.commands.spaces import pull_before_writing
from hmsync.cli.frame import command, memories
from hmsync.cli.session import Session
from hmsync.cli.syncing import erasure_lines
from hmsync.cli.text import dim, memory_details, memory_line, one_line, plain, when
from hmsync.model.errors import InvalidInput
from hmsync.model.memory import PERSONAL, Memory, Tree

_ROWS_SHOWN = 50

_fields = options.together(
    click.option("--kind", help="Such as note, fact, decision, lesson, rule or task."),
    click.option("--title", help="One line, in place of the text's first."),
    click.option("--project", type=options.project, help="Its project; `.` is this repository."),
    click.option("--tag", "tags", multiple=True, help="A tag. Repeat it for more."),
    click.option("--importance", type=click.FloatRange(0, 1), help="From 0 to 1."),
    click.option("--pin/--no-pin", "pinned", default=None, help="A pinned memory never fades."),
    click.option("--parent", metavar="ID", help="The memory that it goes under."),
    click.option("--at", type=options.time, help="When it happened or became true."),
    click.option("--valid-until", type=options.time, help="When it stops being true."),
)


@command(news=True)
@click.argument("text")
@_fields
@click.option("--session", "session_name", help="The session that it belongs to.")
@click.option("--speaker", help="Who said it.")
@click.option("--replaces", metavar="ID", help="The memory that this one corrects.")
@click.option("--key", help="A name of your own for it, which makes a retry harmless.")
@options.space
def add(session: Session, text: str, **fields: Any) -> None:
    """Remember TEXT, or standard input if it is `-`.

    \b
    Examples:
      hmsync add "We chose Postgres for orders" --kind decision --project shop
      git log -1 | hmsync add - --tag release
    """
    text = options.text_or_input(text)
    pull_before_writing(session, fields["space"])
    memory = session.store.add(text, **options.given(fields))
    session.emit({**asdict(memory), "candidates": memory.candidates}, memory_line(memory))
    if memory.space != fields["space"]:
        session.note(
            one_line(f"Proposed to {fields['space']}. It is personal until an admin accepts.")
        )
    if memory.candidates and not session.json:
        session.note("It may replace one of these:")
        for candidate in memory.candidates:
            session.note(f"  {memory_line(candidate)}")


@command(name="list", news=True)
@options.filters
@click.option(
    "--status",
    type=click.Choice(["active", "superseded", "forgotten", "any"]),
    help="Active unless given.",
)
@click.option("--limit", type=click.IntRange(0), default=_ROWS_SHOWN, show_default=True)
@click.option("--all", "everything", is_flag=True, help="Lift the limit.")
def list_memories(session: Session, limit: int, everything: bool, **filters: Any) -> None:
    """List memories, newest first.

    \b
    Example:
      hmsync list --project . --kind decision
    """
    filters = options.given(filters)
    memories = session.store.list(limit=None if everything else limit, **filters)
    session.emit(memories, map(memory_line, memories) if memories else "No memories.")
    if not everything and len(memories) == limit < (total := session.store.count(**filters)):
        session.note(dim(f"These are {limit:,} of {total:,}. Add --all for the rest."))


@command(news=True)
@click.argument("id")
def show(session: Session, id: str) -> None:
    """Show a memory whole. The start of its ID is enough."""
    memory = session.store.get(id)
    session.emit(memory, memory_details(memory))


@command(memories, news=True)
@click.argument("id")
@click.option("--depth", type=click.IntRange(0), default=10, show_default=True)
def tree(session: Session, id: str, depth: int) -> None:
    """Show the titles of a memory and of those under it."""
    root = session.store.tree(id, depth=depth)
    session.emit(root, _outline(root, indent=""))


@command(memories, news=True)
@click.argument("id")
def history(session: Session, id: str) -> None:
    """Show every version of a memory, its corrections, and who did what."""
    versions = session.store.history(id)
    session.emit(versions, _history_lines(session, id, versions))


@command(news=True)
@click.argument("id")
@click.option("--text", help="The new text, or `-` for standard input.")
@_fields
@click.option(
    "--clear",
    multiple=True,
    type=click.Choice(["title", "project", "tags", "parent", "valid-until"]),
    help="Empty this field.",
)
def edit(session: Session, id: str, clear: tuple[str, ...], **fields: Any) -> None:
    """Change a memory. Its earlier texts stay in its history.

    --tag replaces all of its tags. A new text settles a conflict.

    \b
    Example:
      hmsync edit 3fa85f64 --text "We chose Postgres 17 for orders" --pin
    """
    changes = {name.replace("-", "_"): None for name in clear} | options.given(fields)
    if not changes:
        raise click.UsageError("Say what to change, such as --text.")
    if "text" in changes:
        changes["text"] = options.text_or_input(fields["text"])
    memory = session.store.edit(id, **changes)
    session.emit(memory, memory_line(memory))


@command(news=True)
@click.argument("id")
@click.option("--purge", is_flag=True, help="Erase it for good, on every device and relay.")
@options.yes
def forget(session: Session, id: str, purge: bool, yes: bool) -> None:
    """Hide a memory. `hmsync memory restore` brings it back for 30 days."""
    if not purge:
        memory = session.store.forget(id)
        session.emit(memory, f"Forgotten. To undo it: hmsync memory restore {memory.short_id}")
        return
    title = one_line(session.store.get(id).title)
    session.confirm(f"Erase “{title}” and all that was derived from it, for good?", yes=yes)
    memory = session.store.forget(id, purge=True)
    erasure = session.store.confirm_erasure(space=memory.space)
    session.emit(
        {**asdict(memory), "erasure": erasure}, ["Purged.", *erasure_lines(session, erasure)]
    )


@command(memories, news=True)
@click.argument("id")
def restore(session: Session, id: str) -> None:
    """Bring back a forgotten or superseded memory."""
    if not id.isalnum() and os.path.isfile(id):  # noqa: PTH113 - any text may be given
        raise InvalidInput(
            "That is a file, not a memory's id.", "Use `hmsync home restore-backup`."
        )
    memory = session.store.restore(id)
    session.emit(memory, memory_line(memory))


def _history_lines(session: Session, id: str, versions: list[Memory]) -> Iterator[str]:
    from hmsync.api.services.authorship import Authorship

    shared = versions[-1].space != PERSONAL
    for version in versions:
        editors = f", edited by {', '.join(version.edited_by)}" if version.edited_by else ""
        by = one_line(f"by {version.author}{editors}") if shared else ""
        yield dim(f"{version.short_id}  {when(version.updated_at)}  {version.status}  {by}".strip())
        yield plain(version.text) + "\n"
    for revision in Authorship(session.store).revisions(id) if shared else ():
        yield f"{dim(when(revision.at))}  {one_line(revision.by)} {revision.what}"


def _outline(node: Tree, indent: str) -> Iterator[str]:
    unread = node.child_count - len(node.children)
    yield indent + memory_line(node.memory) + (dim(f"  (+{unread} under it)") if unread else "")
    for child in node.children:
        yield from _outline(child, indent + "  ")
