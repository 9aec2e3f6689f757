"""One space's part in a visit to a relay: what to ask next, and what to make of the answer."""

from dataclasses import dataclass, field

from msgspec.structs import replace

from hmsync.model.errors import HmsyncError
from hmsync.sync.client import explain
from hmsync.sync.errors import RelayRefused
from hmsync.sync.log import links, notes
from hmsync.sync.log.links import Kind, Link, LinkState
from hmsync.sync.log.replica import Replica
from hmsync.sync.visits import downloads, uploads
from hmsync.sync.visits.uploads import Place, Uploads
from hmsync_protocol.messages import Cursor, Page, Refusal, SpaceReply, SpaceRequest

# Bounds on what a lying relay can make one visit do.
_RESTARTS_MAX = 3
_FRUITLESS_ROUNDS_MAX = 100


@dataclass
class Exchange:
    space: int
    current: bool = False  # both logs have been read to their ends
    eager: bool = True  # its latest request is worth a round trip by itself
    over: bool = False
    failure: HmsyncError | None = None
    sent: int = 0
    received: int = 0
    news: bool = False
    last_kind: Kind = Kind.ENTRY
    tried: set[Place] = field(default_factory=set)
    _proving: bool = False  # sending roster records to a relay that does not know us
    _asked: bool = False
    _token: str = ""
    _restarts: int = 0
    _fruitless: int = 0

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
        self.tried.update(sent.places.values())
        if any(page and page.reset for page in (answer.roster, answer.entries)):
            self._start_over(replica, link)
            return
        download = downloads.Download(replica, link.id, sent.places)
        roster_grew = bool(answer.roster and download.read_roster(answer.roster))
        if answer.entries:
            download.read_entries(answer.entries)
        state = _advanced(state, answer)
        if state != link.state:
            links.save(replica, link.id, state)
        self.received += download.received
        self.news |= download.fruitful and bool(download.received or roster_grew)
        if answer.refusal:
            self._refused(replica, link, answer.refusal)
        else:
            self._accepted(replica, link, state, sent, answer)
        idle = self.eager and not download.fruitful and not sent.places
        self._fruitless = self._fruitless + 1 if idle else 0
        if self._fruitless > _FRUITLESS_ROUNDS_MAX:
            self._stop(_endless(link.url))
        if roster_grew:
            self._reread_what_came_early(replica, link)

    def _accepted(
        self, replica: Replica, link: Link, state: LinkState, sent: Uploads, answer: SpaceReply
    ) -> None:
        roster_read = answer.roster and state.roster_cursor.position >= answer.roster.length
        self.current = bool(roster_read and answer.entries and not state.to_receive)
        if self._proving:
            # What was refused to a stranger is offered again, now as a member.
            self._proving, self.failure, self._token = False, None, ""
            self.tried.clear()
            return
        rejected = {each.id: each.refusal for each in answer.rejected}
        for id, place in sent.places.items():
            refusal = rejected.get(id)
            if refusal and place[0] is not Kind.INVITE:
                self.failure = explain(link.url, refusal)
                if refusal.code == "quota":
                    self.last_kind = Kind.ERASURE
                continue
            self.sent += place[0] >= Kind.ERASURE
            # Past the cursor, a restore could lose the upload unnoticed. The log will confirm it.
            if self.current:
                downloads.confirm(replica, link.id, id, place)
            else:
                self.tried.discard(place)

    def _refused(self, replica: Replica, link: Link, refusal: Refusal) -> None:
        self.failure, self.current = explain(link.url, refusal), False
        if refusal.code == "unknown_space" and not self._token:
            self._token = notes.token_for(replica, link.url)
            self._start_over(replica, link)
            self._proving = True
            self.over |= not self._token
        elif refusal.code in ("not_member", "removed"):
            if not self._proving and refusal.code == "not_member":
                links.queue_roster(replica, link.id)
                self.tried.clear()
            self._proving = True
        else:
            self.over = True

    def _start_over(self, replica: Replica, link: Link) -> None:
        links.start_over(replica, link)
        self.current = self._proving = False
        self.tried.clear()
        self._restarts += 1
        if self._restarts > _RESTARTS_MAX:
            self._stop(_endless(link.url))

    def _reread_what_came_early(self, replica: Replica, visited: Link) -> None:
        query = "SELECT 1 FROM sync_set_aside WHERE link = ? AND reason = ? LIMIT 1"
        for link in links.of(replica):
            if not replica.sql.execute(query, (link.id, downloads.EARLY)).get:
                continue
            if link.id != visited.id:
                links.start_over(replica, link)
            elif self.current:
                self._start_over(replica, link)

    def _stop(self, failure: HmsyncError) -> None:
        self.failure, self.over = failure, True


def _advanced(state: LinkState, answer: SpaceReply) -> LinkState:
    if answer.roster:
        state = replace(state, roster_cursor=_after(state.roster_cursor, answer.roster))
    if answer.entries:
        cursor = _after(state.entry_cursor, answer.entries)
        left = max(answer.entries.length - cursor.position, 0)
        state = replace(state, entry_cursor=cursor, to_receive=left)
    return state


def _after(cursor: Cursor, page: Page) -> Cursor:
    for logged in page.items:
        cursor = cursor.after(logged.id)
    return cursor


def _endless(url: str) -> RelayRefused:
    return RelayRefused(
        f"{url} keeps changing its story, or sends nothing of use.",
        f"Tell its operator, or run `hmsync relay remove {url}`.",
        "inconsistent",
    )
