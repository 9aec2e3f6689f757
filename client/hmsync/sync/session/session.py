"""A session: requests to one relay, for all the spaces on it, until both sides hold the same."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial

from msgspec.structs import replace

from hmsync.model.errors import HmsyncError
from hmsync.model.sync_reports import Progress
from hmsync.net.http import printable
from hmsync.sync.client import Relay
from hmsync.sync.errors import NotConnected, RelayRefused, RelayUnreachable
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.session import prefetch
from hmsync.sync.session.maintenance import Maintenance
from hmsync.sync.session.space_sync import Planned, SpaceSync, Stage
from hmsync.sync.spaces import identity
from hmsync.sync.tables import relay_state
from hmsync.sync.tables.relay_state import Link
from hmsync_protocol import limits
from hmsync_protocol.messages import SpaceReply, SyncReply

_ROOM_BYTES = limits.REQUEST_BYTES_MAX - 100_000  # the rest is for cursors, tokens and framing
# The time of contact is saved only this often, so that a read that pulls costs no disk flush.
_CONTACT_SECONDS = 60
_RETIRING_SECONDS = 30 * 24 * 3600


class SyncSession:
    """`current` says that a socket has shown nothing to fetch, so that uploads can go first.

    `finish` runs once both sides hold the same, and its failure counts as the relay's.
    """

    def __init__(
        self,
        replicas: Replicas,
        relay: Relay,
        in_background: prefetch.InBackground,
        *,
        current: bool = False,
        late_vectors: bool = True,
        on_pulled: Callable[[], object] = lambda: None,
        on_progress: Callable[[Callable[[], Progress | None]], None] = lambda _: None,
        finish: Callable[[], None] = lambda: None,
    ) -> None:
        self._replicas, self._relay, self._current = replicas, relay, current
        self._on_pulled, self._on_progress, self._finish = on_pulled, on_progress, finish
        self._prefetch = prefetch.Prefetch(relay, in_background)
        self._maintenance = Maintenance(replicas, late_vectors)
        self._room = _ROOM_BYTES
        self._reply: SyncReply | None = None
        self.spaces: dict[int, SpaceSync] = {}
        self.positions: dict[bytes, tuple[int, int]] = {}  # how far each log has been read
        self.has_new_data = False  # which this device's other relays may lack
        self.failure: RelayRefused | RelayUnreachable | None = None

    def run(self) -> None:
        """A relay's failure is recorded on its links and in `failure`. The device's is raised."""
        try:
            self._maintain()
            while plan := self.plan():
                if self._reply and all(s.in_sync or s.failure for s in self.spaces.values()):
                    self._on_pulled()
                self._exchange(plan)
                self._maintain()
            self._on_pulled()
            self._finish()
        except (RelayRefused, RelayUnreachable) as failure:
            self.failure = failure
            self._on_pulled()
        for space in self.spaces.values():
            with self._open(space) as found:
                if found:
                    self._record(*found, space.failure or self.failure)
        identity.drop_former_keys(self._replicas)
        self._replicas.core.eraser.vacuum_if_due()

    def plan(self) -> list[Planned]:
        """The next request's part for each space, or none when all is done. It changes nothing."""
        plan, room = [], self._room
        with self._replicas.core.db.read():
            for space in (each for each in self.spaces.values() if each.stage is not Stage.STOPPED):
                with self._open(space, write=False) as found:
                    if found:
                        plan.append(space.plan(*found, room, first=room == self._room))
                        room -= plan[-1].uploads.size
        # Include idle spaces, so that one request checks them all.
        plan.sort(key=lambda planned: not planned.needed)
        return plan[: limits.SPACES_PER_REQUEST_MAX] if plan and plan[0].needed else []

    def _maintain(self) -> None:
        """Maintains each space that has been read to its end. That can bring in another space."""
        done: set[int] = set()
        route = (self._relay.url, self._relay.keys.seed)
        stage = Stage.UPLOADING if self._current and not self._reply else Stage.READING
        while fresh := relay_state.routes(self._replicas.core).get(route, set()) - done:
            done |= fresh
            for space in (self.spaces.setdefault(n, SpaceSync(n, stage)) for n in sorted(fresh)):
                if space.stage is Stage.UPLOADING:
                    self._maintenance.prepare(space.space)
                    with self._open(space) as found:
                        if found:
                            relay_time = self._reply.time if self._reply else None
                            self.has_new_data |= self._maintenance.run(found[0], relay_time)

    def _exchange(self, plan: list[Planned]) -> None:
        requests = [planned.request for planned in plan]
        try:
            self._reply, prefetched = self._prefetch.sync(requests)
        except RelayRefused as refused:
            if refused.code != "too_large" or not self._send_less(plan, refused):
                raise
            return
        if not any(map(_brings_something, self._reply.spaces)):
            self._on_pulled()  # before the write lock, which a long import may be holding
        for planned, answer in zip(plan, self._reply.spaces, strict=True):
            space = self.spaces[planned.space]
            with self._open(space) as found:
                if found:
                    self.has_new_data |= space.handle_reply(*found, planned, answer, prefetched)
                    if space.stage is not Stage.STOPPED:
                        self._prefetch.start(found[0], requests, self._reply)
            self._on_progress(partial(self._progress, space, bool(planned.uploads.entries)))

    def _send_less(self, plan: list[Planned], refused: RelayRefused) -> bool:
        """Halves the batches. What is too large alone waits, and the rest go on."""
        sending = [planned for planned in plan if planned.uploads.places]
        if sum(planned.uploads.units for planned in sending) > 1:
            self._room = sum(planned.uploads.size for planned in sending) // 2
        elif sending:
            space = self.spaces[sending[0].space]
            space.tried.items.update(sending[0].uploads.places.values())
            space.failure = refused
        return bool(sending)

    def _progress(self, space: SpaceSync, up: bool) -> Progress | None:
        with self._open(space, write=False) as found:
            if not found or not (up or space.received):
                return None
            replica, link = found
            done = space.sent if up else link.state.entry_cursor.position
            left = relay_state.count_unsent(replica, link.id) if up else link.state.to_receive
            return Progress(replica.name, link.url, "up" if up else "down", done, done + left)

    def _record(self, replica: Replica, link: Link, failure: HmsyncError | None) -> None:
        now, refused = self._replicas.now(), failure if isinstance(failure, RelayRefused) else None
        state = replace(
            link.state,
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
        told = link.retiring and not failure and not relay_state.count_unsent(replica, link.id)
        if told or (link.retiring and now - (state.contact or 0) > _RETIRING_SECONDS):
            relay_state.drop(replica, link.id)
            return
        if state != link.state:
            relay_state.save(replica, link.id, state)
        self.positions[replica.id] = state.roster_cursor.position, state.entry_cursor.position

    @contextmanager
    def _open(self, space: SpaceSync, write: bool = True) -> Iterator[tuple[Replica, Link] | None]:
        """A transaction. None if the relay, or the whole space, has been dropped meanwhile."""
        transaction = self._replicas.changing if write else self._replicas.reading
        with ExitStack() as stack:
            try:
                replica = stack.enter_context(transaction(space.space))
                link = relay_state.to(replica, self._relay.url)
            except NotConnected:
                link = None
            yield (replica, link) if link else None


def _brings_something(answer: SpaceReply) -> bool:
    pages = [page for page in (answer.roster, answer.entries) if page]
    return any(page.reset or any(logged.item for logged in page.items) for page in pages)
