"""`hmsync access-key`."""

import click

from hmsync.cli import options
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.cli.syncing import NotInSync
from hmsync.cli.text import one_line
from hmsync.model.access_keys import KeyRole
from hmsync.model.limits import SHORT_ID_CHARS

access_key = group("access-key", "Let CI and cloud agents into a company space.")


@command(access_key)
@options.company_space
@click.option(
    "--role", type=click.Choice(["reader", "writer"]), default="reader", show_default=True
)
@click.option("--name", required=True, help="Shown as the author of what its jobs write.")
def create(session: Session, space: str, role: KeyRole, name: str) -> None:
    """Make a key, and print it once. Any number of jobs can use it.

    With it in HMSYNC_ACCESS_KEY, commands work on that space in an empty home.

    \b
    Example:
      hmsync access-key create --space acme --name ci | gh secret set HMSYNC_ACCESS_KEY
    """
    made = session.store.create_access_key(space=space, role=role, name=name)
    session.emit(made, made.key)
    if not session.json:
        can = "read and write" if role == "writer" else "read"
        session.note(
            one_line(f"Whoever has this key can {can} all of {space}, until it is revoked.")
        )
        session.note("It is not shown again. Keep it as the secret HMSYNC_ACCESS_KEY.")


@command(access_key, "list")
@click.option("--space", help="Only this space's.")
def list_keys(session: Session, space: str | None) -> None:
    """List the keys that have not been revoked."""
    keys = session.store.access_keys(space=space)
    rows = [(k.id[:SHORT_ID_CHARS], k.name, k.space, k.role, k.created_by) for k in keys]
    session.emit_table(keys, ("id", "name", "space", "role", "made by"), rows, "No access keys.")


@command(access_key)
@click.argument("name")
@options.company_space
@options.yes
def revoke(session: Session, name: str, space: str, yes: bool) -> None:
    """Lock a key out, by NAME or ID, with any device that it let in. What it wrote stays."""
    session.confirm(one_line(f"Revoke {name}, so that its jobs lose {space}?"), yes=yes)
    change = session.store.revoke_access_key(name, space=space)
    if not any(r.space == space and r.state == "in sync" for r in change.sync.relays):
        raise NotInSync("The key works until a relay hears of this.", "Run `hmsync sync`.")
    session.emit(change, "Revoked the key. It cannot read what is written from now on.")
