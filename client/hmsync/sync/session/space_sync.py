"""One space's part in a session: what to ask for next, and what to make of the answer."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from hmsync.model.errors import HmsyncError
from hmsync.storage.spaces import DELETED
from hmsync.sync.client import explain
from hmsync.sync.errors import RelayRefused
from hmsync.sync.receiving.decrypt import Prefetched
from hmsync.sync.receiving.pipeline import Receiver
from hmsync.sync.replica import Replica
from hmsync.sync.session import uploads
from hmsync.sync.session.uploads import Attempts, Uploads
from hmsync.sync.tables import relay_state, shared_settings
from hmsync.sync.tables.relay_state import EARLY, Kind, Link, LinkState
from hmsync_protocol.messages import Refusal, SpaceReply, SpaceRequest

# Bounds on what a lying relay can make one session do.
_RESTARTS_MAX = 3
_FRUITLESS_ROUNDS_MAX = 100


class Stage(Enum):
    READING = auto()  # nothing is uploaded until the logs have shown what is there, and who is out
    UPLOADING = auto()  # both logs have been read to their ends
    PROVING = auto()  # the relay does not know this device, so it is sent the roster
    STOPPED = auto()


class Planned(NamedTuple):
    space: int
    request: SpaceRequest
    uploads: Uploads
    needed: bool  # it is worth a round trip by itself


@dataclass
class SpaceSync:
    space: int
    stage: Stage
    failure: HmsyncError | None = None
    sent: int = 0
    received: int = 0
    tried: Attempts = field(default_factory=Attempts)
    _replies: int = 0
    _last_kind: Kind = Kind.ENTRY  # once over its quota, a relay is sent only what frees room
    _token: str = ""
    _restarts: int = 0
    _fruitless: int = 0
    _steps: set[object] = field(default_factory=set)  # what it has offered, and had confirmed
    _reread: bool = False

    @property
    def in_sync(self) -> bool:
        return self.stage is Stage.UPLOADING and not self.failure

    def plan(self, replica: Replica, link: Link, room: int, *, first: bool) -> Planned:
        chosen, reading = Uploads(), self.stage is Stage.READING
        if not reading:
            last = Kind.RECORD if self.stage is Stage.PROVING else self._last_kind
            chosen = uploads.choose(replica, link.id, last, self.tried, room, first)
        roster, entries = link.state.cursors
        items = tuple(chosen.records), tuple(chosen.entries), tuple(chosen.invites)
        request = SpaceRequest(replica.id, roster, entries, *items, self._token)
        needed = reading or not self._replies or bool(chosen.places)
        return Planned(self.space, request, chosen, needed)

    def handle_reply(
        self, replica: Replica, link: Link, asked: Planned, answer: SpaceReply, ready: Prefetched
    ) -> bool:
        """Returns whether the device gained anything."""
        self._replies += 1
        if link.state.cursors != (asked.request.roster_cursor, asked.request.entry_cursor):
            if self.stage is Stage.UPLOADING:  # another process has moved on: ask again from there
                self.stage = Stage.READING
            return False
        if any(page and page.reset for page in (answer.roster, answer.entries)):
            self._start_over(replica, link)
            return False
        if (state := _advanced(link.state, answer)) != link.state:
            relay_state.save(replica, link.id, state)
        sent, records_before = asked.uploads, len(replica.roster.records)
        receiver = Receiver(replica, link.id, uploads.finished(replica, sent, self.tried), ready)
        self.tried.items.update(sent.places.values())
        receiver.receive(answer)
        if answer.refusal:
            self._handle_refusal(replica, link, answer.refusal)
        else:
            self._handle_acceptance(receiver, replace(link, state=state), sent, answer)
        roster_grew = len(replica.roster.records) > records_before
        self.received += receiver.received
        self._check_progress(link, asked, receiver, roster_grew)
        self._reread_what_came_early(replica, link, roster_grew)
        return bool(receiver.received or roster_grew)

    def _handle_acceptance(
        self, receiver: Receiver, link: Link, sent: Uploads, answer: SpaceReply
    ) -> None:
        roster_read = answer.roster and link.state.roster_cursor.position >= answer.roster.length
        at_end = roster_read and answer.entries and not link.state.to_receive
        before, self.stage = self.stage, Stage.UPLOADING if at_end else Stage.READING
        if before is Stage.PROVING:  # what was refused to a stranger is offered again as a member
            self.failure, self._token, self.tried = None, "", Attempts()
            return
        rejected = {each.id: each.refusal for each in answer.rejected}
        for id, place in sent.places.items():
            if (refusal := rejected.get(id)) and place[0] is not Kind.INVITE:
                self.failure = explain(link.url, refusal)
                if refusal.code == "quota":
                    self._last_kind = Kind.ERASURE
                continue
            self.sent += place[0] >= Kind.ERASURE and id in receiver.uploaded
            # Confirm only if the log is read to its end: a restore could lose the rest unnoticed.
            if at_end and id in receiver.uploaded:
                receiver.confirm(id, place)
                continue
            self.tried.items.discard(place)
            if at_end:
                self.tried.chunks[place] = self.tried.chunks_of(place) | sent.parts[place]

    def _handle_refusal(self, replica: Replica, link: Link, refusal: Refusal) -> None:
        self.failure = explain(link.url, refusal)
        if refusal.code == "removed" and replica.roster.is_deleted:
            problem, _, step = DELETED.partition(". ")
            self.failure = RelayRefused(f"{problem}.", step, refusal.code)
        if refusal.code == "unknown_space" and not self._token:
            self._token = shared_settings.token_for(replica, link.url)
            self._start_over(replica, link, Stage.PROVING if self._token else Stage.STOPPED)
        elif refusal.code in ("not_member", "removed"):
            if self.stage is not Stage.PROVING and refusal.code == "not_member":
                relay_state.queue_roster(replica, link.id)
                self.tried = Attempts()
            self.stage = Stage.PROVING
        else:
            self.stage = Stage.STOPPED

    def _check_progress(self, link: Link, asked: Planned, got: Receiver, roster_grew: bool) -> None:
        """Gives up after many rounds that only repeat earlier ones, as a relay could force."""
        sent = asked.uploads
        steps = got.confirmed | {(at, sent.parts.get(at)) for at in sent.places.values()}
        fruitless = asked.needed and not (got.received or roster_grew) and steps <= self._steps
        self._steps |= steps
        self._fruitless = self._fruitless + 1 if fruitless else 0
        if self._fruitless > _FRUITLESS_ROUNDS_MAX:
            self._give_up(link.url)

    def _start_over(self, replica: Replica, link: Link, stage: Stage = Stage.READING) -> None:
        relay_state.start_over(replica, link)
        self.stage, self.tried, self._steps = stage, Attempts(), set()
        self._restarts += 1
        if self._restarts > _RESTARTS_MAX:
            self._give_up(link.url)

    def _reread_what_came_early(self, replica: Replica, this: Link, roster_grew: bool) -> None:
        """Fetches again what was set aside for lack of a record; here, once the logs are read."""
        for link in relay_state.of(replica) if roster_grew else ():
            if any(reason == EARLY for _, reason, _ in relay_state.aside(replica, link.id)):
                if link.id == this.id:
                    self._reread = True
                else:
                    relay_state.start_over(replica, link)
        if self._reread and self.stage is Stage.UPLOADING:
            self._reread = False
            self._start_over(replica, this)

    def _give_up(self, url: str) -> None:
        problem = f"{url} contradicts itself, or sends nothing of use."
        step = f"Tell its operator, or run `hmsync relay remove {url}`."
        self.failure, self.stage = RelayRefused(problem, step, "inconsistent"), Stage.STOPPED


def _advanced(state: LinkState, answer: SpaceReply) -> LinkState:
    if answer.roster:
        state = replace(state, roster_cursor=state.roster_cursor.past(answer.roster))
    if answer.entries:
        cursor = state.entry_cursor.past(answer.entries)
        left = max(answer.entries.length - cursor.position, 0)
        state = replace(state, entry_cursor=cursor, to_receive=left)
    return state
