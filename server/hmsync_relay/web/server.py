"""Runs a relay on a port, from the first accepted connection to a graceful stop."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from aiohttp import web

from hmsync_relay.errors import DatabaseUnavailable, RelayError
from hmsync_relay.relay import Relay
from hmsync_relay.storage import spaces
from hmsync_relay.web.addresses import url_of
from hmsync_relay.web.metrics import Metrics
from hmsync_relay.web.middleware import Middleware
from hmsync_relay.web.options import Options

SWEEP_SECONDS = 60
# After a restart, every device comes back at once.
BACKLOG = 4096

log = logging.getLogger(__name__)


@asynccontextmanager
async def serving(relay: Relay, options: Options) -> AsyncIterator[str]:
    """Yields the address that it has bound."""
    metrics = Metrics()
    middleware = Middleware(relay, options, metrics)
    metrics.connections.set_function(lambda: len(middleware.server.admitted))
    metrics.sockets.set_function(lambda: len(middleware.handlers.watching.listeners))
    await relay.database.watch(middleware.handlers.watching)
    runner = web.ServerRunner(middleware.server, shutdown_timeout=1)
    async with AsyncExitStack() as stack:
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        url = await _bind(runner, options)
        stack.push_async_callback(middleware.drain)
        stack.callback(asyncio.create_task(_sweep(relay, metrics)).cancel)
        log.info("started", extra={"url": url})
        yield url
        log.info("stopping")


async def _bind(runner: web.ServerRunner, options: Options) -> str:
    site = web.TCPSite(runner, options.host, options.port, ssl_context=options.tls, backlog=BACKLOG)
    try:
        await site.start()
    except (OSError, UnicodeError) as error:
        raise RelayError(
            f"Cannot listen on {options.host}, port {options.port}: {error}.",
            "Stop what is using that port, or choose another with --host and --port.",
        ) from error
    host, port, *_ = runner.addresses[0]
    return url_of("https" if options.tls else "http", host, port)


async def _sweep(relay: Relay, metrics: Metrics) -> None:
    while True:
        try:
            await relay.sweep()
            async with relay.database.read() as reader:
                count, used = await spaces.totals(reader)
            metrics.spaces.set(count)
            metrics.stored.set(used)
            await relay.database.reclaim()
        except DatabaseUnavailable as fault:
            log.error("database unavailable", extra={"cause": str(fault)})
        except Exception:
            log.exception("maintenance failed")
        await asyncio.sleep(SWEEP_SECONDS)
