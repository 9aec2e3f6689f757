"""Company spaces: making and leaving them, sharing into them, and announcing to them."""

import shlex

import click

from hmsync.cli import options
from hmsync.cli.frame import command, group, memories
from hmsync.cli.session import Session
from hmsync.cli.syncing import note_if_unsent, take_unseen_announcements
from hmsync.cli.text import dim, memory_line, one_line, plain, when
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.memory import PERSONAL

space = group("space", "Create, run and leave company spaces.")


@command(space)
@click.argument("name")
def create(session: Session, name: str) -> None:
    """Start a company space, on the relays of your personal one."""
    created = session.store.create_space(name)
    shown = one_line(created.name)
    session.emit(
        created,
        f"Created {shown}. Invite people with `hmsync invite --space {shlex.quote(shown)}`.",
    )


@command(space, "list")
def list_spaces(session: Session) -> None:
    """List the spaces on this device."""
    spaces = session.store.spaces()
    rows = [(s.name, s.role, s.members, s.devices, len(s.relays)) for s in spaces]
    session.emit_table(spaces, ("space", "role", "members", "devices", "relays"), rows, "")


@command(space)
@click.argument("name")
@options.yes
def leave(session: Session, name: str, yes: bool) -> None:
    """Leave a space, on all your devices. What you wrote stays with the others.

    Leaving `personal` disconnects only this device, and keeps its memories.
    """
    also = _leaving_also_does(session, name)
    # Naming the space is consent enough for a script, and an invite undoes it.
    session.confirm(one_line(f"Leave {name}?{also}"), yes=yes or not session.can_ask)
    report = session.store.leave_space(name)
    session.emit(report, one_line(f"Left {name}.{also}"))
    note_if_unsent(session, report)


@command(memories)
@click.argument("id")
@click.option("--space", required=True, help="The space to copy it into.")
@click.option("--tree", is_flag=True, help="Also copy the memories under it.")
def share(session: Session, id: str, space: str, tree: bool) -> None:
    """Copy a memory into another space. Correcting it later corrects the copy."""
    pull_before_writing(session, space)
    copy = session.store.share(id, space, tree=tree)
    session.emit(copy, memory_line(copy))
    if copy.space != space:
        session.note(one_line(f"Proposed to {space}. It is personal until an admin accepts."))


@command(space)
@click.option("--message", required=True, help="The text, or `-` for standard input.")
@options.space
@click.option("--days", type=click.IntRange(1), default=7, show_default=True, help="Its lifetime.")
def announce(session: Session, message: str, space: str, days: int) -> None:
    """Tell every device and agent of a space something, once."""
    news = session.store.announce(options.text_or_input(message), space=space, days=days)
    session.emit(news, f"Announced in {one_line(space)}, until {when(news.expires)}.")


@command(space)
def announcements(session: Session) -> None:
    """List the announcements that have not expired."""
    current = session.store.announcements()
    lines = [
        dim(one_line(f"{when(news.at)}, {news.author} in {news.space}"))
        + f"\n{plain(news.message)}"
        for news in current
    ]
    session.emit(current, lines or "No announcements.")
    if not session.json:
        take_unseen_announcements(session)


def pull_before_writing(session: Session, space: str) -> None:
    """An admin may have just required review. A write that did not know would only be held."""
    from hmsync.api.services.syncing import Syncing

    if space != PERSONAL:
        Syncing(session.store).pull_now()


def _leaving_also_does(session: Session, name: str) -> str:
    if name == PERSONAL:
        personal, *companies = session.store.spaces()
        lost = ", ".join(space.name for space in companies if space.role)
        has_others = personal.devices > 1
        return f" Your other devices then put this one out of {lost} too." * bool(
            lost and has_others
        )
    others = ", ".join(_other_devices(session, name))
    return others and (
        f" That is on all your devices, so also on {others}. Whatever is unsent there"
        " reaches nobody, and coming back takes a new invite."
    )


def _other_devices(session: Session, name: str) -> list[str]:
    """The rest of this person's devices, which leave a company space along with this one."""
    devices = session.store.devices(space=name)
    me = next((device.member for device in devices if device.this), None)
    others = (device for device in devices if device.member == me and not device.this)
    return [f"{device.name or 'device'} ({device.id[:SHORT_ID_CHARS]})" for device in others]
