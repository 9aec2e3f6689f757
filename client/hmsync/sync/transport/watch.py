"""A WebSocket on which a relay says that its logs have grown. It carries nothing else."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from hmsync.net.http import proxy_for
from hmsync.storage import forking
from hmsync.sync.transport.http import Http
from hmsync_protocol import messages, wire
from hmsync_protocol.messages import Changed

HEARTBEAT_SECONDS = 20
_NOTICE_BYTES_MAX = 4096


class Watch:
    def __init__(
        self,
        http: Http,
        url: str,
        session: str,
        spaces: tuple[bytes, ...],
        on_notice: Callable[[Changed | None], None],
    ) -> None:
        self._on_notice, self._loop = on_notice, asyncio.new_event_loop()
        self._task = self._loop.create_task(self._listen(http, url, session, spaces))

    def run(self) -> None:
        try:
            with suppress(asyncio.CancelledError):
                self._loop.run_until_complete(self._task)
        finally:
            self._loop.close()
            self._on_notice(None)

    def stop(self) -> None:
        with suppress(RuntimeError):  # the loop has already ended
            self._loop.call_soon_threadsafe(self._task.cancel)

    async def _listen(self, http: Http, url: str, session: str, spaces: tuple[bytes, ...]) -> None:
        with forking.postponed():
            import aiohttp

        # Without notices the device polls, and a poll reports whatever is wrong with the relay.
        with suppress(aiohttp.ClientError, OSError, wire.Invalid):
            async with (
                aiohttp.ClientSession() as client,
                client.ws_connect(
                    url + messages.WATCH,
                    headers={"Authorization": f"Bearer {session}"},
                    heartbeat=HEARTBEAT_SECONDS,
                    max_msg_size=_NOTICE_BYTES_MAX,
                    proxy=proxy_for(url),
                    ssl=http.tls if url.startswith("https:") else True,
                ) as socket,
            ):
                await socket.send_bytes(wire.encode(messages.Watch(spaces)))
                async for message in socket:
                    if message.type is aiohttp.WSMsgType.BINARY:
                        self._on_notice(wire.decode(message.data, Changed))
