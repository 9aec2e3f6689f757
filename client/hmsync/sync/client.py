"""Speaking to one relay as one key, over whatever transport is passed in."""

from collections.abc import Callable
from typing import NamedTuple, Protocol, TypeVar

from hmsync.model.errors import InvalidInput
from hmsync.net.http import is_loopback
from hmsync.storage import local_values
from hmsync.storage.database import Database
from hmsync.sync.errors import RelayRefused, RelayUnreachable
from hmsync.sync.formats.keys import Keys
from hmsync.sync.tables.relay_state import RETRY_AFTER_SECONDS_MAX
from hmsync_protocol import messages, pairing, wire
from hmsync_protocol.login import normal_address, sign_login
from hmsync_protocol.messages import Cursor, Refusal, SpaceReply, SpaceRequest, SyncReply
from hmsync_protocol.records import check_record
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid

T = TypeVar("T")

_LATER_ROUTES = (messages.ERASE, pairing.ROUTE)
_NEXT_STEPS = {
    "token": "Ask the relay's operator for a sign-up token, and give it with `--token`.",
    "unknown_space": "Run `hmsync relay add URL --token TOKEN` to put the space there.",
    "address": "Use the relay's public address, or have its operator set `--public-url`.",
    "not_member": "Run `hmsync sync` on another of your devices, then here.",
    "removed": "Ask for a new invite, or drop the space with `hmsync space leave NAME`.",
    "deleted": "Run `hmsync relay remove URL`.",
    "quota": "Ask the relay's operator for more room. Nothing is lost meanwhile.",
    "upgrade": "Ask the relay's operator to upgrade it.",
    "too_large": "Let any proxy in front of the relay pass bodies of 1 MB.",
    "rate": "Wait; this device tries again by itself.",
    "unavailable": "Wait; this device tries again by itself.",
}


class Response(NamedTuple):
    status: int
    body: bytes
    retry_after: int = 0


# Address, route, session and body. Raises `RelayUnreachable`.
Post = Callable[[str, str, str, bytes], Response]


def parse_address(url: str, *, allow_http: bool) -> str:
    try:
        address = normal_address(url if isinstance(url, str) else "")
    except Invalid as error:
        raise InvalidInput(
            f"{url!r} is not a relay's address: {error}.",
            "Give one like https://relay.example.org.",
        ) from None
    if address.startswith("http:") and not allow_http and not is_loopback(address):
        raise InvalidInput(
            f"{address} is plain HTTP, which shows tokens and who syncs when to the network.",
            "Use https://, or pass `--allow-http` if you trust the network.",
        )
    return address


def explain(url: str, refusal: Refusal) -> RelayRefused:
    # Only the code is repeated: errors can reach an agent, and a relay's prose must not.
    code = refusal.code if refusal.code in messages.STATUS else "unknown"
    return RelayRefused(
        f"{url} refused: {_REASONS.get(code, f'the request is {code!r}')}.",
        _NEXT_STEPS.get(code, "Run `hmsync doctor`.").replace("URL", url),
        code,
        min(refusal.retry_after, RETRY_AFTER_SECONDS_MAX),
    )


_REASONS = {
    "token": "the sign-up token is wrong, spent or revoked",
    "unknown_space": "it does not hold this space",
    "address": "that is not the address that it goes by",
    "login": "the login failed",
    "not_member": "this device is not a member of the space",
    "removed": "this device was removed from the space",
    "forbidden": "this device may not upload an item",
    "roster": "it lacks part of the space's roster",
    "deleted": "its operator deleted the space",
    "quota": "the space is over its quota",
    "upgrade": "an item is in a format that is newer than it",
    "too_large": "the request is too large",
    "rate": "too many requests",
    "unavailable": "it is unavailable for now",
}


class Relay(Protocol):
    """All that a session needs of a relay. `RelayClient` and `FolderRelay` provide it."""

    url: str
    keys: Keys

    def sync(self, *spaces: SpaceRequest) -> SyncReply: ...


class RelayClient:
    """With a `db`, the login outlives the process, so a sync can be a single request."""

    def __init__(self, post: Post, url: str, keys: Keys, db: Database | None = None) -> None:
        self.url, self.keys = url, keys
        self._post, self._db = post, db
        self._name = f"sync.session {keys.public.hex()} {url}"
        self.session = ""
        if db:
            with db.read() as sql:
                self.session = local_values.get(sql, self._name, str) or ""

    def sync(self, *spaces: SpaceRequest) -> SyncReply:
        reply = self._call(messages.SYNC, wire.encode(messages.SyncRequest(spaces)), SyncReply)
        if [answer.space for answer in reply.spaces] != [request.space for request in spaces]:
            raise self.nonsense("it answered for other spaces")
        return reply

    def sync_one(self, request: SpaceRequest) -> SpaceReply:
        """Raises if anything is refused."""
        answer = self.sync(request).spaces[0]
        if refusal := answer.refusal or next((r.refusal for r in answer.rejected), None):
            raise explain(self.url, refusal)
        return answer

    def spaces(self) -> tuple[bytes, ...]:
        return self._call(messages.SPACES, b"", messages.SpaceList).spaces

    def call(self, route: str, request: wire.Message, shape: type[T]) -> T:
        """For a route that came after 0.1.0. A relay that lacks it is refused as "outdated"."""
        return self._call(route, wire.encode(request), shape)

    def fetch_roster(self, space: bytes) -> tuple[Roster, bytes]:
        """The roster of a space that this device is not in yet, and the caller's invite blob."""
        roster, cursor = Roster(), Cursor()
        while True:
            answer = self.sync_one(SpaceRequest(space, roster_cursor=cursor))
            page = answer.roster or messages.Page()
            try:
                checked = [check_record(each.item, space) for each in page.items if each.item]
            except Invalid as error:
                raise RelayUnreachable(
                    f"{self.url} holds a damaged roster: {error}.",
                    "Run `hmsync doctor --repair` on a device that is in the space.",
                ) from None
            before, roster = roster, roster.extended(checked)
            cursor = cursor.past(page)
            if cursor.position >= page.length or len(roster.records) == len(before.records):
                return roster, answer.invite

    def nonsense(self, reason: str) -> RelayUnreachable:
        return RelayUnreachable(
            f"{self.url} does not answer like an hmsync relay: {reason}.",
            "Check the address, and any proxy on the way.",
        )

    def _call(self, route: str, body: bytes, shape: type[T]) -> T:
        if self.session:
            try:
                return self._send(route, self.session, body, shape)
            except RelayRefused as refused:
                if refused.code != "login":
                    raise
        self._log_in()
        return self._send(route, self.session, body, shape)

    def _log_in(self) -> None:
        challenge = self._send(messages.CHALLENGE, "", b"", messages.Challenge).challenge
        login = wire.encode(sign_login(self.keys.signing, self.url, challenge))
        self.session = self._send(messages.LOGIN, "", login, messages.Session).session
        if self._db:
            with self._db.write() as sql:
                local_values.put(sql, self._name, self.session)

    def _send(self, route: str, session: str, body: bytes, shape: type[T]) -> T:
        response = self._post(self.url, route, session, body)
        if response.status == 404 and route in _LATER_ROUTES:
            raise RelayRefused(f"{self.url} runs hmsync 0.1.0.", _NEXT_STEPS["upgrade"], "outdated")
        if response.status != 200:
            raise self._refused(response)
        try:
            return wire.decode(response.body, shape)
        except Invalid:
            raise self.nonsense("its reply is malformed") from None

    def _refused(self, response: Response) -> RelayRefused:
        try:
            refused = explain(self.url, wire.decode(response.body, Refusal))
        except Invalid:
            code = {413: "too_large", 429: "rate", 503: "unavailable"}.get(response.status, "http")
            refused = RelayRefused(
                f"{self.url}, or a proxy in front of it, answered HTTP {response.status}.",
                _NEXT_STEPS.get(code, "Check the address, and that the relay is running."),
                code,
            )
        wait = max(refused.retry_after, response.retry_after)
        refused.retry_after = min(wait, RETRY_AFTER_SECONDS_MAX)
        return refused
