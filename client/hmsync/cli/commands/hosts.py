"""Setting agent hosts up to use hmsync, and taking it out again."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from hmsync.cli import options
from hmsync.cli.frame import Section, command
from hmsync.cli.session import Session
from hmsync.cli.text import dim, plain
from hmsync.model.errors import NotFound

if TYPE_CHECKING:
    from hmsync.agents.hosts.installer import Plan

_plan_options = options.together(
    click.argument("hosts", nargs=-1),
    click.option("--dry-run", is_flag=True, help="Show the changes, and make none."),
    options.yes,
)


@command(Section.AGENTS)
@_plan_options
def install(session: Session, hosts: Sequence[str], dry_run: bool, yes: bool) -> None:
    """Give coding agents this memory: tools, hooks and skills.

    HOSTS are claude-code, codex, cursor, windsurf, vscode, gemini, opencode, hermes and pi.
    Without any, it takes those found on this computer, and asks first in a terminal.
    Run it again to update.

    \b
    Examples:
      hmsync install claude-code
      hmsync install --dry-run
    """
    from hmsync.agents.hosts.installer import plan_install
    from hmsync.agents.hosts.machine import Machine

    plans = plan_install(hosts, Machine.here(session.home))
    if not plans:
        raise NotFound("No agent host was found.", "Name one, as in `hmsync install claude-code`.")
    _carry_out(session, plans, dry_run=dry_run, ask=not (hosts or yes))


@command(Section.AGENTS)
@_plan_options
def uninstall(session: Session, hosts: Sequence[str], dry_run: bool, yes: bool) -> None:
    """Take hmsync out of HOSTS, or out of all. The memories stay."""
    from hmsync.agents.hosts.installer import plan_uninstall
    from hmsync.agents.hosts.machine import Machine

    plans = plan_uninstall(hosts, Machine.here(session.home))
    _carry_out(session, plans, dry_run=dry_run, ask=not (hosts or yes))


def _carry_out(session: Session, plans: "list[Plan]", *, dry_run: bool, ask: bool) -> None:
    from hmsync.agents.hosts.installer import apply

    changes = [change for plan in plans for change in plan.changes]
    lines = [line for plan in plans for line in _describe(plan)]
    if changes and not dry_run:
        if ask and session.can_ask:
            session.note("\n".join(lines))
            session.confirm("Make these changes?", yes=False)
            lines = []
        apply(changes)
    advice = [f"{plan.host.title}: {plan.next_step}" for plan in plans if plan.changes]
    outcome = ["Nothing was changed."] if dry_run or not changes else ["Done.", *advice]
    report = {"dry_run": dry_run, "hosts": [plan.report() for plan in plans]}
    session.emit(report, [*lines, *outcome])


def _describe(plan: "Plan") -> Iterator[str]:
    yield click.style(plan.host.title, bold=True) + ("" if plan.changes else ": nothing to change")
    for change in plan.changes:
        yield f"  {change.action} {change.path}"
        yield from (dim(f"    {plain(line)}") for line in change.diff)
    yield from (f"  keep your own {thing}" for thing in plan.left_alone)
