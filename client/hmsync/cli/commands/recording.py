"""Keeping part of a session out of memory: pausing it, and erasing its last turn."""

import click

from hmsync.cli import options
from hmsync.cli.frame import command, sessions
from hmsync.cli.session import Session
from hmsync.cli.text import one_line

_id = click.argument("id", required=False)


@command(sessions)
@_id
def pause(session: Session, id: str | None) -> None:
    """Stop recording one session, from the turn that is running.

    Without ID, it is this project's latest session. Recall goes on. An import leaves the paused
    turns out too, on any of your devices.
    """
    from hmsync.agents import privacy

    name = privacy.find_session(session.store, id)
    privacy.pause(session.store, name)
    line = f"Session {one_line(name)} is not recorded until `hmsync session resume`."
    session.emit({"id": name, "paused": True}, line)


@command(sessions)
@_id
def resume(session: Session, id: str | None) -> None:
    """Record a paused session again, from its next turn."""
    from hmsync.agents import privacy

    name = privacy.find_session(session.store, id)
    privacy.resume(session.store, name)
    session.emit({"id": name, "paused": False}, f"Session {one_line(name)} is recorded.")


@command(sessions, "erase-last")
@_id
@options.yes
def erase_last(session: Session, id: str | None, yes: bool) -> None:
    """Erase a session's last turn for good, on every device.

    Without ID, it is this project's latest session. What was learned from the turn goes with it,
    and an import does not bring it back. The host's own transcript is not changed.
    """
    from hmsync.agents import privacy

    exchange = privacy.last_turn(session.store, privacy.find_session(session.store, id))
    title = one_line(exchange.title)
    session.confirm(f"Erase “{title}” for good?", yes=yes)
    privacy.erase(session.store, exchange)
    session.emit({"id": exchange.id, "session": exchange.session}, f"Erased “{title}”.")
