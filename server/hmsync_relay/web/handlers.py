"""The protocol's routes, and those for operators."""

import hmac
import time
from dataclasses import dataclass
from math import ceil
from typing import TypeVar

from aiohttp import WSCloseCode, WSMsgType, web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from hmsync_protocol import messages, pairing, wire
from hmsync_protocol.messages import Login, Refusal, SyncReply, SyncRequest, Watch
from hmsync_relay.errors import Refused
from hmsync_relay.relay import Relay
from hmsync_relay.web.addresses import check_dialled, url_of
from hmsync_relay.web.fairness import Client, Fairness, RateLimit
from hmsync_relay.web.metrics import Metrics
from hmsync_relay.web.options import Options
from hmsync_relay.web.watching import Listener, Watching

T = TypeVar("T")

WATCH_BYTES_MAX = 64 * 1024
CLOSE_SECONDS = 2
# What counts as one more request against a rate limit.
ITEMS_PER_REQUEST = 10
BYTES_PER_REQUEST = 100_000
WRONG_TOKEN_REQUESTS = 100
# Claiming a mailbox spends its one attempt, so an address may try only this many, hit or miss.
CLAIMS_AT_ONCE = 20
SECONDS_PER_CLAIM = 15


@dataclass
class Call:
    """A request, with what has been learnt of it so far."""

    request: web.BaseRequest
    client: Client
    body: bytes = b""
    # Its work, counted as further requests against the rate limit.
    surcharge: float = 0


class Handlers:
    def __init__(self, relay: Relay, options: Options, metrics: Metrics) -> None:
        self.fairness = Fairness(options.limits, time.monotonic)
        self.watching = Watching(relay)
        self._relay = relay
        self._options = options
        self._metrics = metrics
        burst_seconds = (CLAIMS_AT_ONCE - 1) * SECONDS_PER_CLAIM
        self._claims = RateLimit(1 / SECONDS_PER_CLAIM, burst_seconds, time.monotonic)

    async def challenge(self, call: Call) -> web.Response:
        return reply(self._relay.sessions.challenge())

    async def login(self, call: Call) -> web.Response:
        login = _decoded(call.body, Login)
        host, port, *_ = call.request.get_extra_info("sockname", ("127.0.0.1", 0))
        socket_url = url_of(call.request.scheme, host, port)
        check_dialled(login.address, self._options.public_urls, socket_url)
        return reply(self._relay.sessions.login(login))

    async def sync(self, call: Call) -> web.Response:
        request = _decoded(call.body, SyncRequest)
        items = sum(len(part.records) + len(part.entries) for part in request.spaces)
        # One entry for one space is the ordinary request.
        call.surcharge += max(0, items + len(request.spaces) - 2) / ITEMS_PER_REQUEST
        started = time.monotonic()
        answer = await self._relay.sync(call.client.key, request)
        self._metrics.sync_seconds.observe(time.monotonic() - started)
        self._count(call, request, answer)
        response = reply(answer)
        call.surcharge += (response.content_length or 0) // BYTES_PER_REQUEST
        return response

    async def spaces(self, call: Call) -> web.Response:
        return reply(await self._relay.spaces(call.client.key))

    async def pair(self, call: Call) -> web.Response:
        step = _decoded(call.body, pairing.Request).step
        if isinstance(step, pairing.Claim):
            if wait := self._claims.wait(call.client.address):
                raise Refused("rate", "This address has tried too many codes.", ceil(wait))
            self._claims.spend(call.client.address, 1)
        return reply(await self._relay.pair(call.client.key, step))

    async def erase(self, call: Call) -> web.Response:
        request = _decoded(call.body, messages.Erase)
        await self._relay.erase(call.client.key, request.space)
        return reply(request)

    async def watch(self, call: Call) -> web.WebSocketResponse:
        socket = web.WebSocketResponse(
            timeout=CLOSE_SECONDS,
            heartbeat=self._options.limits.ping_seconds,
            compress=False,
            max_msg_size=WATCH_BYTES_MAX,
        )
        if not socket.can_prepare(call.request):
            raise Refused("malformed", "This is a WebSocket. A proxy must pass on `Upgrade`.")
        listener = Listener(call.client.key, socket)
        with self.fairness.socket(call.client):
            await socket.prepare(call.request)
            self.watching.listeners.add(listener)
            try:
                await self._listen(call, listener)
            finally:
                self.watching.watch(listener, ())
                self.watching.listeners.remove(listener)
        return socket

    async def health(self, call: Call) -> web.Response:
        return web.json_response({"status": "ok"})

    async def readiness(self, call: Call) -> web.Response:
        await self._relay.lengths([])
        return web.json_response({"status": "ready"})

    async def metrics(self, call: Call) -> web.Response:
        token, offered = self._options.metrics_token, bearer(call.request)
        if token and not (
            offered.isascii() and hmac.compare_digest(offered.encode(), token.encode())
        ):
            raise Refused("login", "Send the metrics token as `Authorization: Bearer TOKEN`.")
        body = generate_latest(self._metrics.registry)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _listen(self, call: Call, listener: Listener) -> None:
        try:
            async for message in listener.socket:
                self.fairness.admit(call.client)
                watch = _decoded(message.data if message.type is WSMsgType.BINARY else b"", Watch)
                self.fairness.add_surcharge(call.client, len(watch.spaces) / ITEMS_PER_REQUEST)
                self.watching.watch(listener, watch.spaces)
        except Refused as refused:
            code = refused.refusal.code
            self._metrics.refusals.labels(code).inc()
            await listener.socket.close(
                code=WSCloseCode.POLICY_VIOLATION, message=code.encode(), drain=False
            )

    def _count(self, call: Call, request: SyncRequest, answer: SyncReply) -> None:
        for asked, part in zip(request.spaces, answer.spaces, strict=True):
            for refusal in (part.refusal, *(item.refusal for item in part.rejected)):
                if refusal:
                    self._metrics.refusals.labels(refusal.code).inc()
            if not part.refusal:
                taken = len(asked.records) + len(asked.entries) - len(part.rejected)
                self._metrics.uploaded.inc(max(0, taken))
            elif part.refusal.code == "token":
                call.surcharge += WRONG_TOKEN_REQUESTS


def reply(message: wire.Message, status: int = 200) -> web.Response:
    return web.Response(
        body=wire.encode(message), status=status, content_type=messages.CONTENT_TYPE
    )


def refusal_reply(refusal: Refusal) -> web.Response:
    response = reply(refusal, messages.STATUS[refusal.code])
    if refusal.retry_after:
        response.headers["Retry-After"] = str(refusal.retry_after)
    return response


def bearer(request: web.BaseRequest) -> str:
    return request.headers.get("Authorization", "").removeprefix("Bearer ")


def _decoded(body: bytes, shape: type[T]) -> T:
    try:
        return wire.decode(body, shape)
    except wire.Invalid as fault:
        raise Refused("malformed", f"The request is a {fault}.") from None
