"""Who belongs to a space, and what each kind of record may change, applied one at a time."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from hmsync_protocol import records
from hmsync_protocol.records import ROLES, Identity, Record, Role

# A person's rank, then a key's order within that person. Lower is more senior. Both come from
# the depth of the record that conferred them, which no other record can shift.
Seniority = tuple[int, int]
UNRANKED = 1 << 62

Kind = Literal["device", "recovery"]


def key_order(depth: int, kind: Kind) -> int:
    return 2 * depth + (kind == "device")


@dataclass
class Grant:
    """A stretch of history, from one record to another, in which a person held a role."""

    role: Role
    since: bytes
    until: bytes | None = None


@dataclass
class Person:
    id: bytes
    role: Role = "reader"
    rank: int = UNRANKED
    grants: list[Grant] = field(default_factory=list)
    removed_by: bytes | None = None


@dataclass
class Member:
    """A device or a recovery key."""

    identity: Identity
    kind: Kind
    person: bytes
    order: int
    added_by: bytes
    removed_by: bytes | None = None
    # Two of a person's devices may add one key at the same time.
    also_added_by: list[bytes] = field(default_factory=list)


@dataclass
class Invitation:
    terms: records.Invite
    inviter: bytes
    added_by: bytes
    for_newcomer: bool
    used_by: bytes | None = None
    removed_by: bytes | None = None

    @property
    def open(self) -> bool:
        return not self.used_by and not self.removed_by


@dataclass
class Membership:
    """Removed people and keys stay listed, so that they are never readmitted."""

    people: dict[bytes, Person] = field(default_factory=dict)
    members: dict[bytes, Member] = field(default_factory=dict)
    invitations: dict[bytes, Invitation] = field(default_factory=dict)
    # Records after which someone who may hold a space key is no longer entitled to it.
    barriers: set[bytes] = field(default_factory=set)
    applied: list[Record] = field(default_factory=list)
    precedes: Callable[[bytes, bytes], bool] = field(
        default=lambda *_: True, repr=False, compare=False
    )
    depth: Mapping[bytes, int] = field(default_factory=dict, repr=False)

    def current(self, key: bytes) -> Member | None:
        member = self.members.get(key)
        return member if member and not member.removed_by else None

    def seniority(self, key: bytes) -> Seniority:
        member = self.members.get(key)
        return (self.people[member.person].rank, member.order) if member else (UNRANKED, UNRANKED)

    def keys_of(self, person: bytes) -> list[bytes]:
        return [k for k, m in self.members.items() if m.person == person and not m.removed_by]

    def takes(self, record: Record) -> bool:
        """A record must descend from what entitles it, or it could be dated back to gain rank."""

        def seen(ids: Iterable[bytes]) -> bool:
            return any(self.precedes(id, record.id) for id in ids)

        if member := self.members.get(record.author):
            grants = self.people[member.person].grants
            as_admin = seen(g.since for g in grants if g.role == "admin" and not g.until)
            entitled = seen([member.added_by, *member.also_added_by])
            return entitled and self.permits(record.author, record.action, as_admin=as_admin)
        invitation = self.invitations.get(record.author)
        entitled = not invitation or seen([invitation.added_by])
        return entitled and self.permits(record.author, record.action)

    def permits(
        self, author: bytes, action: records.Action | None, *, as_admin: bool = True
    ) -> bool:
        if isinstance(action, records.Found):
            return not self.people and action.device.signing != action.recovery.signing
        if isinstance(action, records.Join):
            return self._permits_join(author, action)
        member = self.current(author)
        if member is None:
            return False
        person = self.people[member.person]
        admin = as_admin and person.role == "admin"
        match action:
            case records.Enrol():
                return self._may_add(action.device, "device", person.id)
            case records.SetRecovery():
                return self._may_add(action.recovery, "recovery", person.id)
            case records.Invite():
                newcomer = admin and action.person not in self.people
                return self._unused([action.key]) and (newcomer or action.person == person.id)
            case records.Remove():
                owners = {*action.people, *(self._owner(key) for key in action.keys)}
                return admin or owners == {person.id}
            case records.SetRole():
                return admin and self._role(action.person) is not None
            case records.HandOver():
                top = min(p.rank for p in self.people.values() if not p.removed_by)
                # It takes the words: a stolen device would otherwise raise itself above them.
                entitled = admin and person.rank == top and member.kind == "recovery"
                return entitled and self._role(action.person) == "admin"
        return True

    def apply(self, record: Record) -> None:
        """Applies the record if its author may make it now, and otherwise ignores it."""
        action = record.action
        if not self.takes(record):
            return
        match action:
            case records.Found():
                self._add_person(record, action.person, "admin", action.recovery)
                self._add_key(record, action.device, "device", action.person)
            case records.Enrol():
                self._add_key(record, action.device, "device", self.members[record.author].person)
            case records.Invite():
                newcomer = action.person not in self.people
                self.invitations[action.key] = Invitation(
                    action, record.author, record.id, newcomer
                )
            case records.Join():
                self._join(record, action)
            case records.Remove():
                self._remove(record, action)
            case records.SetRole():
                self._set_role(record, self.people[action.person], action.role)
            case records.HandOver():
                self.people[action.person].rank = min(p.rank for p in self.people.values()) - 1
            case records.SetRecovery():
                self._set_recovery(record, action.recovery)
        self.applied.append(record)

    def _role(self, person_id: bytes) -> Role | None:
        person = self.people.get(person_id)
        return person.role if person and not person.removed_by else None

    def _owner(self, key: bytes) -> bytes | None:
        member = self.members.get(self.invitations[key].inviter if key in self.invitations else key)
        return member.person if member else None

    def _unused(self, keys: list[bytes]) -> bool:
        taken = any(key in self.members or key in self.invitations for key in keys)
        return not taken and len(set(keys)) == len(keys)

    def _may_add(self, who: Identity, kind: Kind, person: bytes) -> bool:
        same = self.current(who.signing)
        again = same and (same.identity, same.kind, same.person) == (who, kind, person)
        return bool(again) or self._unused([who.signing])

    def _permits_join(self, author: bytes, action: records.Join) -> bool:
        invitation = self.invitations.get(author)
        if not invitation or not invitation.open:
            return False
        person = invitation.terms.person
        if invitation.for_newcomer:
            return person not in self.people and self._unused(records.keys_named(action))
        return action.recovery is None and self._may_add(action.device, "device", person)

    def _join(self, record: Record, action: records.Join) -> None:
        invitation = self.invitations[record.author]
        invitation.used_by = action.device.signing
        if invitation.for_newcomer:
            terms = invitation.terms
            self._add_person(record, terms.person, terms.role, action.recovery)
        self._add_key(record, action.device, "device", invitation.terms.person)

    def _add_person(self, record: Record, id: bytes, role: Role, recovery: Identity | None) -> None:
        self.people[id] = Person(id)
        self._set_role(record, self.people[id], role)
        if recovery:
            self._add_key(record, recovery, "recovery", id)

    def _add_key(self, record: Record, who: Identity, kind: Kind, person: bytes) -> None:
        if again := self.members.get(who.signing):
            again.also_added_by.append(record.id)
        else:
            order = key_order(self.depth[record.id], kind)
            self.members[who.signing] = Member(who, kind, person, order, record.id)

    def _set_role(self, record: Record, person: Person, role: Role) -> None:
        after = ROLES.index(role)
        # Also those already held: two admins may promote one person at the same time.
        person.grants += [Grant(gained, record.id) for gained in ROLES[1 : after + 1]]
        for grant in person.grants:
            if ROLES.index(grant.role) > after and not grant.until:
                grant.until = record.id
        if role != "admin":
            person.rank = UNRANKED
            for key, invitation in self.invitations.items():
                if invitation.for_newcomer and invitation.open and self._owner(key) == person.id:
                    self._remove_key(record, key)
        elif person.role != "admin":
            person.rank = self.depth[record.id]
        person.role = role

    def _set_recovery(self, record: Record, recovery: Identity) -> None:
        author = self.members[record.author]
        for key in self.keys_of(author.person):
            if self.members[key].kind == "recovery" and key != recovery.signing:
                self._remove_key(record, key)
        self._add_key(record, recovery, "recovery", author.person)
        # Only the old words pass their rank on: a stolen device must not mint a senior key.
        if author.kind == "recovery" and record.author != recovery.signing:
            self.members[recovery.signing].order = author.order - 1

    def _remove(self, record: Record, action: records.Remove) -> None:
        for person in (self.people[id] for id in action.people if self._role(id)):
            person.removed_by = record.id
            for key in self.keys_of(person.id):
                self._remove_key(record, key)
        for key in action.keys:
            self._remove_key(record, key)

    def _remove_key(self, record: Record, key: bytes) -> None:
        holder = self.members.get(key) or self.invitations.get(key)
        if holder is None or holder.removed_by:
            return
        if isinstance(holder, Member) or holder.open:
            self.barriers.add(record.id)
        holder.removed_by = record.id
        for invite_key, invitation in self.invitations.items():
            if invitation.inviter == key and invitation.open:
                self._remove_key(record, invite_key)
