"""Decides which of a request's uploads a space may take. Touches nothing."""

from collections.abc import Sequence

from msgspec import Struct

from hmsync_protocol import limits
from hmsync_protocol.entries import Entry, Erasure, check_entry, entry_id
from hmsync_protocol.messages import InviteBlob, Refusal, Rejected
from hmsync_protocol.records import Record, Role, check_record, record_id
from hmsync_protocol.resolution import effort, resolve
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid, Item, NewerFormat

# Each race in a roster costs relays and devices a replay of it. This is a few seconds' worth.
ROSTER_EFFORT_MAX = 500_000

_LACKS_RECORDS = Refusal("roster", "It depends on roster records that this relay lacks.")
_ROSTER_FULL = Refusal("quota", "The space's roster is too large to take this.")
_NOT_THEIRS = Refusal("forbidden", "This device may not bring it.")
_INVITE_CLOSED = Refusal("removed", "The invite is used, withdrawn or expired.")


class Admission(Struct):
    """`roster` is the space's once `records` are in, and `role` is the caller's in it."""

    roster: Roster
    role: Role | None
    records: list[Record] = []
    entries: list[Entry] = []
    erasures: dict[bytes, tuple[Erasure, ...]] = {}
    invites: list[tuple[InviteBlob, int]] = []
    rejected: list[Rejected] = []


def checked_record(space: bytes, item: Item) -> Record | Rejected:
    try:
        return check_record(item, space)
    except Invalid as fault:
        return Rejected(record_id(item.body), _refusal(fault))


def checked_entry(space: bytes, item: Item) -> Entry | Rejected:
    try:
        return check_entry(item, space)
    except Invalid as fault:
        return Rejected(entry_id(item.body), _refusal(fault))


def admit_records(
    before: Roster, caller: bytes, records: Sequence[Record | Rejected], now: int
) -> Admission:
    room = limits.ROSTER_RECORDS_MAX - len(before.records)
    candidates: dict[bytes, Record] = {}
    rejected = []
    for record in records:
        room -= record.id not in before.records
        if isinstance(record, Rejected):
            rejected.append(record)
        elif not before.takes_record(record, caller, now):
            rejected.append(Rejected(record.id, _NOT_THEIRS))
        # Whoever filled the roster must still be removable.
        elif room < 0 and record.id not in before.records and before.role(caller) != "admin":
            rejected.append(Rejected(record.id, _ROSTER_FULL))
        else:
            candidates[record.id] = record
    after = before.extended(candidates.values())
    if after is not before:
        if effort(after.graph) > _effort_max(before.role(caller)):
            rejected += [
                Rejected(id, _ROSTER_FULL) for id in candidates if id not in before.records
            ]
            return Admission(before, before.role(caller), rejected=rejected)
        resolved(after)
    parents_first = (
        [candidates[id] for id in after.records if id in candidates] if candidates else []
    )
    rejected += [Rejected(id, _LACKS_RECORDS) for id in candidates if id not in after.records]
    return Admission(after, after.role(caller), parents_first, rejected=rejected)


def resolved(roster: Roster) -> Roster:
    """Works the membership out now, on this thread. Left to its cached property, Python 3.11
    would do so under one lock for all rosters, and the event loop would wait for a slow one."""
    roster.membership = resolve(roster.graph)
    return roster


def _effort_max(role: Role | None) -> int:
    return ROSTER_EFFORT_MAX * (4 if role == "admin" else 1)


def admit_entry(admission: Admission, caller: bytes, entry: Entry | Rejected) -> None:
    roster = admission.roster
    if isinstance(entry, Rejected):
        admission.rejected.append(entry)
    elif not roster.knows(entry.header):
        admission.rejected.append(Rejected(entry.id, _LACKS_RECORDS))
    elif not roster.takes_entry(entry.header, caller):
        admission.rejected.append(Rejected(entry.id, _NOT_THEIRS))
    else:
        admission.entries.append(entry)
        if entry.header.erases and _may_erase(roster, entry):
            admission.erasures[entry.id] = entry.header.erases


def _may_erase(roster: Roster, entry: Entry) -> bool:
    """Only a current writer's erasures are obeyed: members also pass on held entries."""
    return roster.role(entry.header.author) in ("writer", "admin")


def admit_invite(admission: Admission, caller: bytes, blob: InviteBlob, now: int) -> None:
    roster = admission.roster
    invitation = roster.membership.invitations.get(blob.key)
    if invitation is None:
        admission.rejected.append(Rejected(blob.key, _LACKS_RECORDS))
    elif roster.access(blob.key, now) != "invited":
        admission.rejected.append(Rejected(blob.key, _INVITE_CLOSED))
    elif roster.membership.members[invitation.inviter].person != roster.current[caller].person:
        admission.rejected.append(Rejected(blob.key, _NOT_THEIRS))
    else:
        expires = min(invitation.terms.expires, now + limits.INVITE_SECONDS_MAX)
        admission.invites.append((blob, expires))


def _refusal(fault: Invalid) -> Refusal:
    if isinstance(fault, NewerFormat):
        return Refusal("upgrade", "Its format is newer than this relay. Upgrade the relay.")
    return Refusal("malformed", f"It fails a check: {fault}.")
