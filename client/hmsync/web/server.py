"""Running the application on a thread of its own."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from aiohttp import web

from hmsync.store import Store
from hmsync.web.access import Access
from hmsync.web.app import build_app
from hmsync.web.errors import ServerFailed

_ADDRESS_BYTES_MAX = 64 * 1024  # one name, escaped, can pass aiohttp's 8 kB
_SHUTDOWN_SECONDS = 5


@contextmanager
def serving(store: Store, access: Access, host: str = "127.0.0.1", port: int = 0) -> Iterator[str]:
    """Serve while the block runs, and give the address. Port 0 is any free one."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="hmsync-web", daemon=True)
    # Without an access log: addresses hold users' and projects' names.
    runner = web.AppRunner(
        build_app(store, access),
        access_log=None,
        max_line_size=_ADDRESS_BYTES_MAX,
        shutdown_timeout=_SHUTDOWN_SECONDS,
    )
    with ExitStack() as stopping:
        thread.start()
        stopping.callback(loop.close)
        stopping.callback(thread.join)
        stopping.callback(loop.call_soon_threadsafe, loop.stop)
        stopping.callback(lambda: asyncio.run_coroutine_threadsafe(_stop(runner), loop).result())
        yield asyncio.run_coroutine_threadsafe(_start(runner, host, port), loop).result()


async def _start(runner: web.AppRunner, host: str, port: int) -> str:
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port).start()
    except (OSError, UnicodeError) as error:
        raise ServerFailed(
            f"Cannot listen on {host}, port {port}: {error}.", "Choose another --port or --host."
        ) from error
    bound, port = runner.addresses[0][:2]
    bound = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(bound, bound)
    return f"http://[{bound}]:{port}" if ":" in bound else f"http://{bound}:{port}"


async def _stop(runner: web.AppRunner) -> None:
    await runner.cleanup()
    await asyncio.get_running_loop().shutdown_default_executor()
