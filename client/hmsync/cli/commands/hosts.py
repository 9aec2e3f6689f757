"""Setting agent hosts up to use hmsync, and taking it out again."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import click

from hmsync.cli import options
from hmsync.cli.commands.install_offers import offer_distiller, offer_import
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
@click.option(
    "--import/--no-import", "imports", default=None, help="Import the hosts' earlier sessions."
)
@click.option(
    "--distill/--no-distill",
    default=None,
    help="Have Claude Code, Codex or Gemini CLI summarise each session. That sends the session to "
    "its model's provider, and uses your plan or credit. --yes does not turn it on.",
)
def install(
    session: Session,
    hosts: Sequence[str],
    dry_run: bool,
    yes: bool,
    imports: bool | None,
    distill: bool | None,
) -> None:
    """Give coding agents this memory: tools, hooks and skills.

    HOSTS are claude-code, codex, cursor, windsurf, vscode, gemini, opencode, hermes and pi.
    Without any, it takes those found on this computer, and asks first in a terminal. There it
    also offers --import and --distill. Run it again to update.

    \b
    Examples:
      hmsync install claude-code
      hmsync install --yes --import
      hmsync install --dry-run
    """
    from hmsync.agents.hosts.distiller import usable_program
    from hmsync.agents.hosts.installer import plan_install
    from hmsync.agents.hosts.machine import Machine

    machine = Machine.here(session.home)
    plans = plan_install(hosts, machine)
    if not plans:
        raise NotFound("No agent host was found.", "Name one, as in `hmsync install claude-code`.")
    program = usable_program((plan.host for plan in plans), machine)
    if distill and not program:
        raise NotFound(
            "Nothing was changed: --distill needs `claude`, `codex` or `gemini` on the PATH.",
            "Install one and name it among the hosts, or leave --distill out.",
        )
    report = _carry_out(session, plans, dry_run=dry_run, ask=not (hosts or yes))
    if not dry_run:
        # A run that changes nothing does not repeat the offers.
        unasked = None if any(plan.changes for plan in plans) else False
        names, ask = [plan.host.name for plan in plans], session.can_ask and not yes
        imports, distill = (unasked if given is None else given for given in (imports, distill))
        report["imported"] = offer_import(session, names, imports, ask=ask)
        report["distiller"] = offer_distiller(session, program, distill, ask=ask)
    session.emit(report, [])


@command(Section.AGENTS)
@_plan_options
def uninstall(session: Session, hosts: Sequence[str], dry_run: bool, yes: bool) -> None:
    """Take hmsync out of HOSTS, or out of all. The memories stay."""
    from hmsync.agents.hosts.installer import plan_uninstall
    from hmsync.agents.hosts.machine import Machine

    plans = plan_uninstall(hosts, Machine.here(session.home))
    session.emit(_carry_out(session, plans, dry_run=dry_run, ask=not (hosts or yes)), [])


def _carry_out(
    session: Session, plans: "list[Plan]", *, dry_run: bool, ask: bool
) -> dict[str, object]:
    """Tells a person what was done, and returns the same for --json."""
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
    if not session.json:
        session.say("\n".join([*lines, *outcome]))
    return {"dry_run": dry_run, "hosts": [plan.report() for plan in plans]}


def _describe(plan: "Plan") -> Iterator[str]:
    yield click.style(plan.host.title, bold=True) + ("" if plan.changes else ": nothing to change")
    for change in plan.changes:
        yield f"  {change.action} {change.path}"
        yield from (dim(f"    {plain(line)}") for line in change.diff)
    yield from (f"  keep your own {thing}" for thing in plan.left_alone)
