"""Tells each watching device when one of its spaces has grown."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import islice

from aiohttp import WSCloseCode, web

from hmsync_protocol import wire
from hmsync_protocol.messages import Changed
from hmsync_relay.errors import DatabaseUnavailable
from hmsync_relay.relay import Relay

# A device may watch spaces that the relay is yet to be given. A stranger gets no more than that.
FOREIGN_SPACES_MAX = 64
SPACES_AT_ONCE = 256
RETRY_SECONDS = 0.5


class Listener:
    """One socket. Only each space's newest notice is queued, so a slow reader costs no memory."""

    def __init__(self, key: bytes, socket: web.WebSocketResponse) -> None:
        self.key = key
        self.socket = socket
        self.spaces: dict[bytes, Changed | None] = {}
        self.foreign: set[bytes] = set()
        self._unsent: dict[bytes, Changed] = {}
        self._sending: asyncio.Task[None] | None = None

    def tell(self, changed: Changed) -> None:
        """Repeats are dropped, so a stranger cannot even time a space's writes."""
        if self.spaces[changed.space] != changed:
            self.spaces[changed.space] = self._unsent[changed.space] = changed
            self._sending = self._sending or asyncio.create_task(self._send())

    def follows(self, changed: Changed) -> bool:
        """Whether only the entries have grown since it was told, so that it is still a member."""
        told = self.spaces[changed.space]
        return bool(told and 0 < told.records == changed.records and told.entries < changed.entries)

    def forget(self) -> None:
        self.spaces, self.foreign, self._unsent = {}, set(), {}

    async def _send(self) -> None:
        # A broken connection also ends the socket's handler, which clears up.
        with suppress(ConnectionError):
            while self._unsent:
                await self.socket.send_bytes(
                    wire.encode(self._unsent.pop(next(iter(self._unsent))))
                )
        self._sending = None


class Watching:
    def __init__(self, relay: Relay) -> None:
        self.listeners: set[Listener] = set()
        self._relay = relay
        self._by_space: dict[bytes, set[Listener]] = defaultdict(set)
        self._due: dict[bytes, set[Listener]] = defaultdict(set)
        self._asking: Collection[bytes] = ()
        self._telling: asyncio.Task[None] | None = None

    def watch(self, listener: Listener, spaces: Iterable[bytes]) -> None:
        for space in listener.spaces:
            self._unwatch(listener, space)
        listener.forget()
        for space in spaces:
            listener.spaces[space] = None
            self._by_space[space].add(listener)
            self._schedule(space, [listener])

    def changed(self, changed: Changed) -> None:
        space = changed.space
        # A notice must not overtake the answer to an earlier question.
        answered = space not in self._due and space not in self._asking
        for listener in self._by_space.get(space, ()):
            if answered and listener.follows(changed):
                listener.tell(changed)
            else:
                self._schedule(space, [listener])

    def missed(self) -> None:
        for space, listeners in self._by_space.items():
            self._schedule(space, listeners)

    async def close(self) -> None:
        if self._telling:
            self._telling.cancel()
        sockets = [listener.socket for listener in self.listeners]
        await asyncio.gather(*(s.close(code=WSCloseCode.GOING_AWAY, drain=False) for s in sockets))

    def _unwatch(self, listener: Listener, space: bytes) -> None:
        self._by_space[space].discard(listener)
        if not self._by_space[space]:
            del self._by_space[space]

    def _schedule(self, space: bytes, listeners: Iterable[Listener]) -> None:
        self._due[space].update(listeners)
        if self._telling is None or self._telling.done():
            self._telling = asyncio.create_task(self._tell_all())

    async def _tell_all(self) -> None:
        while self._due:
            due = {space: self._due.pop(space) for space in [*islice(self._due, SPACES_AT_ONCE)]}
            self._asking = due
            try:
                await self._tell(due)
            except DatabaseUnavailable:
                for space, listeners in due.items():
                    self._due[space] |= listeners
                await asyncio.sleep(RETRY_SECONDS)
            self._asking = ()
            await asyncio.sleep(0)

    async def _tell(self, due: dict[bytes, set[Listener]]) -> None:
        lengths = await self._relay.lengths(due)
        for space, listeners in due.items():
            for listener in listeners:
                if space not in listener.spaces:
                    continue
                if changed := lengths.get((space, listener.key)):
                    listener.tell(changed)
                else:
                    self._tell_stranger(listener, space)

    def _tell_stranger(self, listener: Listener, space: bytes) -> None:
        listener.tell(Changed(space))
        if len(listener.foreign) < FOREIGN_SPACES_MAX:
            listener.foreign.add(space)
        elif space not in listener.foreign:
            del listener.spaces[space]
            self._unwatch(listener, space)
