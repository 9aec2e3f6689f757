"""What a device and a relay say to each other. Every body is one MessagePack message.

    POST /v1/challenge  (empty)      -> Challenge
    POST /v1/login      Login        -> Session
    POST /v1/sync       SyncRequest  -> SyncReply    with "Authorization: Bearer <session>"
    POST /v1/spaces     (empty)      -> SpaceList    likewise
    POST /v1/erase      Erase        -> Erase        likewise
    GET  /v1/watch      a WebSocket: Watch -> Changed, Changed, ...    likewise

A refused request gets the HTTP status of its code and a `Refusal` as its body.

For each space a relay keeps two append-only logs, of roster records and of entries.
"""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from hmsync_protocol import limits, wire
from hmsync_protocol.wire import Count, Hash, Item, Message, PublicKey, Seconds

CONTENT_TYPE = "application/vnd.hmsync+msgpack"

CHALLENGE = "/v1/challenge"
LOGIN = "/v1/login"
SYNC = "/v1/sync"
SPACES = "/v1/spaces"
ERASE = "/v1/erase"
WATCH = "/v1/watch"

# Refusal codes, with the status of each when it refuses a whole request.
STATUS = {
    "malformed": 400,  # the request, or an item, fails its checks
    "upgrade": 400,  # an item has a format version that the relay does not know
    "login": 401,  # the session, challenge or signature is missing, wrong or expired
    "address": 403,  # the address that was signed is not this relay's
    "token": 403,  # the sign-up token is wrong, spent or revoked
    "not_member": 403,  # the relay's roster does not name the caller
    "removed": 403,  # the caller's key was removed, or its invite is used or expired
    "forbidden": 403,  # the caller may not bring this item
    "unknown_space": 404,  # the relay does not hold the space, and was given no token
    "roster": 409,  # the item depends on roster records that the relay lacks
    "deleted": 410,  # the operator deleted the space
    "too_large": 413,
    "rate": 429,
    "unavailable": 503,
    "quota": 507,
}

Opaque = Annotated[bytes, Meta(max_length=256)]
RunningHash = Annotated[bytes, Meta(max_length=32)]
Text = Annotated[str, Meta(max_length=limits.NOTICE_CHARS_MAX)]
Uploads = Annotated[tuple[Item, ...], Meta(max_length=limits.UPLOAD_ITEMS_MAX)]


class Refusal(Message, frozen=True):
    code: Annotated[str, Meta(max_length=64)]
    message: Text
    retry_after: Count = 0


class Challenge(Message, frozen=True):
    challenge: Opaque


class Login(Message, frozen=True):
    key: PublicKey
    address: Annotated[str, Meta(max_length=limits.ADDRESS_CHARS_MAX)]
    challenge: Opaque
    signature: Opaque


class Session(Message, frozen=True):
    """Proves only who the caller is. Devices keep it until it is refused with "login"."""

    session: Annotated[str, Meta(pattern=r"\A[A-Za-z0-9._~=+/-]{1,512}\Z")]


class Cursor(Message, frozen=True):
    """A place in a log: how many items precede it, and the relay's running hash of them."""

    position: Count = 0
    hash: RunningHash = b""

    def after(self, item_id: bytes, chunks: Sequence[bytes] = ()) -> "Cursor":
        """A relay's step. A log refilled with the same ids, but fewer chunks, is another log."""
        absent = b"".join(index.to_bytes(2) for index, chunk in enumerate(chunks) if not chunk)
        return Cursor(self.position + 1, wire.digest("cursor", self.hash + item_id + absent))

    def past(self, page: "Page") -> "Cursor":
        """A reader's step, over a page that answered this cursor."""
        start = Cursor() if page.reset else self
        return Cursor(start.position + len(page.items), page.hash) if page.items else start


class InviteBlob(Message, frozen=True):
    """Keys for whoever holds an invite's secret. The relay deletes it on use or expiry."""

    key: PublicKey
    box: Annotated[bytes, Meta(max_length=limits.INVITE_BYTES_MAX)]


class SpaceRequest(Message, frozen=True):
    """Stores the uploads, then reads each log from its cursor. No cursor, no reading."""

    space: Hash
    roster_cursor: Cursor | None = None
    entry_cursor: Cursor | None = None
    records: Uploads = ()
    entries: Uploads = ()
    invites: Annotated[tuple[InviteBlob, ...], Meta(max_length=16)] = ()
    # Creates the space if the relay lacks it. `records` must then begin with the first record.
    token: Annotated[str, Meta(max_length=512)] = ""


class SyncRequest(Message, frozen=True):
    spaces: Annotated[tuple[SpaceRequest, ...], Meta(max_length=limits.SPACES_PER_REQUEST_MAX)]


class Logged(Message, frozen=True):
    """One place in a log. `item` is left out if this very request uploaded it."""

    id: Hash
    item: Item | None = None


class Page(Message, frozen=True):
    """The items that follow the cursor; or, if `reset`, the log's first: the cursor was not in it.

    `hash` is that of the cursor after its last item.
    """

    items: Annotated[tuple[Logged, ...], Meta(max_length=limits.PAGE_ITEMS_MAX)] = ()
    length: Count = 0
    reset: bool = False
    hash: RunningHash = b""


class Rejected(Message, frozen=True):
    """An upload that was not stored. `id` is the item's id, or an invite's key."""

    id: Hash
    refusal: Refusal


class SpaceReply(Message, frozen=True):
    """With no `refusal`, every upload that is not in `rejected` is durable.

    With "not_member" or "removed" that holds for the records alone. A removed caller is still
    given `roster`, as far as the record that removed it.
    """

    space: Hash
    refusal: Refusal | None = None
    rejected: tuple[Rejected, ...] = ()
    roster: Page | None = None
    # Left out until the roster has been read to its end, and for callers who are only invited.
    entries: Page | None = None
    # The blob of the invite whose key is the caller.
    invite: bytes = b""


class SyncReply(Message, frozen=True):
    """`spaces` answers the request's, in order. `notice` is the operator's, and unverified."""

    spaces: tuple[SpaceReply, ...]
    time: Seconds
    notice: Text = ""


class SpaceList(Message, frozen=True):
    """The spaces in which the caller is a current member."""

    spaces: Annotated[tuple[Hash, ...], Meta(max_length=1024)] = ()


class Erase(Message, frozen=True):
    """Asks a relay to drop a deleted space's entries. It answers the same once they are gone."""

    space: Hash


class Watch(Message, frozen=True):
    """Replaces the set of spaces that a socket watches. Each is answered at once by `Changed`."""

    spaces: Annotated[tuple[Hash, ...], Meta(max_length=1024)]


class Changed(Message, frozen=True):
    """The lengths of a space's logs. Both are 0 if the caller is not, or no longer, a member."""

    space: Hash
    records: Count = 0
    entries: Count = 0
