"""What every request passes through: routing, limits, the session check and refusals."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from aiohttp import web
from aiohttp.http import HttpProcessingError

from hmsync_protocol import messages, pairing
from hmsync_protocol.limits import REQUEST_BYTES_MAX
from hmsync_protocol.messages import Refusal
from hmsync_relay.errors import DatabaseUnavailable, Refused
from hmsync_relay.relay import Relay
from hmsync_relay.web.addresses import client_address
from hmsync_relay.web.connections import CappedServer
from hmsync_relay.web.fairness import Client
from hmsync_relay.web.handlers import BYTES_PER_REQUEST, Call, Handlers, bearer, refusal_reply
from hmsync_relay.web.metrics import Metrics
from hmsync_relay.web.options import Options

LOGIN_BYTES_MAX = ERASE_BYTES_MAX = 4096
PAIRING_BYTES_MAX = pairing.MESSAGE_BYTES_MAX + 4096
# Writing this little to a transport never waits for the reader.
PROMPT_BYTES = 8192

_DATABASE_DOWN = Refusal("unavailable", "The relay cannot use its database just now.", 1)
_FAILED = Refusal("unavailable", "The relay failed, and has logged why.", 5)

log = logging.getLogger(__name__)


class Route(NamedTuple):
    method: str
    path: str
    handler: Callable[[Call], Awaitable[web.StreamResponse]]
    needs_session: bool = False
    body_bytes_max: int = 0


class Middleware:
    def __init__(self, relay: Relay, options: Options, metrics: Metrics) -> None:
        self.handlers = handlers = Handlers(relay, options, metrics)
        self.server = CappedServer(self._handle, options)
        self._fairness = handlers.fairness
        self._relay = relay
        self._options = options
        self._metrics = metrics
        self._draining = False
        self._in_progress = 0
        routes = [
            Route("POST", messages.CHALLENGE, handlers.challenge),
            Route("POST", messages.LOGIN, handlers.login, body_bytes_max=LOGIN_BYTES_MAX),
            Route("POST", messages.SYNC, handlers.sync, True, REQUEST_BYTES_MAX),
            Route("POST", messages.SPACES, handlers.spaces, needs_session=True),
            Route("POST", messages.ERASE, handlers.erase, True, ERASE_BYTES_MAX),
            Route("POST", pairing.ROUTE, handlers.pair, True, PAIRING_BYTES_MAX),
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
        forwarded_for = request.headers.getall("X-Forwarded-For", ())
        address = client_address(request.remote or "", forwarded_for, self._options.trusted_proxies)
        call = Call(request, Client(address))
        self._in_progress += 1
        try:
            response = await self._answer(call, route)
        except Refused as refused:
            response = await self._refuse(call, refused.refusal)
        except DatabaseUnavailable as fault:
            log.error("database unavailable", extra={"cause": str(fault)})
            response = await self._refuse(call, _DATABASE_DOWN)
        except ConnectionError:
            response = web.Response(status=499)  # The client has gone, so this is only counted.
        except Exception:
            log.exception("request failed")
            response = await self._refuse(call, _FAILED)
        finally:
            self._in_progress -= 1
        path = route.path if route else "other"
        self._metrics.requests(path, response.status).inc()
        log.debug("request", extra={"route": path, "status": response.status})
        return response

    async def _answer(self, call: Call, route: Route | None) -> web.StreamResponse:
        if route and route.path == "/healthz":
            return await route.handler(call)
        self._admit(call, route)
        if route is None:
            return web.Response(status=404, text="This is an hmsync relay. No page is here.\n")
        if route.method != call.request.method.replace("HEAD", "GET"):
            return web.Response(status=405, headers={"Allow": route.method})
        if route.path == messages.WATCH:
            return await route.handler(call)
        with self._fairness.request(call.client):
            response = await self._serve(call, route)
            await self._deliver(call.request, response)
        return response

    async def _serve(self, call: Call, route: Route) -> web.StreamResponse:
        try:
            if route.body_bytes_max:
                call.body = await self._receive(call, route.body_bytes_max)
            # A turn covers no transfer, so that a dead connection cannot hold its device up.
            async with self._fairness.turns.queue(call.client.device):
                await self._fairness.turns.rest(call.client.device)
                return await route.handler(call)
        finally:
            self._fairness.add_surcharge(call.client, call.surcharge)

    def _admit(self, call: Call, route: Route | None) -> None:
        if self._draining:
            raise Refused("unavailable", "The relay is shutting down.", retry_after=1)
        if call.request.protocol not in self.server.admitted:
            raise Refused("unavailable", "The relay has too many connections.", retry_after=5)
        try:
            if route and route.needs_session:
                key = self._relay.sessions.caller(bearer(call.request))
                call.client = Client(call.client.address, key)
        finally:
            # A wrong session is charged for too, to its address.
            self._fairness.admit(call.client)

    async def _receive(self, call: Call, bytes_max: int) -> bytes:
        request = call.request
        if request.headers.get("Expect", "").lower() == "100-continue":
            await request.writer.write(b"HTTP/1.1 100 Continue\r\n\r\n")
        body, size = bytearray(), request.content_length or 0
        try:
            async with self._deadline(needed=not request.content.is_eof()):
                while size <= bytes_max and (piece := await request.content.readany()):
                    body += piece
                    size = len(body)
        except (TimeoutError, web.RequestPayloadError, HttpProcessingError):
            raise Refused("malformed", "The body was cut short, or came too slowly.") from None
        self._metrics.received.inc(len(body))
        call.surcharge += min(size, bytes_max) // BYTES_PER_REQUEST
        if size > bytes_max:
            raise Refused("too_large", f"This request may hold at most {bytes_max:,} bytes.")
        return bytes(body)

    def _deadline(self, *, needed: bool) -> AbstractAsyncContextManager[object]:
        """Most transfers cannot wait, and are spared the cost of a timer."""
        return asyncio.timeout(self._options.limits.transfer_seconds) if needed else nullcontext()

    async def _deliver(self, request: web.BaseRequest, response: web.StreamResponse) -> None:
        """Sent while the request still holds its slot, so that slow readers are capped too."""
        size = response.content_length or 0
        unsent = request.transport.get_write_buffer_size() if request.transport else 0
        try:
            async with self._deadline(needed=unsent + size > PROMPT_BYTES):
                await response.prepare(request)
                await response.write_eof()
        except TimeoutError:
            if request.transport:
                request.transport.abort()
            raise ConnectionAbortedError from None
        self._metrics.sent.inc(size)

    async def _refuse(self, call: Call, refusal: Refusal) -> web.Response:
        self._metrics.refusals.labels(refusal.code).inc()
        if refusal.retry_after and not self._draining:
            await self._fairness.pause(call.client)
        return refusal_reply(refusal)
