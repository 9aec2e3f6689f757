"""Fetching and decrypting a long download's next page while the last is being committed.

A commit is a fifth of the work, and leaves the interpreter free. Nothing here is stored or trusted:
a chunk is used only if the usual checks then pass those very bytes.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from hmsync.sync.client import RelayClient
from hmsync.sync.formats import payloads, sealing
from hmsync.sync.log import contents
from hmsync.sync.replica import Opened, OpenedChunks, Replica
from hmsync_protocol import entries, wire
from hmsync_protocol.messages import Cursor, Page, SpaceReply, SpaceRequest, SyncReply
from hmsync_protocol.wire import Invalid, Item

Fetched = tuple[SyncReply, OpenedChunks]
# Starts some work, and returns what waits for its result.
Begin = Callable[[Callable[[], Fetched]], Callable[[], Fetched]]


def on_a_thread(work: Callable[[], Fetched]) -> Callable[[], Fetched]:
    """Not a pool's thread, which would hold up the exit of the process for a silent relay."""
    future: Future[Fetched] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="hmsync-lookahead", daemon=True).start()
    return future.result


def has_more(request: SpaceRequest, answer: SpaceReply) -> bool:
    page, cursor = answer.entries, request.entry_cursor
    return bool(page and cursor and page.items and cursor.past(page).position < page.length)


class Prefetch:
    """Stands in for the client, and answers from the page that it fetched if that is asked for."""

    def __init__(self, client: RelayClient, begin: Begin) -> None:
        self._client, self._begin = client, begin
        self._expected: set[SpaceRequest] = set()
        self._result: Callable[[], Fetched] | None = None

    def start(self, replica: Replica, asked: Sequence[SpaceRequest], reply: SyncReply) -> None:
        if self._result or any(each.records or each.entries or each.invites for each in asked):
            return
        requests = list(map(_following, asked, reply.spaces))
        self._expected = set(requests)
        self._result = self._begin(partial(self._fetch, requests, replica.id, replica.space_keys()))

    def sync(self, requests: Sequence[SpaceRequest]) -> Fetched:
        result, self._result = self._result, None
        if result:
            reply, opened = result()
            if set(requests) == self._expected:
                answers = {answer.space: answer for answer in reply.spaces}
                return replace(reply, spaces=tuple(answers[r.space] for r in requests)), opened
        return self._client.sync(*requests), {}

    def _fetch(
        self, requests: Sequence[SpaceRequest], space: bytes, keys: Mapping[bytes, bytes]
    ) -> Fetched:
        reply = self._client.sync(*requests)
        page = next(answer.entries for answer in reply.spaces if answer.space == space) or Page()
        opened, room = {}, contents.OPENED_BYTES_MAX
        for item in (logged.item for logged in page.items if logged.item):
            with suppress(Invalid):  # it fails again in its turn, and is recorded then
                for place, chunk in _open(item, space, keys):
                    opened[place] = chunk
                    if (room := room - len(chunk.content.data)) < 0:
                        return reply, opened
        return reply, opened


def _following(request: SpaceRequest, answer: SpaceReply) -> SpaceRequest:
    def past(cursor: Cursor | None, page: Page | None) -> Cursor | None:
        return cursor.past(page) if cursor and page else cursor

    return replace(
        request,
        roster_cursor=past(request.roster_cursor, answer.roster),
        entry_cursor=past(request.entry_cursor, answer.entries),
    )


def _open(
    item: Item, space: bytes, keys: Mapping[bytes, bytes]
) -> Iterator[tuple[tuple[bytes, int, bytes], Opened]]:
    """The chunks that hold a memory's changes, whole."""
    header, id = wire.decode_body(item, entries.Header), entries.entry_id(item.body)
    if header.cipher != sealing.CIPHER or header.key not in keys:
        return
    cipher = sealing.EntryCipher(keys[header.key], space, header.author, header.salt)
    for index, body in enumerate(item.chunks):
        content = cipher.open(index, body) if body else None
        if content and content.memory and not content.piece:
            payload = payloads.decode_payload(content.data)
            if isinstance(payload, payloads.Changes):
                edits = contents.unpacked(payload, content.memory.hex())
                yield (id, index, body), Opened(content, edits, payload.vector)
