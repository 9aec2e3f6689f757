"""The MCP server over HTTP: on loopback only, and only for the holder of this home's token."""

import secrets
import socket
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hmsync.model.errors import InvalidInput
from hmsync.storage.home import home_lock, write_private

TOKEN_FILE = "mcp-token"
_TOKEN_CHARS_MIN = 16
_LOOPBACK = "127.0.0.1"


def home_token(home: Path) -> str:
    """Made once and kept, so that a host's settings outlast a restart."""
    path = home / TOKEN_FILE
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with home_lock(home):
        if not path.exists():
            write_private(path, secrets.token_urlsafe(32).encode())
    token = path.read_text("utf-8-sig").strip()
    if len(token) < _TOKEN_CHARS_MIN:
        raise InvalidInput(f"The token in {path} is too short.", "Delete the file for a new one.")
    return token


def bind(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        problem = f"Cannot listen on port {port}: {error.strerror}."
        raise InvalidInput(problem, "Choose another with --port.") from error


def serve(server: MCPServer, listening: socket.socket, token: str) -> None:
    app = _guarded(server.streamable_http_app(host=_LOOPBACK), token)
    config = uvicorn.Config(app, log_level="warning", ws="none", timeout_graceful_shutdown=2)
    uvicorn.Server(config).run([listening])


def _guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, offered = (
            dict(scope.get("headers", ())).get(b"authorization", b"").partition(b" ")
        )
        is_known = scheme.lower() == b"bearer" and secrets.compare_digest(offered, token.encode())
        if scope["type"] == "lifespan" or is_known:
            await app(scope, receive, send)
            return
        advice = f"Send `Authorization: Bearer TOKEN`, with the token in the home's {TOKEN_FILE}."
        await PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return guard
