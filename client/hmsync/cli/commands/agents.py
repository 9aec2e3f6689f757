"""What agents run: hooks, briefings and checkpoints."""

from functools import partial
from pathlib import Path

import click

from hmsync.cli import options
from hmsync.cli.frame import command, sessions
from hmsync.cli.session import Session
from hmsync.cli.text import memory_line, one_line, plain
from hmsync.model.errors import NotFound

_project = click.option(
    "--project", type=options.project, help="Another project than this folder's; '' for none."
)


def _chosen(project: str | None) -> str | None:
    from hmsync.agents.projects import current_project

    return current_project() if project is None else project or None


@command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="HOST")
def hook(session: Session, arguments: tuple[str, ...]) -> None:
    """Answer a host's event, read from standard input.

    `hmsync install` sets hosts up to run this. It always exits 0, and failures go to
    agents.log in the home.
    """
    from hmsync.agents.hooks.entry import Hook

    Hook(str(session.home), list(arguments)).run()


@command()
@_project
@click.option("--branch", help="Another branch's handoff than this folder's.")
@click.option("--budget", type=int, help="The most tokens: 3000, or 5000 for an overview.")
@click.option("--overview", is_flag=True, help="List ids and titles instead.")
def brief(
    session: Session, project: str | None, branch: str | None, budget: int | None, overview: bool
) -> None:
    """Print what a session in this project should know.

    \b
    Examples:
      hmsync brief
      hmsync brief --project shop --budget 150
    """
    from hmsync.api.services.blocks import estimate_tokens
    from hmsync.api.services.places import locate
    from hmsync.api.services.project_links import ProjectLinks

    name, here = _chosen(project), locate(Path.cwd())
    branch = branch or (here.branch if name == here.project else None)
    write = session.store.overview if overview else partial(session.store.brief, branch=branch)
    text = write(name) if budget is None else write(name, budget=budget)
    report = {"project": name, "text": text, "tokens": estimate_tokens(text)}
    session.emit(report, plain(text) or [])
    if name == here.project and (advice := ProjectLinks(session.store).advice(Path.cwd())):
        session.note(one_line(advice))
    if not text and not session.json:
        session.note("There is nothing to say here, or not within this budget.")


@command(sessions)
@_project
@click.option("--session", "name", help="Another session than the project's latest.")
def checkpoint(session: Session, project: str | None, name: str | None) -> None:
    """Keep what the latest session learned, and its handoff."""
    from hmsync.agents.checkpoints import ask_model, run_checkpoint
    from hmsync.api.services.agent_sessions import AgentSessions

    sessions = AgentSessions(session.store)
    name = name or sessions.last_recorded(_chosen(project), anywhere=project is None)
    done = run_checkpoint(session.store, name) if name else None
    if done is None:
        raise NotFound(
            "No exchanges are recorded for that session or project.",
            "Run `hmsync install`, so that your agent's hooks record them.",
        )
    ask_model(session.store, done)
    heading = f"Checkpoint of “{one_line(done.title)}”"
    found = map(memory_line, done.extracted)
    session.emit(done, [heading, "", plain(done.handoff.text), "", *found, *done.notices])
