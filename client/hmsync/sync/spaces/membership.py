"""Changes to who belongs: removals, roles, rank and the recovery key. All work offline."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.sync import recovery
from hmsync.sync.errors import WrongRecoveryKey
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import roster_log, space_keys
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.tables import entry_graph, entry_log
from hmsync_protocol import records
from hmsync_protocol.limits import ACCEPTS_MAX
from hmsync_protocol.records import Role
from hmsync_protocol.roster import Roster


class Removal(NamedTuple):
    final: bool
    its_devices: list[bytes]  # those that it let in, which stay
    new_words: bool  # it had set this person's recovery key, so that was replaced


def remove_device(replicas: Replicas, space: int, device: bytes, words: Keys | None) -> Removal:
    """From `personal`, it reaches the person's other spaces too."""
    with replicas.changing(space) as replica:
        if device == replica.keys.public:
            raise InvalidInput(
                "That is this device.",
                f"Remove it from another one, or run `hmsync space leave {replica.name}`. If this"
                " is a copy of it, add `--recovery-key WORDS` to remove only the original.",
            )
        signer, own = _signer(replica, words), replica.person_of(device) == replica.person
        added = [key for key in _added_by(replica.roster, device) if key != replica.keys.public]
        # Words that its thief chose would let them back in, unless the user has just shown them.
        tainted = [k for k in added if replica.roster.current[k].kind == "recovery" and not words]
        final = _remove_key(replica, device, signer, [] if own else tainted)
        for other in replicas.company_spaces() if replica.personal else ():
            with replicas.changing(other) as shared:
                if shared.active:
                    _remove_from_shared(shared, device, words)
        if tainted and own:
            replace_recovery_key(replicas, None)
        current = replica.roster.current
        devices = [key for key in added if key in current and current[key].kind == "device"]
    return Removal(final, devices, bool(tainted and own))


def _added_by(roster: Roster, device: bytes) -> list[bytes]:
    """The current keys of its person that a device let in, however indirectly."""
    members = roster.membership.members
    found = {device}
    for record in roster.membership.applied:
        if record.author in found and record.parents:
            found.update(records.keys_named(record.action))
    own = roster.membership.keys_of(members[device].person)
    return [key for key in own if key in found and key != device]


def people_let_in(roster: Roster, keys: Collection[bytes]) -> list[bytes]:
    """The current people whom these keys invited, and whom those invited in turn."""
    membership, found = roster.membership, list[bytes]()
    for invitation in membership.invitations.values():  # in the order in which they were made
        inviter, person = invitation.inviter, invitation.terms.person
        by_them = inviter in keys or membership.members[inviter].person in found
        if by_them and invitation.for_newcomer and invitation.used_by:
            found.append(person)
    return [person for person in found if not membership.people[person].removed_by]


def remove_member(replica: Replica, person: bytes) -> bool:
    if person == replica.person:
        raise InvalidInput("That is you.", f"Run `hmsync space leave {replica.name}`.")
    final = _outranks(replica, person)
    roster_log.append(replica, _removal_of(replica, person))
    space_keys.writing_key(replica)
    return final


def leave(replica: Replica) -> None:
    if replica.personal:
        accepts = entry_graph.heads_of(replica, [replica.keys.public])
        roster_log.append(replica, records.Remove((replica.keys.public,), accepts=accepts))
        return
    _keep_an_admin(replica, replica.person)
    roster_log.append(replica, _removal_of(replica, replica.person))


def countersign_departures(replica: Replica) -> None:
    """Repeats the removal of a junior who left, who could otherwise backdate records past it."""
    membership = replica.roster.membership
    removals = [r for r in membership.applied if isinstance(r.action, records.Remove)]
    for person in membership.people.values():
        own = [r for r in removals if person.id in getattr(r.action, "people", ())]
        has_left = own and all(replica.person_of(r.author) == person.id for r in own)
        if has_left and _outranks(replica, person.id):
            roster_log.append(replica, _removal_of(replica, person.id))


def set_role(replica: Replica, person: bytes, role: Role) -> bool:
    if role != "admin":
        _keep_an_admin(replica, person, alone_too=True)
    final = person == replica.person or _outranks(replica, person)
    accepts = _accepts(replica, keys_ever(replica, person))
    roster_log.append(replica, records.SetRole(person, role, accepts))
    return final


def hand_over(replica: Replica, person: bytes, words: Keys) -> None:
    signer = _signer(replica, words)
    if not replica.roster.membership.permits(signer.public, records.HandOver(person)):
        raise NotAllowed(
            "Only the most senior admin can hand over, and only to another admin.",
            "See `hmsync member list`.",
        )
    roster_log.append(replica, records.HandOver(person), signer)


def replace_recovery_key(replicas: Replicas, old: Keys | None) -> None:
    """With the old words, the new key takes over their rank. Without, it is the most junior."""
    core = replicas.core
    new = recovery.generate(core)
    with core.db.write():
        if old and old.public != recovery.current(core).identity.signing:
            raise _not_the_key()
        for space in replicas.connected().values():
            with replicas.changing(space) as replica:
                if replica.role or replica.personal:
                    signer = _signer_if_there(replica, old)
                    roster_log.append(replica, records.SetRecovery(new.identity), signer)
                    roster_log.consent(replica, new.keys)
                    space_keys.writing_key(replica)
        recovery.keep(core, new)


def _remove_key(replica: Replica, device: bytes, signer: Keys, also: Sequence[bytes] = ()) -> bool:
    membership = replica.roster.membership
    final = membership.seniority(signer.public) < membership.seniority(device)
    accepts = _accepts(replica, [device])
    roster_log.append(replica, records.Remove((device, *also), accepts=accepts), signer)
    space_keys.writing_key(replica)
    return final


def _remove_from_shared(shared: Replica, device: bytes, words: Keys | None) -> None:
    if shared.person_of(device) == shared.person and (words or device in shared.roster.current):
        _remove_key(shared, device, _signer_if_there(shared, words))
    space_keys.remove_revoked(shared)


def _removal_of(replica: Replica, person: bytes) -> records.Remove:
    return records.Remove(people=(person,), accepts=_accepts(replica, keys_ever(replica, person)))


def keys_ever(replica: Replica, person: bytes) -> list[bytes]:
    return [key for key, m in replica.roster.membership.members.items() if m.person == person]


def _accepts(replica: Replica, keys: Sequence[bytes]) -> tuple[bytes, ...]:
    """The entries that a removal accepts. An earlier one's are repeated: it may be overturned."""
    roster = replica.roster
    accepts = [*entry_graph.heads_of(replica, [key for key in keys if key in roster.current])]
    for key in keys:
        if removal := roster.removed_by(key):
            earlier = getattr(roster.records[removal].action, "accepts", ())
            found = filter(None, (entry_log.find(replica, id) for id in earlier))
            accepts += [entry.id for entry in found if entry.header.author == key]
    return tuple(accepts[:ACCEPTS_MAX])


def _outranks(replica: Replica, person: bytes) -> bool:
    people = replica.roster.membership.people
    return bool(replica.role) and people[replica.person].rank < people[person].rank


def _keep_an_admin(replica: Replica, person: bytes, *, alone_too: bool = False) -> None:
    people = [p for p in replica.roster.membership.people.values() if not p.removed_by]
    admins = [p.id for p in people if p.role == "admin"]
    if admins == [person] and (alone_too or len(people) > 1):
        raise NotAllowed(
            f"That would leave {replica.name!r} without an admin.",
            "First run `hmsync member role ID admin` for someone else.",
        )


def _signer(replica: Replica, words: Keys | None) -> Keys:
    if words and words.public not in replica.roster.current:
        raise _not_the_key()
    return words or replica.keys


def _signer_if_there(replica: Replica, words: Keys | None) -> Keys:
    return words if words and words.public in replica.roster.current else replica.keys


def _not_the_key() -> WrongRecoveryKey:
    return WrongRecoveryKey("These words are not your recovery key.", "Use your latest words.")
