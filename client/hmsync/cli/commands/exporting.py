"""`hmsync export`."""

import os
import stat
from pathlib import Path
from typing import Any, TextIO

import click

from hmsync.cli import options
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line
from hmsync.model.errors import NotFound

_LEFT_OUT = "left out, as the file is in a repository. Add --conversations to have them."


@command()
@click.argument("path", default="-")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown"]),
    help="The default is Markdown for a PATH that ends in .md, and otherwise JSON Lines.",
)
@click.option("--space", help="Only this space.")
@click.option("--project", type=options.project, help="Only this project; `.` is this repository.")
@click.option("--kind", multiple=True, help="Only this kind. Repeat it for several.")
@click.option(
    "--conversations/--no-conversations",
    default=None,
    help="Whether to write exchanges and handoffs. The default is yes, except in a git repository.",
)
@click.option("--user", help="Only this end user of an application.")
@click.option("--namespace", help="The application that --user belongs to.")
def export(
    session: Session, path: str, user: str | None, namespace: str | None, **chosen: Any
) -> None:
    """Write memories to PATH or standard output, unencrypted.

    JSON Lines imports back with nothing lost. Markdown is for reading.

    \b
    Examples:
      hmsync export > memory.jsonl
      hmsync export shop.md --project . --kind rule --kind decision
    """
    from hmsync import transfer

    if namespace is not None and user is None:
        raise click.UsageError("--namespace needs --user.", click.get_current_context())
    store = session.store
    if user is not None:
        store = store.for_user(user, namespace=namespace or "")
        if not store.count(status="any", layer=tuple(range(7))):
            place = f"in namespace {namespace!r}" if namespace else "outside a namespace"
            raise NotFound(
                f"There are no memories of user {user!r} {place}.", "Check --user and --namespace."
            )
    if path == "-":
        is_unasked = chosen["conversations"] is None and "exchange" not in chosen["kind"]
        if is_unasked and _goes_to_repository(session.out):
            chosen["conversations"] = False
            session.note(f"Any exchanges and handoffs are {_LEFT_OUT}")
        chosen = {name: value for name, value in chosen.items() if value is not None}
        session.out.writelines(transfer.export_lines(store, **chosen))
        session.out.flush()
        return
    report = transfer.export(store, path, **chosen)
    memories = counted(report.memories, "memory", "memories")
    session.emit(report, f"Wrote {memories} to {one_line(report.path)}, which is not encrypted.")
    if report.left_out and chosen["conversations"] is None:
        session.note(f"{report.left_out:,} exchanges and handoffs were {_LEFT_OUT}")


def _goes_to_repository(out: TextIO) -> bool:
    """For output that is redirected. Where its file has no name, that is taken to be here."""
    from hmsync.transfer.exporting import is_in_repository

    try:
        descriptor = out.fileno()
    except OSError:
        return False
    link = Path(f"/proc/self/fd/{descriptor}")
    is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)
    return is_file and is_in_repository(link if link.is_symlink() else Path("export"))
