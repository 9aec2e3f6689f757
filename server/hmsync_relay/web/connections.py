"""Caps on open connections, counted before any request is read."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable

from aiohttp import web

from hmsync_relay.web.addresses import client_address, is_proxy
from hmsync_relay.web.options import Options

# A connection past the cap lives this long, so that it can be told why it is refused.
EXCESS_SECONDS = 1
# aiohttp reads ahead by twice this for each connection, and keeps reading a refused body.
READ_BYTES = 64 * 1024
LINGER_SECONDS = 2


class CappedServer(web.Server):
    def __init__(
        self, handler: Callable[[web.BaseRequest], Awaitable[web.StreamResponse]], options: Options
    ) -> None:
        super().__init__(
            handler,
            access_log=None,
            auto_decompress=False,
            keepalive_timeout=options.limits.idle_seconds,
            lingering_time=LINGER_SECONDS,
            read_bufsize=READ_BYTES,
        )
        self.admitted: dict[web.RequestHandler, str] = {}
        self._options = options
        self._by_address: Counter[str] = Counter()

    def connection_made(self, handler: web.RequestHandler, transport: asyncio.Transport) -> None:
        super().connection_made(handler, transport)
        limits = self._options.limits
        peer, *_ = transport.get_extra_info("peername") or ("",)
        address = client_address(peer, (), ())
        crowded = self._by_address[address] >= limits.address_connections
        if len(self.admitted) >= limits.connections or (
            crowded and not is_proxy(peer, self._options.trusted_proxies)
        ):
            asyncio.get_running_loop().call_later(EXCESS_SECONDS, transport.abort)
        else:
            self.admitted[handler] = address
            self._by_address[address] += 1

    def connection_lost(
        self, handler: web.RequestHandler, exc: BaseException | None = None
    ) -> None:
        super().connection_lost(handler, exc)
        if address := self.admitted.pop(handler, None):
            self._by_address[address] -= 1
            if not self._by_address[address]:
                del self._by_address[address]
