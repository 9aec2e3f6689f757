"""A visit: requests to one relay, for all the spaces on it, until both sides hold the same."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from msgspec.structs import replace

from hmsync.model.errors import HmsyncError
from hmsync.sync.client import RelayClient, printable
from hmsync.sync.errors import NotConnected, RelayRefused, RelayUnreachable
from hmsync.sync.log import purges
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.reports import OnProgress, Progress
from hmsync.sync.session import maintenance, prefetch
from hmsync.sync.session.space_sync import SpaceSync
from hmsync.sync.session.uploads import Uploads
from hmsync.sync.tables import relay_state
from hmsync.sync.tables.relay_state import Link
from hmsync_protocol import limits
from hmsync_protocol.messages import SpaceReply, SpaceRequest, SyncReply

_ROOM_BYTES = limits.REQUEST_BYTES_MAX - 100_000  # the rest is for cursors, tokens and framing
# An idle visit then writes nothing, so reads that pull cost no disk flush.
_CONTACT_SECONDS = 60
_RETIRING_SECONDS = 30 * 24 * 3600

_Round = list[tuple[SpaceSync, SpaceRequest, Uploads]]


class SyncSession:
    """`current` says that a live connection has already shown both logs to be read."""

    def __init__(
        self,
        replicas: Replicas,
        client: RelayClient,
        *,
        current: bool = False,
        late_vectors: bool = True,
        on_pulled: Callable[[], None] = lambda: None,
        on_progress: OnProgress | None = None,
        begin: prefetch.Begin = prefetch.on_a_thread,
    ) -> None:
        self._replicas, self._client = replicas, client
        self._start_current, self._late_vectors = current, late_vectors
        self._on_pulled, self._on_progress = on_pulled, on_progress
        self._lookahead = prefetch.Prefetch(client, begin)
        self._room = _ROOM_BYTES
        self._reply: SyncReply | None = None
        self._tidied = False
        self._sealing: dict[int, maintenance.Sealing] = {}
        self.exchanges: dict[int, SpaceSync] = {}
        self.failure: RelayRefused | RelayUnreachable | None = None

    @property
    def news(self) -> bool:
        """Whether the device now holds something that its other relays may lack."""
        return self._tidied or any(exchange.news for exchange in self.exchanges.values())

    def run(self) -> None:
        """A relay's failure is recorded on its links and in `failure`. The device's is raised."""
        try:
            while asking := self._plan():
                # Only now, as upkeep may have found another of this person's spaces to read.
                if self._reply and all(e.current or e.failure for e in self.exchanges.values()):
                    self._on_pulled()
                self._round(asking)
        except (RelayRefused, RelayUnreachable) as failure:
            self.failure = failure
        self._on_pulled()
        for exchange in self.exchanges.values():
            with self._link(exchange) as found:
                if found:
                    self._record(*found, exchange.failure or self.failure)
        self._replicas.core.ledger.scrub_if_due()

    def _plan(self) -> _Round:
        asking: _Round = []
        room = self._room
        for space in self._spaces():
            current = self._start_current and self._reply is None
            exchange = self.exchanges.setdefault(space, SpaceSync(space, current))
            if exchange.over:
                continue
            with self._link(exchange, write=exchange.current) as found:
                if found and exchange.current:
                    self._keep_up(found[0])
                    found = _found(found[0], self._client.url)
                if found:
                    request, chosen = exchange.ask(*found, room, room == self._room)
                    asking.append((exchange, request, chosen))
                    room -= chosen.size
        # The others ride along, so that every reply is news of every space.
        asking.sort(key=lambda each: not each[0].eager)
        return asking[: limits.SPACES_PER_REQUEST_MAX] if asking and asking[0][0].eager else []

    def _spaces(self) -> Iterator[int]:
        """Including any that the upkeep of an earlier one has just brought to this relay."""
        given: set[int] = set()
        url, keys = self._client.url, self._client.keys
        while fresh := [space for space in self._replicas.using(url, keys) if space not in given]:
            given.update(fresh)
            yield from fresh

    def _keep_up(self, replica: Replica) -> None:
        relay_time = self._reply.time if self._reply else None
        sealing = self._sealing.setdefault(replica.space, maintenance.Sealing(self._late_vectors))
        self._tidied |= maintenance.keep_up(self._replicas, replica, relay_time, sealing)

    def _round(self, asking: _Round) -> None:
        requests = [request for _, request, _ in asking]
        try:
            self._reply, opened = self._lookahead.sync(requests)
        except RelayRefused as refused:
            if refused.code != "too_large" or not self._send_less(asking, refused):
                raise
            return
        answers = self._reply.spaces
        if not any(_brings_something(answer) for answer in answers):
            self._on_pulled()  # before the write lock, which a long import may be holding
        for (exchange, request, sent), answer in zip(asking, answers, strict=True):
            with self._link(exchange) as found:
                if found:
                    replica, link = found
                    replica.opened_ahead = opened
                    exchange.hear(replica, link, request, sent, answer)
                    if prefetch.has_more(request, answer) and not exchange.over:
                        purges.settle(replica)  # so that only the commit is left
                        self._lookahead.start(replica, requests, self._reply)
            if self._on_progress:
                self._report(exchange, bool(sent.entries), self._on_progress)

    def _send_less(self, asking: _Round, refused: RelayRefused) -> bool:
        """Halves the batches. What is too large alone waits, and the rest go on."""
        sending = [(exchange, sent) for exchange, _, sent in asking if sent.places]
        if sum(sent.units for _, sent in sending) > 1:
            self._room = sum(sent.size for _, sent in sending) // 2
        elif sending:
            exchange, sent = sending[0]
            exchange.tried.items.update(sent.places.values())
            exchange.failure = refused
        return bool(sending)

    def _report(self, exchange: SpaceSync, uploading: bool, on_progress: OnProgress) -> None:
        with self._link(exchange, write=False) as found:
            if not found:
                return
            replica, link = found
            done = exchange.sent if uploading else link.state.entry_cursor.position
            left = (
                relay_state.count_unsent(replica, link.id) if uploading else link.state.to_receive
            )
            progress = Progress(
                replica.name, link.url, "up" if uploading else "down", done, done + left
            )
        if uploading or exchange.received:
            on_progress(progress)

    def _record(self, replica: Replica, link: Link, failure: HmsyncError | None) -> None:
        now, state = self._replicas.now(), link.state
        refused = failure if isinstance(failure, RelayRefused) else None
        state = replace(
            state,
            failure=refused.code if refused else "unreachable" if failure else "",
            problem=str(failure or ""),
            not_before=now + refused.retry_after if refused and refused.retry_after else 0,
        )
        if self._reply:
            state = replace(state, notice=printable(self._reply.notice))
            skew = now - self._reply.time
            stale = abs(now - (state.contact or 0)) > _CONTACT_SECONDS
            if state != link.state or stale or abs(skew - (state.skew or 0)) > _CONTACT_SECONDS:
                state = replace(state, contact=now, skew=skew)
        told = not failure and not relay_state.count_unsent(replica, link.id)
        if link.retiring and (told or now - (state.contact or 0) > _RETIRING_SECONDS):
            relay_state.drop(replica, link.id)
        elif state != link.state:
            relay_state.save(replica, link.id, state)

    @contextmanager
    def _link(
        self, exchange: SpaceSync, write: bool = True
    ) -> Iterator[tuple[Replica, Link] | None]:
        """None if the relay, or the whole space, has been dropped meanwhile."""
        replicas = self._replicas
        with ExitStack() as stack:
            try:
                opened = (replicas.changing if write else replicas.reading)(exchange.space)
                replica = stack.enter_context(opened)
            except NotConnected:
                yield None
                return
            yield _found(replica, self._client.url)


def _brings_something(answer: SpaceReply) -> bool:
    pages = [page for page in (answer.roster, answer.entries) if page]
    return any(page.reset or any(logged.item for logged in page.items) for page in pages)


def _found(replica: Replica, url: str) -> tuple[Replica, Link] | None:
    link = relay_state.to(replica, url)
    return (replica, link) if link else None
