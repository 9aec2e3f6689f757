"""Running a company space: review, locks, the log, and the names in it."""

import csv
import io
from typing import Any

import click
from msgspec.structs import asdict

from hmsync.cli import options
from hmsync.cli.commands.people import device, member
from hmsync.cli.commands.spaces import space
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, one_line, when
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.team import LogEvent, ReviewPolicy

_EVENTS_SHOWN = 50
_OLD_DEVICES = "Devices with hmsync 0.1.0 can then only read {}, until they are upgraded."
_one_space = click.option("--space", help="Only in this space.")


@command(space, "set")
@click.argument("name")
@click.option(
    "--review", type=click.Choice(["on", "off"]), help="Have every change wait for an admin."
)
@click.option("--lock", metavar="ID", multiple=True, help="Let only admins change this memory.")
@click.option("--unlock", metavar="ID", multiple=True, help="Let writers change it again.")
@options.yes
def set_rules(
    session: Session,
    name: str,
    review: str | None,
    lock: tuple[str, ...],
    unlock: tuple[str, ...],
    yes: bool,
) -> None:
    """Require review in a space, or lock a rule. Without options, show how it is set.

    \b
    Examples:
      hmsync space set acme --review on
      hmsync space set acme --lock 3fa85f64
    """
    store = session.store
    policy = store.review_policy(name)
    wanted = [(store.get(id), id in lock) for id in (*unlock, *lock)]
    for memory, _ in wanted:
        if memory.space != name:
            raise click.UsageError(one_line(f"Memory {memory.short_id} is in {memory.space}."))
    if lock or (review == "on" and not policy.review):
        warning = one_line(_OLD_DEVICES.format(name))
        session.confirm(f"{warning} Go on?", yes=yes)
        if yes:
            session.note(warning)
    for memory, on in wanted:
        policy = store.lock(memory.id, on)
    if review:
        policy = store.require_review(name, review == "on")
    session.emit(policy, _policy_lines(session, policy))


@command(space)
@click.argument("name")
@click.option("--author", help="Only what this member did.")
@click.option("--memory", metavar="ID", help="Only what was done to this memory.")
@click.option(
    "--limit", type=click.IntRange(0), help=f"The table shows {_EVENTS_SHOWN} unless given."
)
@click.option("--all", "everything", is_flag=True, help="Show the whole table.")
@click.option("--csv", "as_csv", is_flag=True, help="Print CSV, to export it.")
def log(session: Session, name: str, everything: bool, as_csv: bool, **filters: Any) -> None:
    """Show who added, changed, approved, forgot, joined and was removed.

    It is read from what members signed. --json and --csv export all of it, with the id of the
    entry or record that holds each event.
    """
    events = session.store.space_log(name, **filters)
    if as_csv:
        session.emit(events, _csv(events))
        return
    shown = events if everything or filters["limit"] is not None else events[:_EVENTS_SHOWN]
    rows = [
        (e.at and when(e.at), e.author, e.action, e.subject[:SHORT_ID_CHARS], e.detail)
        for e in shown
    ]
    session.emit_table(events, ("when", "who", "did", "id", ""), rows, "Nothing matches.")
    if len(shown) < len(events) and not session.json:
        session.note(dim(f"These are {len(shown):,} of {len(events):,}. Add --all for the rest."))


@command(member, "rename")
@click.argument("id")
@click.argument("name")
@_one_space
def rename_member(session: Session, id: str, name: str, space: str | None) -> None:
    """Change a member's name. The ID `me` is you, in all your spaces.

    \b
    Example:
      hmsync member rename me "Dana Scott"
    """
    _renamed(session, name, session.store.rename_member(id, name, space=space))


@command(device, "rename")
@click.argument("id")
@click.argument("name")
@_one_space
def rename_device(session: Session, id: str, name: str, space: str | None) -> None:
    """Change a device's name. The ID `this` is the one that you are on."""
    _renamed(session, name, session.store.rename_device(id, name, space=space))


def _renamed(session: Session, name: str, spaces: list[str]) -> None:
    line = one_line(f"The name is now {name}, in {', '.join(spaces)}.")
    session.emit({"name": name.strip(), "spaces": spaces}, line)


def _policy_lines(session: Session, policy: ReviewPolicy) -> list[str]:
    what = (
        "every change waits for an admin"
        if policy.review
        else "what agents write waits for a person"
    )
    lines = [one_line(f"Review is {'on' if policy.review else 'off'} in {policy.space}: {what}.")]
    if policy.locked:
        lines.append(f"{counted(len(policy.locked), 'memory', 'memories')} locked:")
    titles = (
        f"  {id[:SHORT_ID_CHARS]}  {one_line(session.store.get(id).title)}" for id in policy.locked
    )
    return [*lines, *titles]


def _csv(events: list[LogEvent]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(LogEvent.__struct_fields__)
    for event in events:
        values = asdict(event) | {"at": event.at.isoformat() if event.at else ""}
        cells = map(one_line, values.values())
        # A spreadsheet would run a cell that starts like a formula.
        writer.writerow(f"'{cell}" if cell.startswith(tuple("=+-@")) else cell for cell in cells)
    return text.getvalue().rstrip("\n")
