"""The MCP server over HTTP: on loopback only, and only for the holder of this home's token."""

import secrets
import socket

import uvicorn
from mcp.server import MCPServer
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from hmsync.model.errors import InvalidInput

TOKEN_FILE = "mcp-token"
_LOOPBACK = "127.0.0.1"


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
