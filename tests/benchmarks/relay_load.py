"""Devices for the relay's benchmark, light enough to share two cores with what they load."""

import asyncio
import os
import re
from urllib.parse import urlsplit

from hmsync_protocol import messages, wire
from hmsync_protocol.login import sign_login
from hmsync_protocol.messages import Cursor, SpaceRequest, SyncReply, SyncRequest
from tests.support.protocol import Team, codes
from tests.support.relay import TOKEN

# A short memory with its vector, compressed, padded and sealed.
CHUNK_BYTES = 768
# Every device here comes from one address, and writes far faster than any real one.
UNLIMITED = ["--device-rate", "1000000", "--address-rate", "1000000"]


class Device:
    """The founder of a space, on one kept-alive connection."""

    def __init__(self, url, team=None):
        self.url, self.team = url, team or Team()
        self.session = ""
        self.cursor = Cursor()
        self._streams = None

    async def post(self, route, body=b""):
        if self._streams is None:
            parts = urlsplit(self.url)
            self._streams = await asyncio.open_connection(parts.hostname, parts.port, limit=2**22)
        reader, writer = self._streams
        head = f"POST {route} HTTP/1.1\r\nHost: relay\r\nAuthorization: Bearer {self.session}\r\n"
        writer.write(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(re.search(rb"Content-Length: (\d+)", head)[1])
        return int(head[9:12]), await reader.readexactly(length)

    def hang_up(self):
        if self._streams:
            self._streams[1].close()
        self._streams = None

    async def login(self):
        _, body = await self.post(messages.CHALLENGE)
        challenge = wire.decode(body, messages.Challenge).challenge
        login = sign_login(self.team.founder.private, self.url, challenge)
        _, body = await self.post(messages.LOGIN, wire.encode(login))
        self.session = wire.decode(body, messages.Session).session
        return self

    async def found(self):
        await self.login()
        await self.sync(self.request(records=self.team.items, token=TOKEN))
        return self

    async def sync(self, request):
        status, body = await self.post(messages.SYNC, request)
        assert status == 200, body
        [reply] = wire.decode(body, SyncReply).spaces
        assert not codes(reply), reply
        return reply

    def request(self, **fields):
        return wire.encode(SyncRequest((SpaceRequest(self.team.id, **fields),)))

    def entry(self):
        return self.team.entry(os.urandom(CHUNK_BYTES), parents=(os.urandom(32),))

    def uploads(self, count):
        """Requests signed in advance, each with one entry and the cursors that a device sends."""
        roster, requests = Cursor().after(self.team.id), []
        for entry in (self.entry() for _ in range(count)):
            cursors = {"roster_cursor": roster, "entry_cursor": self.cursor}
            requests.append(self.request(entries=(entry.item,), **cursors))
            self.cursor = self.cursor.after(entry.id)
        return requests

    async def pages(self):
        """Downloads the space's entries, yielding the ids of each page."""
        cursor, length = Cursor(), None
        while cursor.position != length:
            page = (await self.sync(self.request(entry_cursor=cursor))).entries
            assert not page.reset
            cursor, length = cursor.past(page), page.length
            yield [place.id for place in page.items]

    async def watch(self, http):
        headers = {"Authorization": f"Bearer {self.session}"}
        socket = await http.ws_connect(self.url + messages.WATCH, headers=headers)
        await socket.send_bytes(wire.encode(messages.Watch((self.team.id,))))
        assert wire.decode(await socket.receive_bytes(), messages.Changed).records
        return socket


async def founders(url, count):
    return [await Device(url).found() for _ in range(count)]
