"""Setting agent hosts up to use hmsync, and taking it out again."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hmsync.agents.background import client as background
from hmsync.cli import options
from hmsync.cli.commands import removal
from hmsync.cli.commands.install_offers import offer_distiller, offer_import
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.text import dim, plain
from hmsync.model.errors import NotFound

if TYPE_CHECKING:
    from hmsync.agents.hosts.installer import Plan

_STOPPED = "Stopped the background process."

_plan_options = options.together(
    click.argument("hosts", nargs=-1),
    click.option("--dry-run", is_flag=True, help="Show the changes, and make none."),
    options.yes,
)


@command()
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


@command()
@_plan_options
@click.option(
    "--everything", is_flag=True, help="Also remove this device's memories, and their key."
)
@click.option(
    "--export",
    type=click.Path(path_type=Path),
    help="With --everything: first write the memories to this new file.",
)
def uninstall(
    session: Session,
    hosts: Sequence[str],
    dry_run: bool,
    yes: bool,
    everything: bool,
    export: Path | None,
) -> None:
    """Take hmsync out of HOSTS, or out of all. The memories stay.

    The background process is stopped with the last host. --everything offers an export, and then
    removes the home and its key as well. Relays and other devices keep what they have.

    \b
    Examples:
      hmsync uninstall cursor
      hmsync uninstall --everything
    """
    from hmsync.agents.hosts.installer import installed_hosts, plan_uninstall
    from hmsync.agents.hosts.machine import Machine

    if (everything and hosts) or (export and not everything):
        raise click.UsageError("--everything takes no HOSTS, and --export needs --everything.")
    machine = Machine.here(session.home)
    plans = plan_uninstall(hosts, machine)
    if everything:
        _remove_everything(session, plans, export, dry_run=dry_run, yes=yes)
        return
    report = _carry_out(session, plans, dry_run=dry_run, ask=not (hosts or yes))
    is_last = not dry_run and not installed_hosts(machine)
    stopped = is_last and background.stop(session.home)
    session.emit(report | {"stopped": stopped}, [_STOPPED] * stopped)


def _remove_everything(
    session: Session, plans: "list[Plan]", export: Path | None, *, dry_run: bool, yes: bool
) -> None:
    from hmsync.api.services.removal import is_home, remove_home

    home, ask = session.home, session.can_ask and not yes
    has_home = is_home(home)
    question = f"Take hmsync out of all hosts{f', and remove its files in {home}' * has_home}?"
    if dry_run:
        report = _carry_out(session, plans, dry_run=True, ask=False)
        session.emit(report, [f"The home {home} and its key would be removed."] * has_home)
        return
    if not ask:
        session.confirm(question, yes=yes)
    if has_home:
        removal.say_what_is_at_stake(session)
        export = removal.offer_export(session, export, ask=ask)
    elif export:
        raise NotFound(f"{home} is not an hmsync home, so has no export.", "Check HMSYNC_HOME.")
    session.confirm(f"{question} That cannot be undone.", yes=yes)
    report = _carry_out(session, plans, dry_run=False, ask=False) if plans else {"hosts": []}
    session.close_store()
    stopped = background.stop(home)
    report |= {"stopped": stopped, "export": export, "removed": has_home}
    if not has_home:
        session.emit(report, f"{home} has no key file of hmsync's, so nothing there was touched.")
        return
    removed = remove_home(home)
    lines = [*[_STOPPED] * stopped, *removal.removal_lines(home, removed)]
    session.emit(report | {"kept": removed.kept}, lines)
    if removed.keyring_problem:
        raise removed.keyring_problem


def _carry_out(
    session: Session, plans: "list[Plan]", *, dry_run: bool, ask: bool
) -> dict[str, object]:
    """Tells a person what was done, and returns the same for --json."""
    from hmsync.agents.hosts.installer import apply

    changes = [change for plan in plans for change in plan.changes]
    ask = ask and session.can_ask
    lines = [line for plan in plans for line in _describe(plan, with_diffs=dry_run or ask)]
    if changes and not dry_run:
        if ask:
            session.note("\n".join(lines))
            session.confirm("Make these changes?", yes=False)
            lines = []
        apply(changes)
    advice = [f"{plan.host.title}: {plan.next_step}" for plan in plans if plan.changes]
    outcome = ["Nothing was changed."] if dry_run or not changes else ["Done.", *advice]
    if not session.json:
        session.say("\n".join([*lines, *outcome]))
    return {"dry_run": dry_run, "hosts": [plan.report() for plan in plans]}


def _describe(plan: "Plan", *, with_diffs: bool) -> Iterator[str]:
    yield click.style(plan.host.title, bold=True) + ("" if plan.changes else ": nothing to change")
    for change in plan.changes:
        yield f"  {change.action} {change.path}"
        if with_diffs:
            yield from (dim(f"    {plain(line)}") for line in change.diff)
    yield from (f"  keep your own {thing}" for thing in plan.left_alone)
