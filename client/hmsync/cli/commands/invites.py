"""Making, listing and withdrawing invites."""

import click

from hmsync.cli import options
from hmsync.cli.commands import joining
from hmsync.cli.frame import command, with_subcommands
from hmsync.cli.session import Session
from hmsync.cli.syncing import note_if_unsent
from hmsync.cli.text import when
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.memory import PERSONAL
from hmsync.model.sync_reports import Role


@with_subcommands
@command()
@options.space
@options.new_role
@click.option("--name", help="The new member's name.")
@click.option("--days", type=click.IntRange(1), default=7, show_default=True, help="Its lifetime.")
def invite(session: Session, space: str, role: Role | None, name: str | None, days: int) -> None:
    """Make a one-time code for your next device, or a new member.

    \b
    Examples:
      hmsync invite
      hmsync invite --space acme --role writer --name Dana
    """
    invitation = session.store.invite(space=space, role=role, name=name, days=days)
    own_device = space == PERSONAL
    session.emit(invitation, joining.invitation_lines(invitation, own_device=own_device))


@command(invite, "list")
@click.option("--space", help="Only this space's.")
def list_invites(session: Session, space: str | None) -> None:
    """List the invites that can still be used, and any that were misused."""
    found = session.store.invites(space=space)
    rows = [
        (
            *(each.id[:SHORT_ID_CHARS], each.space, each.name or "", each.role or "own device"),
            *(each.invited_by, when(each.expires), each.state),
        )
        for each in found
    ]
    headings = ("id", "space", "for", "as", "from", "until", "state")
    session.emit_table(found, headings, rows, "No invites are open.")


@command(invite)
@click.argument("id")
def withdraw(session: Session, id: str) -> None:
    """Make an invite's code useless, by ID or by the name that it is for."""
    report = session.store.withdraw_invite(id)
    session.emit(report, "Withdrew the invite.")
    note_if_unsent(session, report)
