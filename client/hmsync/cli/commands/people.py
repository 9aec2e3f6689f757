"""Who and what may reach a space: its devices, its members, and what the removed left behind."""

from collections.abc import Iterator

import click

from hmsync.cli import options
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.cli.syncing import note_if_unsent
from hmsync.cli.text import counted, dim, one_line
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.memory import PERSONAL, title_of
from hmsync.model.sync_reports import HeldEntry, Role, RosterChange

device = group("device", "List, rename and remove devices.")
member = group("member", "List, remove and change the members of a space.")
held = group("held", "Review what removed devices wrote last.", device)


_force = click.option(
    "--force", is_flag=True, help="Go ahead offline. What they wrote meanwhile is held for review."
)


@command(device, "list")
@options.space
def list_devices(session: Session, space: str) -> None:
    """List the devices of a space."""
    devices = session.store.devices(space=space)
    rows = [(d.id[:SHORT_ID_CHARS], d.name, d.member, "this one" * d.this) for d in devices]
    session.emit_table(devices, ("id", "device", "member", ""), rows, "No devices.")


@command(device, "remove")
@click.argument("id")
@options.space
@options.recovery_key(help="Makes it final if the device is senior.")
@_force
@options.yes
def remove_device(
    session: Session, id: str, space: str, recovery_key: str | None, force: bool, yes: bool
) -> None:
    """Lock a device out, and change the keys. It keeps what it already has.

    One removed from `personal` leaves your other spaces too.

    \b
    Example, with an ID from `hmsync device list`:
      hmsync device remove 9c1e04b7
    """
    session.confirm(f"Remove device {one_line(id)} for good?", yes=yes)
    change = session.store.remove_device(id, space=space, recovery_key=recovery_key, force=force)
    if not change.final and not yes and session.can_ask:
        session.note(one_line(change.advice))
        if words := click.prompt("Recovery key (Enter to skip)", "", show_default=False, err=True):
            change = session.store.remove_device(id, space=space, recovery_key=words, force=force)
    _report(session, change, "Removed the device. It cannot read what is written from now on.")


@command(member, "list")
@options.space
def list_members(session: Session, space: str) -> None:
    """List the members of a space, the most senior first."""
    members = session.store.members(space=space)
    rows = [(m.id[:SHORT_ID_CHARS], m.name, m.role, m.devices, "you" * m.you) for m in members]
    session.emit_table(members, ("id", "name", "role", "devices", ""), rows, "No members.")
    if space == PERSONAL and not session.json:
        session.note(dim("`personal` is yours alone. For a company space, add --space NAME."))


@command(member, "remove")
@click.argument("id")
@options.company_space
@_force
@options.yes
def remove_member(session: Session, id: str, space: str, force: bool, yes: bool) -> None:
    """Lock a member out, by ID or name. The keys change; what they wrote stays."""
    session.confirm(one_line(f"Remove {id} and all their devices from {space}?"), yes=yes)
    change = session.store.remove_member(id, space=space, force=force)
    _report(session, change, "Removed the member. They cannot read what is written from now on.")


@command(member, "role")
@click.argument("id")
@click.argument("role", type=click.Choice(["reader", "writer", "admin"]))
@options.company_space
@_force
def set_role(session: Session, id: str, role: Role, space: str, force: bool) -> None:
    """Change a member's role."""
    change = session.store.set_role(id, role, space=space, force=force)
    _report(session, change, f"Their role is now {role}.")


@command(member, "hand-over")
@click.argument("id")
@options.company_space
@options.recovery_key(help="Yours. Asked for unless given.")
@options.yes
def hand_over(session: Session, id: str, space: str, recovery_key: str | None, yes: bool) -> None:
    """Make another admin the most senior, in your place."""
    session.confirm(one_line(f"Rank {id} above you in {space}?"), yes=yes)
    words = session.recovery_key(recovery_key)
    change = session.store.hand_over(id, space=space, recovery_key=words)
    _report(session, change, "They are now the senior admin.")


@command(held, "list")
@click.option("--space", help="Only this space's.")
def list_held(session: Session, space: str | None) -> None:
    """List entries that came too late to be applied."""
    entries = session.store.held(space=space)
    lines = [line for entry in entries for line in _held_lines(entry)]
    session.emit(entries, lines or "Nothing is held.")


@command(held)
@click.argument("id")
def adopt(session: Session, id: str) -> None:
    """Apply a held entry's changes, as your own."""
    changes = session.store.adopt(id)
    session.emit({"adopted": changes}, f"Adopted {counted(changes, 'change')}.")


@command(held)
@click.argument("id")
def dismiss(session: Session, id: str) -> None:
    """Stop listing a held entry on this device."""
    session.store.dismiss(id)
    session.emit({"dismissed": id}, "Dismissed.")


def _report(session: Session, change: RosterChange, done: str) -> None:
    session.emit(change, done)
    if change.advice:
        session.note(one_line(change.advice))
    note_if_unsent(session, change.sync)


def _held_lines(entry: HeldEntry) -> Iterator[str]:
    origin = one_line(f"{entry.space}, from {entry.author} on {entry.device}")
    yield f"{entry.id[:SHORT_ID_CHARS]}  {counted(entry.changes, 'change')}  {dim(origin)}"
    for text in entry.texts:
        yield f"  {one_line(title_of(text))}"
