"""`hmsync space delete`."""

import shlex

import click

from hmsync.cli import options
from hmsync.cli.commands.spaces import space
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line
from hmsync.model.errors import HmsyncError
from hmsync.model.memory import PERSONAL


class NotErased(HmsyncError):
    """A relay has not confirmed that it erased a deleted space."""


@command(space)
@click.argument("name")
@options.yes
def delete(session: Session, name: str, yes: bool) -> None:
    """As an admin, end a space for everyone, and erase it from its relays.

    It cannot be undone. Other devices keep their copy, read-only, until they leave the space.
    Deleting `personal` keeps its memories on this device.
    """
    from hmsync.api.services.space_deletion import SpaceDeletion

    question = f"Delete {name} for good, and erase it from its relays?"
    if members := len(session.store.members(space=name)):
        question += f" That ends it for {counted(members, 'member')}."
    session.confirm(one_line(question), yes=yes)
    report = SpaceDeletion(session.store).delete(name)
    lines = [f"{url} has erased it." for url in report.erased]
    lines += [left.problem for left in (*report.unconfirmed, *report.out_of_reach)]
    if not report.unconfirmed:
        here = "Its memories stay on this device." if name == PERSONAL else "It is gone from here."
        lines.append(f"Deleted {name}. {here} Other devices keep a copy until they leave it.")
        lines += ["Delete .hmsync.toml from the repositories that name it."] * (name != PERSONAL)
    session.emit(report, map(one_line, lines))
    if report.unconfirmed:
        quoted, relays = shlex.quote(name), counted(len(report.unconfirmed), "relay")
        raise NotErased(
            f"{name} is closed, but {relays} may still hold it.",
            f"Run `hmsync space delete {quoted}` again later, or give up and drop this copy with"
            f" `hmsync space leave {quoted}`.",
        )
