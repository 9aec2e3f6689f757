"""A bare client of the protocol, for tests of what lies below the device. It encrypts nothing."""

import http.client
import os
from contextlib import asynccontextmanager
from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hmsync_protocol import entries, limits, messages, records, wire
from hmsync_protocol.login import sign_login
from hmsync_protocol.messages import Cursor, SpaceRequest, SyncReply, SyncRequest
from hmsync_protocol.roster import Roster

FAR_FUTURE = 4_000_000_000


class Key:
    """Random, or the same for the same name."""

    def __init__(self, name=None):
        seed = wire.digest("test key", name.encode()) if name else os.urandom(32)
        self.private = Ed25519PrivateKey.from_private_bytes(seed)
        self.public = wire.public_key(self.private)
        self.identity = records.Identity(self.public, "test", b"")
        self.person = self.public[:16]


class Team:
    """A space's records, as its members would sign them."""

    def __init__(self, founder=None, recovery=None):
        self.founder, self.recovery = founder or Key(), recovery or Key()
        found = records.Found(
            self.founder.person, self.founder.identity, self.recovery.identity, personal=False
        )
        self.records = [records.sign_record(self.founder.private, b"", (), found)]
        self.id = self.records[0].id
        self.heads = (self.id,)

    @property
    def roster(self):
        return Roster(self.records)

    @property
    def items(self):
        return tuple(record.item for record in self.records)

    def sign(self, key, action, after=None):
        """Adds a record that has seen every other, or else only `after` and its ancestors."""
        parents = (after.id,) if after else self.heads
        record = records.sign_record(key.private, self.id, parents, action)
        self.records.append(record)
        self.heads = (*(head for head in self.heads if head not in parents), record.id)
        return record

    def invite(self, person, role="writer", expires=FAR_FUTURE, by=None):
        invite = Key()
        self.sign(by or self.founder, records.Invite(invite.public, person, role, expires))
        return invite

    def add(self, role="writer", recovery=None):
        """A new person's device."""
        key = Key()
        invite = self.invite(key.person, role)
        self.sign(invite, records.Join(key.identity, recovery and recovery.identity))
        return key

    def entry(self, *chunks, by=None, erases=(), parents=()):
        author = by or self.founder
        header = entries.Header(
            version=limits.VERSION,
            space=self.id,
            author=author.public,
            parents=parents,
            roster=self.heads,
            key=bytes(32),
            cipher="test",
            salt=os.urandom(32),
            chunks=tuple(map(entries.chunk_hash, chunks)),
            erases=tuple(entries.Erasure(entry.id, indexes) for entry, indexes in erases),
        )
        return entries.sign_entry(author.private, header, chunks)


class Client:
    """One key's conversation with a relay, on one connection."""

    def __init__(self, url, key, *, signs=None, tls=None, headers=None):
        self.key, self.url = key, url
        self.address = signs or url
        self.headers = headers or {}
        self.session = None
        parts = urlsplit(url)
        self._prefix = parts.path
        self.connection = (
            http.client.HTTPSConnection(parts.netloc, timeout=20, context=tls)
            if parts.scheme == "https"
            else http.client.HTTPConnection(parts.netloc, timeout=20)
        )

    def send(self, route, body=b"", method="POST"):
        """Returns the response, with its body as `data`."""
        session = {"Authorization": f"Bearer {self.session}"} if self.session else {}
        self.connection.request(method, self._prefix + route, body, self.headers | session)
        response = self.connection.getresponse()
        response.data = response.read()
        return response

    def call(self, route, message, shape):
        response = self.send(route, wire.encode(message) if message else b"")
        return wire.decode(response.data, shape if response.status == 200 else messages.Refusal)

    def try_login(self):
        challenge = self.call(messages.CHALLENGE, None, messages.Challenge).challenge
        login = sign_login(self.key.private, self.address, challenge)
        return self.call(messages.LOGIN, login, messages.Session)

    def login(self):
        self.session = self.try_login().session
        return self

    def sync(self, team, **fields):
        request = SyncRequest((SpaceRequest(team.id, **fields),))
        return self.call(messages.SYNC, request, SyncReply).spaces[0]

    def publish(self, team, token=""):
        """Uploads the whole roster."""
        return self.sync(team, records=team.items, token=token)

    def push(self, team, *made, **fields):
        return self.sync(team, entries=tuple(entry.item for entry in made), **fields)

    def pull(self, team, cursor=None):
        """Everything in the entry log after `cursor`, and the cursor at its end."""
        logged, cursor = [], cursor or Cursor()
        while True:
            page = self.sync(team, entry_cursor=cursor).entries
            assert not page.reset
            logged += page.items
            cursor = cursor.past(page)
            if cursor.position == page.length:
                return logged, cursor


def codes(reply):
    """Why a space's part of a request, or each of its rejected uploads, was refused."""
    whole = [reply.refusal.code] if reply.refusal else []
    return whole + [rejected.refusal.code for rejected in reply.rejected]


@asynccontextmanager
async def watching(client, *teams, **options):
    """A WebSocket that watches the teams' spaces."""
    import aiohttp

    headers = {"Authorization": f"Bearer {client.session}"}
    async with (
        aiohttp.ClientSession(headers=headers) as http,
        http.ws_connect(client.url + messages.WATCH, **options) as socket,
    ):
        await socket.send_bytes(wire.encode(messages.Watch(tuple(team.id for team in teams))))
        yield socket


async def heard(socket):
    """The next notice, as the lengths of its space's two logs."""
    changed = wire.decode(await socket.receive_bytes(timeout=20), messages.Changed)
    return changed.records, changed.entries
