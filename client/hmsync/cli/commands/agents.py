"""What agents run: the MCP server, hooks, briefings and checkpoints."""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import click

from hmsync.cli import options
from hmsync.cli.frame import Section, command
from hmsync.cli.session import Session
from hmsync.cli.text import memory_line, one_line, plain
from hmsync.model.errors import NotFound

_project = click.option(
    "--project", type=options.project, help="Another project than this folder's; '' for none."
)


def _chosen(project: str | None) -> str | None:
    from hmsync.agents.projects import current_project

    return current_project() if project is None else project or None


@command(Section.AGENTS)
@click.option("--curate", is_flag=True, help="Add the maintenance tools.")
@click.option("--http", is_flag=True, help="Serve on loopback, to holders of the home's token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True)
@_project
def mcp(session: Session, curate: bool, http: bool, port: int, project: str | None) -> None:
    """Serve the memory tools to an agent.

    It speaks MCP on standard input and output, or with --http on a loopback port.
    """
    from hmsync.agents.mcp.server import build_server
    from hmsync.agents.mcp.workspace import Workspace

    # Agents in any folder may call a server that listens, so its own folder says nothing.
    default = project or None if http else _chosen(project)
    with closing(Workspace(session.home, default)) as workspace, suppress(KeyboardInterrupt):
        server = build_server(workspace, curate=curate)
        if not http:
            server.run()
            return
        from hmsync.agents.mcp.http import TOKEN_FILE, bind, serve
        from hmsync.storage.tokens import kept_token

        token_file = session.home / TOKEN_FILE
        token = kept_token(token_file)
        with bind(port) as listening:
            url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
            session.emit(
                {"url": url, "token_file": token_file},
                f"Serving {url}. The bearer token is in {token_file}.",
            )
            serve(server, listening, token)


@command(Section.AGENTS, context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, metavar="HOST")
def hook(session: Session, arguments: tuple[str, ...]) -> None:
    """Answer a host's event, read from standard input.

    `hmsync install` sets hosts up to run this. It always exits 0, and failures go to
    agents.log in the home.
    """
    from hmsync.agents.hooks.entry import Hook

    Hook(str(session.home), list(arguments)).run()


@command(Section.AGENTS)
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
    from hmsync.api.services.places import locate
    from hmsync.recall.blocks import estimate_tokens

    name, here = _chosen(project), locate(Path.cwd())
    branch = branch or (here.branch if name == here.project else None)
    write = session.store.overview if overview else partial(session.store.brief, branch=branch)
    text = write(name) if budget is None else write(name, budget=budget)
    report = {"project": name, "text": text, "tokens": estimate_tokens(text)}
    session.emit(report, plain(text) or [])
    if not text and not session.json:
        session.note("There is nothing to say here, or not within this budget.")


@command(Section.AGENTS)
@_project
@click.option("--session", "name", help="Another session than the project's latest.")
def checkpoint(session: Session, project: str | None, name: str | None) -> None:
    """Keep what the latest session learned, and its handoff."""
    from hmsync.agents.checkpoints import latest_session, run_checkpoint

    name = name or latest_session(session.store, _chosen(project), anywhere=project is None)
    done = run_checkpoint(session.store, name) if name else None
    if done is None:
        raise NotFound(
            "No exchanges are recorded for that session or project.",
            "Run `hmsync install`, so that your agent's hooks record them.",
        )
    heading = f"Checkpoint of “{one_line(done.title)}”"
    found = map(memory_line, done.extracted)
    session.emit(done, [heading, "", plain(done.handoff.text), "", *found, *done.notices])
