"""Keeping a device that was removed from a company space from getting back in through `personal`.

It may still be one of its person's devices, and so able to add devices and recovery keys there.
Their other devices would take those into the company space, so they check who let each one in.
"""

from collections.abc import Mapping, Sequence

from hmsync.sync.replica import Replica
from hmsync_protocol import records
from hmsync_protocol.membership import Member
from hmsync_protocol.records import Identity
from hmsync_protocol.roster import Roster

Aliases = Mapping[bytes, Sequence[Identity]]


def distrusted(personal: Replica, shared: Replica, aliases: Aliases) -> dict[bytes, bytes]:
    """The keys of `personal` that must not be taken into `shared`, each with its removal."""
    found: dict[bytes, bytes] = {}
    for key, member in personal.roster.membership.members.items():  # sponsors come first
        if key == personal.keys.public:
            continue
        removal = next(filter(None, (m.removed_by for m in _as_member(shared, key, aliases))), None)
        if removal and member.kind == "device":
            # If its own person put it out of `personal` too, they were told whom it had let in.
            by_own_person = shared.person_of(shared.roster.records[removal].author) == shared.person
            if not (member.removed_by and by_own_person):
                found[key] = removal
        elif removal := found.get(sponsor(personal.roster, member)):
            own = _as_member(shared, key, {})
            if not own or _slipped_in(shared.roster, own[0], removal):
                found[key] = removal
    return found


def slipped_in(shared: Replica, found: Mapping[bytes, bytes], aliases: Aliases) -> list[bytes]:
    """Distrusted keys that were enrolled anyway, by 0.1.0 or before the removal was known."""
    return [
        member.identity.signing
        for key, removal in found.items()
        for member in _as_member(shared, key, aliases)
        if not member.removed_by
        and member.identity.signing != shared.keys.public
        and _slipped_in(shared.roster, member, removal)
    ]


def sponsor(roster: Roster, member: Member) -> bytes:
    """The key that enrolled a member, or that made its invite."""
    author = roster.records[member.added_by].author
    invitation = roster.membership.invitations.get(author)
    return invitation.inviter if invitation else author


def _as_member(shared: Replica, key: bytes, aliases: Aliases) -> list[Member]:
    keys = (key, *(alias.signing for alias in aliases.get(key, ())))
    members = filter(None, map(shared.roster.membership.members.get, keys))
    return [member for member in members if member.person == shared.person]


def _slipped_in(roster: Roster, member: Member, removal: bytes) -> bool:
    """Whether a device copied it in from `personal`, and the removal's author had not seen that."""
    record = roster.records[member.added_by]
    copied = isinstance(record.action, records.Enrol | records.SetRecovery)
    by_device = copied and roster.membership.members[record.author].kind == "device"
    return by_device and not roster.graph.precedes(record.id, removal)
