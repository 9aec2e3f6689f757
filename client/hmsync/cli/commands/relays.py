"""Syncing now, and choosing the relays to sync through."""

import click

from hmsync.cli import options
from hmsync.cli.frame import command, group
from hmsync.cli.session import Session
from hmsync.cli.syncing import (
    note_if_unsent,
    progress_bar,
    report_lines,
    require_in_sync,
    show_new_announcements,
)
from hmsync.cli.text import one_line

_UNCONNECTED = "No relays yet. Run `hmsync connect` to sync with your other devices."

relay = group("relay", "Add, list and remove relays.")


@command()
def sync(session: Session) -> None:
    """Sync with every relay now. Other commands sync by themselves.

    It succeeds when each space that has relays has at least one in sync.
    """
    with progress_bar(session) as progress:
        report = session.store.sync(progress=progress)
    summary = f"Entries sent: {report.sent:,}. Received: {report.received:,}."
    session.emit(report, [*report_lines(report.relays), summary] if report.relays else _UNCONNECTED)
    show_new_announcements(session)
    require_in_sync(report)


@command(relay, "add")
@click.argument("url")
@click.option("--token", help="Its sign-up token, unless you have used this relay before.")
@options.space
@options.allow_http
def add_relay(session: Session, url: str, token: str | None, space: str, allow_http: bool) -> None:
    """Keep a full copy on one more relay. Other devices start using it too.

    For a folder, give its full path, on each device that is to use it.

    \b
    Example:
      hmsync relay add https://backup.example.com --token TOKEN
    """
    report = session.store.add_relay(url, token=token, space=space, allow_http=allow_http)
    session.emit(report, report_lines(report.relays))


@command(relay, "list")
@click.option("--space", help="Only this space's.")
def list_relays(session: Session, space: str | None) -> None:
    """List relays, as they were at the last contact."""
    relays = session.store.relays(space=space)
    session.emit(relays, report_lines(relays) if relays else _UNCONNECTED)


@command(relay, "remove")
@click.argument("url")
@options.space
def remove_relay(session: Session, url: str, space: str) -> None:
    """Stop using a relay on every device, or a folder on this one. It keeps its encrypted copy."""
    report = session.store.remove_relay(url, space=space)
    left = [relay for relay in report.relays if relay.space == space]
    # With only folders left, a device that has none is cut off, which their notes say.
    notes = report_lines(left) if all(relay.notes for relay in left) else ()
    session.emit(report, [f"Removed {one_line(url)} from {one_line(space)}.", *notes])
    note_if_unsent(session, report)
