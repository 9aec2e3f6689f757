"""Decides which of a request's uploads a space may take. Touches nothing."""

from msgspec import Struct

from hmsync_protocol import limits
from hmsync_protocol.entries import Entry, Erasure, check_entry, entry_id
from hmsync_protocol.messages import InviteBlob, Refusal, Rejected, SpaceRequest
from hmsync_protocol.records import Record, check_record, record_id
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid, Item, NewerFormat

_LACKS_RECORDS = Refusal("roster", "It depends on roster records that this relay lacks.")
_ROSTER_FULL = Refusal("quota", "The space's roster is full: only an admin can add to it.")
_NOT_THEIRS = Refusal("forbidden", "This device may not bring it.")
_INVITE_CLOSED = Refusal("removed", "The invite is used, withdrawn or expired.")


class Admission(Struct):
    """`roster` is the space's once `records` are in."""

    roster: Roster
    records: list[Record] = []
    entries: list[Entry] = []
    erasures: dict[bytes, tuple[Erasure, ...]] = {}
    invites: list[tuple[InviteBlob, int]] = []
    rejected: list[Rejected] = []


def admit(roster: Roster, caller: bytes, request: SpaceRequest, now: int) -> Admission:
    admission = Admission(roster)
    if request.records:
        _admit_records(admission, caller, request, now)
    if caller in admission.roster.current:
        for item in request.entries:
            _admit_entry(admission, caller, request.space, item)
        for blob in request.invites:
            _admit_invite(admission, caller, blob, now)
    return admission


def _admit_records(admission: Admission, caller: bytes, request: SpaceRequest, now: int) -> None:
    before = admission.roster
    room = limits.ROSTER_RECORDS_MAX - len(before.records)
    candidates: dict[bytes, Record] = {}
    for item in request.records:
        try:
            record = check_record(item, request.space)
        except Invalid as fault:
            admission.rejected.append(Rejected(record_id(item.body), _refusal(fault)))
            continue
        room -= record.id not in before.records
        if not before.takes_record(record, caller, now):
            admission.rejected.append(Rejected(record.id, _NOT_THEIRS))
        # Whoever filled the roster must still be removable.
        elif room < 0 and record.id not in before.records and before.role(caller) != "admin":
            admission.rejected.append(Rejected(record.id, _ROSTER_FULL))
        else:
            candidates[record.id] = record
    after = admission.roster = before.extended(candidates.values())
    admission.records = [candidates[id] for id in after.records if id in candidates]
    admission.rejected += [
        Rejected(i, _LACKS_RECORDS) for i in candidates if i not in after.records
    ]


def _admit_entry(admission: Admission, caller: bytes, space: bytes, item: Item) -> None:
    roster = admission.roster
    try:
        entry = check_entry(item, space)
    except Invalid as fault:
        admission.rejected.append(Rejected(entry_id(item.body), _refusal(fault)))
        return
    if not roster.knows(entry.header):
        admission.rejected.append(Rejected(entry.id, _LACKS_RECORDS))
    elif not roster.takes_entry(entry.header, caller):
        admission.rejected.append(Rejected(entry.id, _NOT_THEIRS))
    else:
        admission.entries.append(entry)
        if entry.header.erases and _may_erase(roster, entry, caller):
            admission.erasures[entry.id] = entry.header.erases


def _may_erase(roster: Roster, entry: Entry, caller: bytes) -> bool:
    """A past writer's purge still counts when a relay is refilled, but it cannot bring new ones."""
    once_a_writer = roster.authority(entry.header, lambda _: True) is not None
    return once_a_writer and (caller != entry.header.author or roster.role(caller) != "reader")


def _admit_invite(admission: Admission, caller: bytes, blob: InviteBlob, now: int) -> None:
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
