"""`hmsync connect` without flags: connect, set agents up, add the next device, and brief."""

from collections.abc import Callable

import click

from hmsync.cli import wizard
from hmsync.cli.commands import joining
from hmsync.cli.commands.hosts import install
from hmsync.cli.commands.pairing import pair_and_report
from hmsync.cli.session import Session
from hmsync.cli.syncing import require_in_sync
from hmsync.cli.text import dim, one_line, plain
from hmsync.model.errors import HmsyncError
from hmsync.model.memory import PERSONAL

_NOTHING_YET = (
    "There is nothing to brief an agent on yet. Its sessions will fill that, as does"
    ' `hmsync add "We chose Postgres for orders" --kind decision`. See it with `hmsync brief`.'
)


def run(session: Session, given: joining.Way) -> None:
    connection = wizard.ConnectionQuestions(session, given).ask()
    if connection:
        session.emit(connection, joining.connection_lines(session, connection))
    failures = [_attempt(session, _offer_agents)]
    if session.store.relays() and not (connection and connection.action == "joined"):
        failures.append(_attempt(session, _offer_next_device))
    _show_briefing(session)
    if connection:
        require_in_sync(connection.sync)
    if failure := next(filter(None, failures), None):
        raise HmsyncError("One step did not work, as said above.", failure.next_step)


def _attempt(session: Session, step: Callable[[Session], None]) -> HmsyncError | None:
    """The later steps do not depend on it, so they go ahead."""
    session.note("")
    try:
        step(session)
    except HmsyncError as error:
        wizard.complain(session, error)
        return error
    return None


def _offer_agents(session: Session) -> None:
    from hmsync.agents.hosts.installer import plan_install
    from hmsync.agents.hosts.machine import Machine

    plans = plan_install([], Machine.here(session.home))
    due = [plan.host for plan in plans if plan.changes]
    titles = ", ".join(host.title for host in due or [plan.host for plan in plans])
    if not plans:
        session.say("No coding agent was found here. Once you have one, run `hmsync install`.")
    elif not due:
        session.say(f"Set up to use this memory: {titles}.")
    elif click.confirm(f"Give {titles} this memory?", default=True, err=True):
        click.get_current_context().invoke(install, hosts=[host.name for host in due])
    else:
        session.say("`hmsync install` does that later.")


def _offer_next_device(session: Session) -> None:
    store = session.store
    choices = [
        "Not now: `hmsync pair` or `hmsync invite` does it later",
        "Make a long code to copy",
    ]
    if any(relay.url.startswith("http") for relay in store.relays()):
        choices.append("It is at hand: show a few words, and wait for it")
    choice = wizard.choose("Add your next device?", choices, default=1)
    if choice == 2:
        invitation = store.invite()
        session.emit(invitation, joining.invitation_lines(invitation, own_device=True))
        session.note(dim("To set its agents up too, run `hmsync connect` there, and paste that."))
    elif choice == 3:
        store.sync()  # so that it gets what has just been imported
        pair_and_report(session, PERSONAL, None)


def _show_briefing(session: Session) -> None:
    """For this folder's project if anything is known of it, and else for the best known."""
    from hmsync.agents.projects import current_project

    known, here = session.store.stats().by_project, current_project()
    project = here if here in known else max(known, key=known.__getitem__, default=here)
    if not (text := session.store.brief(project)):
        session.say(f"\n{_NOTHING_YET}")
        return
    where = f" in {one_line(project)}" if project else ""
    session.say(click.style(f"\nAn agent's next session{where} starts with this:\n", bold=True))
    session.say(plain(text))
