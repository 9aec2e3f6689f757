"""The roster: a pure function of a space's records. Devices and relays run the same one."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Literal

from hmsync_protocol import limits, records
from hmsync_protocol.entries import Header
from hmsync_protocol.membership import Member, Membership
from hmsync_protocol.records import ROLES, Record, Role
from hmsync_protocol.resolution import Graph, resolve

Access = Literal["member", "invited", "removed", "stranger"]


class Roster:
    """Immutable. Admits a record once its parents are in and an admitted record names its author.

    An admitted record is kept and passed on even if it has no effect, as others may build on it.
    """

    def __init__(self, candidates: Iterable[Record] = ()) -> None:
        self.records: dict[bytes, Record] = {}  # parents first
        self.named_keys: set[bytes] = set()
        waiting: dict[bytes, list[Record]] = defaultdict(list)
        ready = list(candidates)[::-1]
        while ready:
            record = ready.pop()
            if lacking := self._lacking(record):
                waiting[lacking].append(record)
            elif record.id not in self.records:
                self.records[record.id] = record
                named = records.keys_named(record.action)
                self.named_keys.update(named)
                for arrived in (record.id, *named):
                    ready += waiting.pop(arrived, [])

    def _lacking(self, record: Record) -> bytes | None:
        if record.parents and record.author not in self.named_keys:
            return record.author
        return next((parent for parent in record.parents if parent not in self.records), None)

    def extended(self, candidates: Iterable[Record]) -> "Roster":
        """This roster with those of the candidates that can be admitted."""
        fresh = [record for record in candidates if record.id not in self.records]
        return Roster([*self.records.values(), *fresh]) if fresh else self

    @cached_property
    def graph(self) -> Graph:
        return Graph(self.records)

    @cached_property
    def membership(self) -> Membership:
        return resolve(self.graph)

    @cached_property
    def heads(self) -> tuple[bytes, ...]:
        """The records that no other names as a parent."""
        named = {parent for record in self.records.values() for parent in record.parents}
        return tuple(sorted(self.records.keys() - named))

    def depth(self, heads: Iterable[bytes]) -> int:
        return max(self.graph.depth[head] for head in heads)

    @cached_property
    def unknown_features(self) -> set[str]:
        """Only an admin's needs count, or any member could stop all the others from writing."""
        needy = (record for record in self.membership.applied if record.needs)
        needs = {need for r in needy if self.role(r.author) == "admin" for need in r.needs}
        return needs - limits.FEATURES

    @cached_property
    def current(self) -> dict[bytes, Member]:
        """Current devices and recovery keys, by signing key."""
        return {key: m for key, m in self.membership.members.items() if not m.removed_by}

    @cached_property
    def cuts_in_effect(self) -> set[bytes]:
        """The removals and demotions whose `accepts` decide something."""
        removals = (member.removed_by for member in self.membership.members.values())
        demotions = (g.until for person in self.membership.people.values() for g in person.grants)
        return {cut for cut in (*removals, *demotions) if cut}

    @property
    def is_deleted(self) -> bool:
        """An admin deletes a space by removing everyone."""
        return bool(self.membership.members) and not self.current

    def was_admin(self, key: bytes) -> bool:
        """Whether the key was an admin's until its whole person was removed."""
        if (member := self.membership.members.get(key)) is None:
            return False
        person = self.membership.people[member.person]
        removal = person.removed_by
        return person.role == "admin" and removal is not None and removal == member.removed_by

    def role(self, key: bytes) -> Role | None:
        member = self.current.get(key)
        return self.membership.people[member.person].role if member else None

    def removed_by(self, key: bytes) -> bytes | None:
        holder = self.membership.members.get(key) or self.membership.invitations.get(key)
        return holder.removed_by if holder else None

    def access(self, key: bytes, now: float) -> Access:
        if key in self.current:
            return "member"
        invitation = self.membership.invitations.get(key)
        if invitation and invitation.open and now < invitation.terms.expires:
            return "invited"
        return "removed" if key in self.named_keys else "stranger"

    def takes_record(self, record: Record, caller: bytes, now: float) -> bool:
        """A relay's rule. Anyone may bring records, to prove that they belong; but only a member
        may bring those of a used or expired invite, or of a key whose removal is final."""
        if record.id in self.records or caller in self.current:
            return True
        return self.access(record.author, now) != "removed" or self.may_contest(record.author)

    def may_contest(self, key: bytes) -> bool:
        """Whether only juniors removed the key, so that what it did meanwhile can still win."""
        membership = self.membership
        member = membership.members.get(key)
        removers = [
            (membership.seniority(record.author), member.person in record.action.people)
            for record in membership.applied
            if member
            and isinstance(record.action, records.Remove)
            and (key in record.action.keys or member.person in record.action.people)
        ]
        own = membership.seniority(key)
        return bool(removers) and all(
            rank[0] > own[0] if whole_person else rank > own for rank, whole_person in removers
        )

    def knows(self, header: Header) -> bool:
        """Whether the entry's author and roster heads are all here, so that it can be judged."""
        return header.author in self.named_keys and all(h in self.records for h in header.roster)

    def takes_entry(self, header: Header, caller: bytes) -> bool:
        """A relay's rule. Members pass on anyone's entries, but one who never wrote adds none."""
        member = self.current.get(caller)
        if member is None:
            return False
        author = self.membership.members.get(header.author)
        own = author is not None and author.person == member.person
        return not own or bool(self.membership.people[member.person].grants)

    def authority(self, header: Header, accepted_by: Callable[[bytes], bool]) -> Role | None:
        """The role in which an entry was written; None if it must be held for review.

        `accepted_by(record)` tells whether that removal or demotion accepts the entry.
        """
        member = self.membership.members.get(header.author)
        if member is None or (member.removed_by and not accepted_by(member.removed_by)):
            return None
        seen = self.graph.reach(header.roster)

        def covers(until: bytes | None) -> bool:
            # A demotion does not speak for devices that were already gone.
            gone = member.removed_by
            return (
                not until or bool(gone and self.graph.precedes(gone, until)) or accepted_by(until)
            )

        grants = self.membership.people[member.person].grants
        held = [g.role for g in grants if seen & self.graph.bit[g.since] and covers(g.until)]
        return max(held, key=ROLES.index, default=None)

    @cached_property
    def wraps(self) -> list[tuple[bytes, records.Wrap]]:
        """Each wrap that took effect, with the key of whoever supplied it."""
        return [
            (record.author, wrap)
            for record in self.membership.applied
            if isinstance(record.action, records.NewKey | records.ShareKeys)
            for wrap in record.action.wraps
        ]

    @cached_property
    def writing_keys(self) -> list[bytes]:
        """Ids of the space keys that no removed party can hold, newest first."""
        barriers = self.membership.barriers | {
            record.id
            for record in self.records.values()
            if isinstance(record.action, records.Join)
            and record.action.device.signing not in self.membership.members
        }
        leaked = {key for _, wrap in self.wraps if wrap.to not in self.current for key in wrap.keys}
        made: dict[bytes, Record] = {}
        for record in self.membership.applied:
            if isinstance(record.action, records.NewKey):
                made.setdefault(record.action.key, record)
        return [
            key
            for key, record in reversed(made.items())
            if record.author in self.current
            and key not in leaked
            and all(self.graph.precedes(barrier, record.id) for barrier in barriers)
        ]
