"""`hmsync export`."""

from typing import Any

import click

from hmsync.cli import options
from hmsync.cli.frame import Section, command
from hmsync.cli.session import Session
from hmsync.cli.text import counted, one_line
from hmsync.model.errors import NotFound


@command(Section.TRANSFER)
@click.argument("path", default="-")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "markdown"]),
    help="The default is Markdown for a PATH that ends in .md, and otherwise JSON Lines.",
)
@click.option("--space", help="Only this space.")
@click.option("--project", type=options.project, help="Only this project; `.` is this repository.")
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
      hmsync export shop.md --project .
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
        session.out.writelines(transfer.export_lines(store, **options.given(chosen)))
        session.out.flush()
        return
    report = transfer.export(store, path, **chosen)
    memories = counted(report.memories, "memory", "memories")
    session.emit(report, f"Wrote {memories} to {one_line(report.path)}, which is not encrypted.")
