"""Layers 0 and 1: raw signals, and what each session is working on."""

from collections.abc import Sequence

import click

from hmsync.cli import options
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.model.memory import Memory

working = group("working", "Short-term memory, which stays on this device.")
_session = click.option("--session", "name", help="The session that it belongs to.")
_project = click.option("--project", type=options.project, help="`.` is this repository.")


@command(working)
@click.argument("text")
@_session
@_project
def sense(session: Session, text: str, name: str | None, project: str | None) -> None:
    """Put a raw signal in the ring of the last 64."""
    memory = session.store.sense(options.text_or_input(text), session=name, project=project)
    _show(session, memory, [memory])


@command(working)
@click.argument("text")
@_session
@_project
def hold(session: Session, text: str, name: str | None, project: str | None) -> None:
    """Put TEXT in a session's working memory. An eighth item makes the stalest an episode.

    \b
    Example:
      hmsync working hold "The failing test is test_refund" --session fix-refunds
    """
    memory = session.store.hold(options.text_or_input(text), session=name, project=project)
    _show(session, memory, [memory])


@command(working, "list")
@click.option("--session", "name", help="Only this session.")
def list_working(session: Session, name: str | None) -> None:
    """List working items, then raw signals."""
    items = [*session.store.list(layer=1, session=name), *session.store.list(layer=0, session=name)]
    _show(session, items, items)


@command(working)
@click.argument("id")
def rehearse(session: Session, id: str) -> None:
    """Attend to an item. A signal becomes a working item, and that, in time, an episode."""
    memory = session.store.rehearse(id)
    _show(session, memory, [memory])


@command(working)
@click.option("--session", "name", help="The session that has ended.")
@click.option("--discard", is_flag=True, help="Let its items go.")
def release(session: Session, name: str | None, discard: bool) -> None:
    """End a session, and keep its working items as episodes."""
    items = session.store.release(name, keep=not discard)
    _show(session, items, items)


def _show(session: Session, value: object, memories: Sequence[Memory]) -> None:
    rows = [(each.short_id, _place(each), each.session, each.title) for each in memories]
    session.emit_table(value, ("id", "layer", "session", "title"), rows, "No items.")


def _place(memory: Memory) -> str:
    if memory.status == "forgotten":
        return "discarded"
    return ("sensory", "working", "episodic")[min(memory.layer, 2)]
