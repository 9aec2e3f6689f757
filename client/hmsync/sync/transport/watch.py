"""A WebSocket on which a relay says that its logs have grown. It carries nothing else."""

import asyncio
import threading
from collections.abc import Callable
from contextlib import suppress

from hmsync.sync.transport.http import Http, proxy_for
from hmsync_protocol import messages, wire
from hmsync_protocol.messages import Changed

_HEARTBEAT_SECONDS = 20
_NOTICE_BYTES_MAX = 4096


class Watcher:
    """One connection. When it ends, `on_notice` hears None, and the owner may start another."""

    def __init__(
        self,
        http: Http,
        url: str,
        session: str,
        spaces: tuple[bytes, ...],
        on_notice: Callable[["Watcher", Changed | None], None],
    ) -> None:
        self.spaces = spaces
        self._http, self._url, self._session, self._on_notice = http, url, session, on_notice
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._listen())
        threading.Thread(target=self._run, name="hmsync-watch", daemon=True).start()

    def stop(self) -> None:
        with suppress(RuntimeError):  # the loop has already ended
            self._loop.call_soon_threadsafe(self._task.cancel)

    def _run(self) -> None:
        try:
            with suppress(asyncio.CancelledError):
                self._loop.run_until_complete(self._task)
        finally:
            self._loop.close()
            self._on_notice(self, None)

    async def _listen(self) -> None:
        import aiohttp

        # Without notices the device polls, and a poll reports whatever is wrong with the relay.
        with suppress(aiohttp.ClientError, OSError, wire.Invalid):
            async with (
                aiohttp.ClientSession() as client,
                client.ws_connect(
                    self._url + messages.WATCH,
                    headers={"Authorization": f"Bearer {self._session}"},
                    heartbeat=_HEARTBEAT_SECONDS,
                    max_msg_size=_NOTICE_BYTES_MAX,
                    proxy=proxy_for(self._url),
                    ssl=self._http.tls if self._url.startswith("https:") else True,
                ) as socket,
            ):
                await socket.send_bytes(wire.encode(messages.Watch(self.spaces)))
                async for message in socket:
                    if message.type is aiohttp.WSMsgType.BINARY:
                        self._on_notice(self, wire.decode(message.data, Changed))
