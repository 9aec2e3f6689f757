"""The HTTP application: the guard, the routes, and the page's files."""

import asyncio
import logging
from functools import cache, partial
from pathlib import Path

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from hmsync.api.services.jobs import confirm_writes
from hmsync.model.errors import HmsyncError, InvalidInput, NotFound
from hmsync.store import Store
from hmsync.web import errors
from hmsync.web.access import Access
from hmsync.web.openapi import describe_api
from hmsync.web.reading import Query, split_query
from hmsync.web.requests import BODY_BYTES_MAX
from hmsync.web.routes import ROUTES
from hmsync.web.routing import Route

log = logging.getLogger(__name__)

_FOLDER = Path(__file__).parent
# Stated here because Windows takes these from its registry, where they are often wrong.
_CONTENT_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".ts": "text/plain",
    ".svg": "image/svg+xml",
}
_STYLES = ("theme", "layout", "memories", "sessions", "detail")  # One sheet, in this order.
_HEADERS = {
    "Cache-Control": "no-store",
    # Trusted types make the browser refuse to parse any string as markup.
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Headers": "Authorization, Content-Type",
    "Access-Control-Allow-Methods": "GET, POST, PATCH, DELETE",
    "Access-Control-Max-Age": "600",
}


def build_app(store: Store, access: Access) -> web.Application:
    app = web.Application(middlewares=[_guard(access)], client_max_size=BODY_BYTES_MAX)
    for route in ROUTES:
        path = route.path.replace("}", ":[^/]+}")  # Or an id with a brace is "no such route".
        app.router.add_route(route.method, path, partial(_serve_route, route, store, access))
    for address, paths in _files().items():
        app.router.add_get(address, partial(_serve_files, paths))
    app.router.add_get("/openapi.json", _serve_description)
    app.router.add_post("/page/session", partial(_serve_session, access))
    return app


def _guard(access: Access) -> Middleware:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        origin = request.headers.get("Origin")
        try:
            access.check_source(request.headers.get("Host"), origin)
            if request.method == "OPTIONS":
                response: web.StreamResponse = web.Response(status=204, headers=_PREFLIGHT_HEADERS)
            else:
                response = await handler(request)
        except Exception as error:
            response = _failure(_explained(error, request))
        response.headers.update(_HEADERS)
        if origin in access.origins:
            response.headers["Access-Control-Allow-Origin"] = origin
        return response

    return guard


async def _serve_route(
    route: Route, store: Store, access: Access, request: web.Request
) -> web.Response:
    access.check_token(request.headers.get("Authorization", ""))
    query, body = split_query(request.rel_url.raw_query_string), await request.read()
    return await asyncio.to_thread(_answer, route, store, dict(request.match_info), query, body)


def _answer(
    route: Route, store: Store, path: dict[str, str], query: Query, body: bytes
) -> web.Response:
    audience, request = route.read(query, body)
    answer = route.call(store, audience, path, request)
    confirm_writes(store)
    return _json(answer)


async def _serve_files(paths: list[Path], _: web.Request) -> web.Response:
    body = b"".join(path.read_bytes() for path in paths)
    return web.Response(body=body, content_type=_CONTENT_TYPES[paths[0].suffix], charset="utf-8")


async def _serve_description(_: web.Request) -> web.Response:
    return _json(describe_api(ROUTES))


async def _serve_session(access: Access, request: web.Request) -> web.Response:
    return _json({"token": access.redeem(request.headers.get("Authorization", ""))})


@cache
def _files() -> dict[str, list[Path]]:
    """Listed once, so that no request names a path on disk."""
    files = {
        f"/{path.relative_to(_FOLDER).as_posix()}": [path]
        for folder in ("page", "javascript")
        for path in (_FOLDER / folder).rglob("*")
        if path.suffix in _CONTENT_TYPES
    }
    styles = [_FOLDER / f"page/styles/{name}.css" for name in _STYLES]
    return files | {"/": files["/page/index.html"], "/page/styles.css": styles}


def _explained(error: Exception, request: web.Request) -> HmsyncError:
    match error:
        case HmsyncError():
            return error
        case web.HTTPNotFound():
            return NotFound("There is no such route.", "See /openapi.json for those there are.")
        case web.HTTPMethodNotAllowed():
            allowed = " or ".join(sorted(error.allowed_methods))
            return errors.WrongMethod(f"This path takes no {request.method}.", f"Use {allowed}.")
        case web.HTTPRequestEntityTooLarge():
            return errors.TooLarge(
                f"`body` is over {BODY_BYTES_MAX:,} bytes.", "Send it in parts.", "body"
            )
        case web.RequestPayloadError() | ConnectionError():
            return InvalidInput("`body` is cut short or wrongly encoded.", "Send it again.", "body")
    log.exception("A %s request failed.", request.method)
    return errors.ServerFailed("The server met a fault of its own.", "See its log.")


def _failure(error: HmsyncError) -> web.Response:
    status, body = errors.describe(error)
    response = _json(body, status)
    if isinstance(error, errors.Unauthorized):
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _json(value: object, status: int = 200) -> web.Response:
    body = msgspec.json.encode(value)
    return web.Response(body=body, status=status, content_type="application/json")
