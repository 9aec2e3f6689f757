"""What the sync calls of `Store` return. Ids are hex; any unambiguous prefix names one."""

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from msgspec import Struct

Role = Literal["reader", "writer", "admin"]
RelayState = Literal["in sync", "behind", "unreachable", "refused", "not contacted"]


class Progress(Struct, frozen=True):
    """Entries moved so far between this device and one relay, for one space."""

    space: str
    relay: str
    direction: Literal["down", "up"]
    done: int
    total: int


OnProgress = Callable[[Progress], None]


class RelayStatus(Struct, frozen=True):
    """A relay as of the last contact. It is "in sync" only if it holds all that the device does."""

    space: str
    url: str  # or a folder's path
    state: RelayState
    to_send: int  # unsealed changes, and entries and records that the relay lacks
    to_receive: int
    set_aside: int  # items from it that failed a check
    set_aside_bytes: int
    last_contact: datetime | None
    clock_skew_seconds: int | None  # positive when this device is ahead
    problem: str | None  # ends with the next step
    notice: str | None  # the operator's: unverified, and for people only
    notes: list[str] = []  # of a folder: what it cannot know, and how other devices stand with it


class SpaceStatus(Struct, frozen=True):
    name: str
    id: str | None  # None until the space has been connected
    role: Role | None  # None when this device is not a member
    members: int
    devices: int
    pending: int  # changes and entries that no relay holds yet
    gaps: int  # entries that are known to exist, and that no relay has supplied whole
    held: int  # entries that wait for review
    unreadable: int  # chunks that wait for a key or an upgrade
    read_only: str | None
    relays: list[RelayStatus]
    restorable: int = 0  # purged memories that you contributed to
    warnings: list[str] = []  # of the last 30 days, such as a misused invite
    notes: list[str] = []  # such as that other devices use a folder, and this one does not


class SyncStatus(Struct, frozen=True):
    device: str
    recovery_key_seen: bool
    spaces: list[SpaceStatus]


class SyncReport(Struct, frozen=True):
    """`ok` means that each space with relays has at least one in sync."""

    ok: bool
    sent: int  # entries
    received: int
    relays: list[RelayStatus]


class Connection(Struct, frozen=True):
    action: Literal["created", "joined", "recovered", "added"]
    space: str
    device: str
    recovery_key: str | None  # when it is new to the user; it may never be shown again
    notes: list[str]  # things that the user should be told
    sync: SyncReport


class Invitation(Struct, frozen=True):
    code: str
    space: str
    role: Role
    expires: datetime


class Invite(Struct, frozen=True):
    """A code that is out. A "misused" one was used twice, or after it had been withdrawn."""

    id: str
    space: str
    name: str | None
    role: Role | None  # None for another device of the inviter's own
    invited_by: str
    expires: datetime
    state: Literal["open", "misused"]


class Device(Struct, frozen=True):
    id: str
    name: str
    member: str
    this: bool


class Member(Struct, frozen=True):
    """Listed with the most senior admin first."""

    id: str
    name: str
    role: Role
    devices: int
    you: bool


class RosterChange(Struct, frozen=True):
    """`final` is False when the target is senior, and could still contest the change."""

    final: bool
    advice: str | None
    sync: SyncReport


class HeldEntry(Struct, frozen=True):
    """What a device wrote that its removal or demotion did not accept."""

    id: str
    space: str
    device: str
    author: str
    changes: int
    texts: list[str]


class PurgedMemory(Struct, frozen=True):
    """A memory that its creator has purged, and that you contributed to. You can restore it."""

    id: str
    space: str
    purged_by: str
    title: str
    derived: int  # memories that went with it
    until: datetime | None  # when it is erased; None until a relay has told the time


class Announcement(Struct, frozen=True):
    id: str
    space: str
    author: str
    message: str
    at: datetime
    expires: datetime
    seen: bool


class ErasureStatus(Struct, frozen=True):
    """How far a space's purges have got."""

    space: str
    confirmed: list[str]  # relays that have taken every erasure
    unconfirmed: list[str]
    in_grace: int  # memories with other people's words: hidden now, erased later


class Finding(Struct, frozen=True):
    severity: Literal["warning", "error"]
    space: str
    problem: str
    next_step: str
    repaired: bool = False
