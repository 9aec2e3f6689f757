"""`hmsync mcp`."""

import os
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hmsync.cli import options
from hmsync.cli.frame import command
from hmsync.cli.session import Session

if TYPE_CHECKING:
    from mcp.server import MCPServer

    from hmsync.agents.mcp.workspace import Workspace


@command()
@click.option("--curate", is_flag=True, help="Add the maintenance tools.")
@click.option("--http", is_flag=True, help="Serve on loopback, to holders of the home's token.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True)
@click.option(
    "--project", type=options.project, help="Another project than this folder's; '' for none."
)
def mcp(session: Session, curate: bool, http: bool, port: int, project: str | None) -> None:
    """Serve the memory tools to an agent.

    It speaks MCP on standard input and output, or with --http on a loopback port.
    """
    from hmsync.agents.hosts.variables import drop_placeholders
    from hmsync.agents.mcp.server import build_server
    from hmsync.agents.mcp.workspace import Workspace

    drop_placeholders()
    # Agents in any folder may call a server that listens, so its own folder says nothing.
    workspace = Workspace(session.home, project or None) if http else _here(session.home, project)
    with closing(workspace), suppress(KeyboardInterrupt):
        server = build_server(workspace, curate=curate)
        if http:
            _listen(session, server, port)
        else:
            server.run()


def _here(home: Path, project: str | None) -> "Workspace":
    from hmsync.agents.hosts.variables import FOLDER_VARIABLE
    from hmsync.agents.mcp.workspace import Workspace
    from hmsync.api.services.places import project_at

    folder = Path(os.getenv(FOLDER_VARIABLE) or os.getenv("CLAUDE_PROJECT_DIR") or "")
    folder = folder.expanduser().absolute()
    if project is None:
        project = os.getenv("HMSYNC_PROJECT") or project_at(folder)
    # A host that starts its servers in the home folder can be asked where the agent is.
    return Workspace(home, project or None, folder, needs_roots=project is None)


def _listen(session: Session, server: "MCPServer", port: int) -> None:
    from hmsync.agents.mcp.http import TOKEN_FILE, bind, serve
    from hmsync.api.services.tokens import kept_token

    token_file = session.home / TOKEN_FILE
    token = kept_token(token_file)
    with bind(port) as listening:
        url = f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        session.emit(
            {"url": url, "token_file": token_file},
            f"Serving {url}. The bearer token is in {token_file}.",
        )
        serve(server, listening, token)
