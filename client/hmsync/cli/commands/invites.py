"""`hmsync invites`."""

import click

from hmsync.cli.frame import Section, command, group
from hmsync.cli.session import Session
from hmsync.cli.syncing import note_if_unsent
from hmsync.cli.text import when
from hmsync.model.limits import SHORT_ID_CHARS

invites = group(Section.SYNC, "invites", "List and withdraw the codes that are out.")


@command(invites, "list")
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


@command(invites)
@click.argument("id")
def withdraw(session: Session, id: str) -> None:
    """Make an invite's code useless, by ID or by the name that it is for."""
    report = session.store.withdraw_invite(id)
    session.emit(report, "Withdrew the invite.")
    note_if_unsent(session, report)
