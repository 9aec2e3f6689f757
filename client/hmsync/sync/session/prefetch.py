"""Fetching and decrypting a long download's next page while the last is being committed.

A commit is a fifth of the work, and leaves the interpreter free. Nothing here is stored or trusted:
a chunk is used only if the usual checks then pass those very bytes.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from hmsync.sync.client import Relay
from hmsync.sync.log.contents import DECRYPTED_BYTES_MAX, Decrypter
from hmsync.sync.receiving.decrypt import Prefetched
from hmsync.sync.replica import Replica
from hmsync_protocol import entries, wire
from hmsync_protocol.messages import Page, SpaceReply, SpaceRequest, SyncReply

Fetched = tuple[SyncReply, Prefetched]
# Starts some work, and returns what waits for its result.
InBackground = Callable[[Callable[[], Fetched]], Callable[[], Fetched]]


class Prefetch:
    """Stands in for the relay, and answers from the page that it fetched if that is asked for."""

    def __init__(self, relay: Relay, in_background: InBackground) -> None:
        self._relay, self._in_background = relay, in_background
        self._expected: list[SpaceRequest] = []
        self._result: Callable[[], Fetched] | None = None

    def start(self, replica: Replica, asked: Sequence[SpaceRequest], reply: SyncReply) -> None:
        """Does nothing unless the space has another page, and the request uploaded nothing."""
        if self._result or any(each.records or each.entries or each.invites for each in asked):
            return
        self._expected = list(map(_following, asked, reply.spaces))
        page = _page_of(reply, replica.id)
        cursor = next(each.entry_cursor for each in self._expected if each.space == replica.id)
        if page.items and cursor and cursor.position < page.length:
            fetch = partial(self._fetch, self._expected, replica.id, replica.space_keys())
            self._result = self._in_background(fetch)

    def sync(self, requests: Sequence[SpaceRequest]) -> Fetched:
        result, self._result = self._result, None
        if result:
            reply, decrypted = result()
            if set(requests) == set(self._expected):
                answers = {answer.space: answer for answer in reply.spaces}
                return replace(reply, spaces=tuple(answers[r.space] for r in requests)), decrypted
        return self._relay.sync(*requests), {}

    def _fetch(
        self, requests: Sequence[SpaceRequest], space: bytes, keys: Mapping[bytes, bytes]
    ) -> Fetched:
        reply, decrypted, room = self._relay.sync(*requests), {}, DECRYPTED_BYTES_MAX
        for item in (logged.item for logged in _page_of(reply, space).items if logged.item):
            with suppress(wire.Invalid):  # it fails again in its turn, and is recorded then
                header, id = wire.decode_body(item, entries.Header), entries.entry_id(item.body)
                decrypter = Decrypter(header, keys.get(header.key))
                for index, body in enumerate(item.chunks):
                    if room > 0 and (chunk := decrypter.open(index, body)).content:
                        decrypted[id, index, body] = chunk
                        room -= len(chunk.content.data)
        return reply, decrypted


def _page_of(reply: SyncReply, space: bytes) -> Page:
    return next(answer.entries for answer in reply.spaces if answer.space == space) or Page()


def _following(request: SpaceRequest, answer: SpaceReply) -> SpaceRequest:
    roster, entry = request.roster_cursor, request.entry_cursor
    return replace(
        request,
        roster_cursor=roster.past(answer.roster) if roster and answer.roster else roster,
        entry_cursor=entry.past(answer.entries) if entry and answer.entries else entry,
    )
