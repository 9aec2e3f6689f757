"""Settling conflicts, and erasing memories."""

from collections.abc import Iterator
from typing import Any

import click
from msgspec.structs import asdict

from hmsync.cli import options
from hmsync.cli.frame import command, memories
from hmsync.cli.session import Session
from hmsync.cli.syncing import erasure_lines
from hmsync.cli.text import counted, dim, memory_line, plain
from hmsync.model.errors import InvalidInput
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.reports import Purge


@command(memories)
@click.argument("id", required=False)
@click.option("--keep", type=click.IntRange(1), metavar="N", help="Settle ID on its version N.")
def conflicts(session: Session, id: str | None, keep: int | None) -> None:
    """List texts whose edits clashed, or resolve one.

    \b
    Examples:
      hmsync memory conflicts
      hmsync memory conflicts 3fa85f64 --keep 2
    """
    if keep is None:
        memories = [session.store.get(id)] if id else session.store.list(conflict=True)
        lines = [line for memory in memories for line in _rival_lines(memory)]
        session.emit(memories, lines or "No conflicts.")
        return
    if id is None:
        raise click.UsageError("--keep needs the memory's ID.")
    versions = session.store.get(id).conflict
    if keep > len(versions):
        raise InvalidInput(
            f"That memory has no rival version {keep}.", "See `hmsync memory conflicts`."
        )
    memory = session.store.edit(id, text=versions[keep - 1])
    session.emit(memory, memory_line(memory))


@command(memories)
@options.filters
@click.option(
    "--status",
    type=click.Choice(["active", "superseded", "forgotten"]),
    help="Only with this status.",
)
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@options.yes
def purge(session: Session, dry_run: bool, yes: bool, **filters: Any) -> None:
    """Erase all that the filters pick, for good.

    It reaches derived memories, other devices and relays. It acts in `personal` unless --space
    names another.

    \b
    Example:
      hmsync memory purge --project old-client --dry-run
    """
    filters = options.given(filters)
    if filters.keys() <= {"space"}:
        raise click.UsageError(
            "Give a filter, such as --project. For one memory, use `hmsync forget ID --purge`."
        )
    plan = session.store.purge(dry_run=True, **filters)
    if dry_run or not (plan.ids or yes):
        session.emit(plan, _preview_lines(plan))
        return
    if not yes:
        session.note("\n".join(_preview_lines(plan)))
    session.confirm(f"Erase {_amount(plan)} for good?", yes=yes)
    if not yes and not set(session.store.purge(dry_run=True, **filters).ids) <= set(plan.ids):
        raise InvalidInput("Nothing was purged: more matches now than was shown.", "Run it again.")
    done = session.store.purge(**filters)
    erasure = session.store.confirm_erasure(space=filters.get("space", PERSONAL))
    lines = [f"Purged {_amount(done)}.", *erasure_lines(session, erasure)]
    session.emit({**asdict(done), "erasure": erasure}, lines if done.ids else _preview_lines(done))


def _rival_lines(memory: Memory) -> Iterator[str]:
    yield memory_line(memory)
    for number, version in enumerate(memory.conflict, start=1):
        yield f"  {number}  " + plain(version).replace("\n", "\n     ")
    if memory.conflict:
        yield dim(
            f"  To resolve it: hmsync memory conflicts {memory.short_id} --keep N, or hmsync edit"
        )


def _preview_lines(plan: Purge) -> Iterator[str]:
    yield from map(memory_line, plan.preview)
    if unseen := len(plan.ids) - len(plan.preview):
        yield f"and {unseen:,} more"
    yield f"That is {_amount(plan)}." if plan.ids else "No memory matches, so none was purged."


def _amount(plan: Purge) -> str:
    derived = f" and {plan.derived:,} derived" if plan.derived else ""
    return counted(len(plan.ids), "memory", "memories") + derived
