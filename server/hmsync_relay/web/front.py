"""What every request passes through: routing, limits, the session check and refusals."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from aiohttp import web

from hmsync_protocol import messages
from hmsync_protocol.messages import Refusal
from hmsync_relay.errors import DatabaseUnavailable, Refused
from hmsync_relay.relay import Relay
from hmsync_relay.web.addresses import client_address
from hmsync_relay.web.connections import CappedServer
from hmsync_relay.web.handlers import Call, Handlers, bearer, refusal_reply
from hmsync_relay.web.metrics import Metrics
from hmsync_relay.web.options import Options

# A client that ignores Retry-After is slowed by this pause, instead of spinning the event loop.
REFUSAL_PAUSE_SECONDS = 0.25

_DATABASE_DOWN = Refusal("unavailable", "The relay cannot use its database just now.", 1)
_FAILED = Refusal("unavailable", "The relay failed, and has logged why.", 5)

log = logging.getLogger(__name__)


class Route(NamedTuple):
    method: str
    path: str
    handler: Callable[[Call], Awaitable[web.StreamResponse]]
    needs_session: bool = False


class Front:
    def __init__(self, relay: Relay, options: Options, metrics: Metrics) -> None:
        self.handlers = handlers = Handlers(relay, options, metrics)
        self.server = CappedServer(self._handle, options)
        self._relay = relay
        self._options = options
        self._metrics = metrics
        self._draining = False
        self._in_progress = 0
        routes = [
            Route("POST", messages.CHALLENGE, handlers.challenge),
            Route("POST", messages.LOGIN, handlers.login),
            Route("POST", messages.SYNC, handlers.sync, needs_session=True),
            Route("POST", messages.SPACES, handlers.spaces, needs_session=True),
            Route("GET", messages.WATCH, handlers.watch, needs_session=True),
            Route("GET", "/healthz", handlers.health),
            Route("GET", "/readyz", handlers.readiness),
            Route("GET", "/metrics", handlers.metrics),
        ]
        # A proxy may strip a public address's path, or pass it on.
        prefixes = {"", *(unquote(urlsplit(url).path) for url in options.public_urls)}
        self._routes = {prefix + route.path: route for prefix in prefixes for route in routes}

    async def drain(self) -> None:
        """Refuse new requests, close the sockets, and let the requests in progress finish."""
        self._draining = True
        with suppress(TimeoutError):
            async with asyncio.timeout(self._options.limits.drain_seconds):
                await self.handlers.watching.close()
                while self._in_progress:
                    await asyncio.sleep(0.01)

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        route = self._routes.get(request.path)
        self._in_progress += 1
        try:
            response = await self._answer(request, route)
        except Refused as refused:
            response = await self._refuse(refused.refusal)
        except DatabaseUnavailable as fault:
            log.error("database unavailable", extra={"cause": str(fault)})
            response = await self._refuse(_DATABASE_DOWN)
        except ConnectionError:
            response = web.Response(status=499)  # The client has gone, so this is only counted.
        except Exception:
            log.exception("request failed")
            response = await self._refuse(_FAILED)
        finally:
            self._in_progress -= 1
        path = route.path if route else "other"
        self._metrics.requests.labels(path, response.status).inc()
        log.debug("request", extra={"route": path, "status": response.status})
        return response

    async def _answer(self, request: web.BaseRequest, route: Route | None) -> web.StreamResponse:
        if route and route.path == "/healthz":
            return await route.handler(Call(request, "", b""))
        call = self._admit(request, route)
        if route is None:
            return web.Response(status=404, text="This is an hmsync relay. No page is here.\n")
        if route.method != request.method.replace("HEAD", "GET"):
            return web.Response(status=405, headers={"Allow": route.method})
        if route.path == messages.WATCH:
            return await route.handler(call)
        with self.handlers.fairness.request(call.address, call.key):
            if request.headers.get("Expect", "").lower() == "100-continue":
                await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            response = await route.handler(call)
            await self._deliver(request, response)
        return response

    def _admit(self, request: web.BaseRequest, route: Route | None) -> Call:
        if self._draining:
            raise Refused("unavailable", "The relay is shutting down.", retry_after=1)
        if request.protocol not in self.server.admitted:
            raise Refused("unavailable", "The relay has too many connections.", retry_after=5)
        forwarded_for = request.headers.getall("X-Forwarded-For", ())
        address = client_address(request.remote or "", forwarded_for, self._options.trusted_proxies)
        key = b""
        try:
            if route and route.needs_session:
                key = self._relay.sessions.caller(bearer(request))
        finally:
            # A wrong session is charged for too, to its address.
            self.handlers.fairness.admit(address, key)
        return Call(request, address, key)

    async def _deliver(self, request: web.BaseRequest, response: web.StreamResponse) -> None:
        """Sent while the request still holds its slot, so that slow readers are capped too."""
        try:
            async with asyncio.timeout(self._options.limits.transfer_seconds):
                await response.prepare(request)
                await response.write_eof()
        except TimeoutError:
            if request.transport:
                request.transport.abort()
            raise ConnectionAbortedError from None
        self._metrics.sent.inc(response.content_length or 0)

    async def _refuse(self, refusal: Refusal) -> web.Response:
        self._metrics.refusals.labels(refusal.code).inc()
        if refusal.retry_after and not self._draining:
            await asyncio.sleep(REFUSAL_PAUSE_SECONDS)
        return refusal_reply(refusal)
