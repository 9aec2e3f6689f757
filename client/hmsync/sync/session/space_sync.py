"""One space's part in a visit to a relay: what to ask next, and what to make of the answer."""

from collections.abc import Collection
from dataclasses import dataclass, field

from msgspec.structs import replace

from hmsync.model.errors import HmsyncError
from hmsync.sync.client import explain
from hmsync.sync.errors import RelayRefused
from hmsync.sync.receiving import pipeline
from hmsync.sync.replica import Replica
from hmsync.sync.session import uploads
from hmsync.sync.session.uploads import Attempts, Uploads
from hmsync.sync.tables import relay_state, shared_settings
from hmsync.sync.tables.relay_state import Kind, Link, LinkState
from hmsync_protocol.messages import Refusal, SpaceReply, SpaceRequest

# Bounds on what a lying relay can make one visit do.
_RESTARTS_MAX = 3
_FRUITLESS_ROUNDS_MAX = 100


@dataclass
class SpaceSync:
    space: int
    current: bool = False  # both logs have been read to their ends
    eager: bool = True  # its latest request is worth a round trip by itself
    over: bool = False
    failure: HmsyncError | None = None
    sent: int = 0
    received: int = 0
    news: bool = False
    last_kind: Kind = Kind.ENTRY
    tried: Attempts = field(default_factory=Attempts)
    _proving: bool = False  # sending roster records to a relay that does not know us
    _asked: bool = False
    _token: str = ""
    _restarts: int = 0
    _fruitless: int = 0
    _steps: set[object] = field(default_factory=set)  # what it has offered, and had confirmed
    _reread: bool = False

    def ask(
        self, replica: Replica, link: Link, room: int, first: bool
    ) -> tuple[SpaceRequest, Uploads]:
        """Nothing is uploaded until the relay's logs have shown what it has, and who is out."""
        chosen = Uploads()
        if self.current or self._proving:
            last = Kind.RECORD if self._proving else self.last_kind
            chosen = uploads.choose(replica, link.id, last, self.tried, room, first)
        self.eager = bool(chosen.places) or not (self._asked and (self.current or self._proving))
        request = SpaceRequest(
            replica.id,
            link.state.roster_cursor,
            link.state.entry_cursor,
            tuple(chosen.records),
            tuple(chosen.entries),
            tuple(chosen.invites),
            self._token,
        )
        return request, chosen

    def hear(
        self, replica: Replica, link: Link, request: SpaceRequest, sent: Uploads, answer: SpaceReply
    ) -> None:
        state, self._asked = link.state, True
        if (state.roster_cursor, state.entry_cursor) != (
            request.roster_cursor,
            request.entry_cursor,
        ):
            self.current = False  # another process has moved on meanwhile: ask again from there
            return
        if any(page and page.reset for page in (answer.roster, answer.entries)):
            self._start_over(replica, link)
            return
        finished = uploads.finished(replica, sent, self.tried)
        self.tried.items.update(sent.places.values())
        download = pipeline.Download(replica, link.id, finished)
        roster_grew = bool(answer.roster and download.read_roster(answer.roster))
        if answer.entries:
            download.read_entries(answer.entries)
        state = _advanced(state, answer)
        if state != link.state:
            relay_state.save(replica, link.id, state)
        if answer.refusal:
            self._refused(replica, link, answer.refusal)
        elif self._accepted(state, answer):
            self._note_uploads(replica, link, sent, finished, answer)
        self._note_progress(link, sent, download, roster_grew)
        self._reread_what_came_early(replica, link, roster_grew)

    def _accepted(self, state: LinkState, answer: SpaceReply) -> bool:
        """Returns whether the relay had the uploads from a member."""
        roster_read = answer.roster and state.roster_cursor.position >= answer.roster.length
        self.current = bool(roster_read and answer.entries and not state.to_receive)
        if not self._proving:
            return True
        # What was refused to a stranger is offered again, now as a member.
        self._proving, self.failure, self._token, self.tried = False, None, "", Attempts()
        return False

    def _note_uploads(
        self,
        replica: Replica,
        link: Link,
        sent: Uploads,
        finished: Collection[bytes],
        answer: SpaceReply,
    ) -> None:
        rejected = {each.id: each.refusal for each in answer.rejected}
        for id, place in sent.places.items():
            refusal = rejected.get(id)
            if refusal and place[0] is not Kind.INVITE:
                self.failure = explain(link.url, refusal)
                if refusal.code == "quota":
                    self.last_kind = Kind.ERASURE
                continue
            self.sent += place[0] >= Kind.ERASURE and id in finished
            # Past the cursor, a restore could lose the upload unnoticed. The log will confirm it.
            if self.current and id in finished:
                pipeline.confirm(replica, link.id, id, place)
                continue
            self.tried.items.discard(place)
            if self.current:
                self.tried.chunks[place] = self.tried.chunks_of(place) | sent.parts[place]

    def _note_progress(
        self, link: Link, sent: Uploads, download: pipeline.Download, roster_grew: bool
    ) -> None:
        """Doing a thing again is no progress, or a relay could have it done for ever."""
        news = bool(download.received or roster_grew)
        self.received += download.received
        self.news |= news
        steps = download.confirmed | {(at, sent.parts.get(at)) for at in sent.places.values()}
        idle = self.eager and not news and steps <= self._steps
        self._steps |= steps
        self._fruitless = self._fruitless + 1 if idle else 0
        if self._fruitless > _FRUITLESS_ROUNDS_MAX:
            self._stop(_endless(link.url))

    def _refused(self, replica: Replica, link: Link, refusal: Refusal) -> None:
        self.failure, self.current = explain(link.url, refusal), False
        if refusal.code == "unknown_space" and not self._token:
            self._token = shared_settings.token_for(replica, link.url)
            self._start_over(replica, link)
            self._proving = True
            self.over |= not self._token
        elif refusal.code in ("not_member", "removed"):
            if not self._proving and refusal.code == "not_member":
                relay_state.queue_roster(replica, link.id)
                self.tried = Attempts()
            self._proving = True
        else:
            self.over = True

    def _start_over(self, replica: Replica, link: Link) -> None:
        relay_state.start_over(replica, link)
        self.current = self._proving = False
        self.tried, self._steps = Attempts(), set()
        self._restarts += 1
        if self._restarts > _RESTARTS_MAX:
            self._stop(_endless(link.url))

    def _reread_what_came_early(self, replica: Replica, visited: Link, roster_grew: bool) -> None:
        """The visited relay is read to its end first, so that one more pass is enough."""
        query = "SELECT 1 FROM sync_set_aside WHERE link = ? AND reason = ? LIMIT 1"
        for link in relay_state.of(replica) if roster_grew else ():
            if not replica.sql.execute(query, (link.id, pipeline.EARLY)).get:
                continue
            if link.id == visited.id:
                self._reread = True
            else:
                relay_state.start_over(replica, link)
        if self._reread and self.current:
            self._reread = False
            self._start_over(replica, visited)

    def _stop(self, failure: HmsyncError) -> None:
        self.failure, self.over = failure, True


def _advanced(state: LinkState, answer: SpaceReply) -> LinkState:
    if answer.roster:
        state = replace(state, roster_cursor=state.roster_cursor.past(answer.roster))
    if answer.entries:
        cursor = state.entry_cursor.past(answer.entries)
        left = max(answer.entries.length - cursor.position, 0)
        state = replace(state, entry_cursor=cursor, to_receive=left)
    return state


def _endless(url: str) -> RelayRefused:
    return RelayRefused(
        f"{url} keeps changing its story, or sends nothing of use.",
        f"Tell its operator, or run `hmsync relay remove {url}`.",
        "inconsistent",
    )
