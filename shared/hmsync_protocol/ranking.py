"""What can be told of a record's seniority from the graph alone, without replaying it.

Only keys that may be an admin's cost a replay, so no other member can make resolving slow.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from hmsync_protocol import records
from hmsync_protocol.membership import UNRANKED, Seniority, key_order
from hmsync_protocol.records import Record

LAST: Seniority = (UNRANKED, UNRANKED)
_BELOW_ADMINS: Seniority = (UNRANKED - 1, 0)


class Lineage:
    """Ignores removals and demotions, so it can only overstate whose keys are admins'."""

    def __init__(self, by_depth: Sequence[Record], depth: Mapping[bytes, int]) -> None:
        self._people: dict[bytes, set[bytes]] = defaultdict(set)
        self._admins: set[bytes] = set()
        self._vouched: set[bytes] = set()  # invites that an admin signed
        self._order: dict[bytes, int] = {}
        self._recoveries: set[bytes] = set()
        self._namings: Counter[bytes] = Counter()
        self._invites: set[bytes] = set()
        for record in by_depth:
            self._follow(record, depth[record.id])

    def may_be_admin(self, key: bytes) -> bool:
        return key in self._order and self._of_an_admin(key)

    def is_cut(self, record: Record) -> bool:
        """Whether it can take authority away, or names a key that another record names too."""
        if isinstance(record.action, records.Found):
            return False
        taking = records.Remove | records.SetRole | records.HandOver | records.SetRecovery
        contested = any(self._namings[key] > 1 for key in records.keys_named(record.action))
        return contested or isinstance(record.action, taking)

    def only_closes_invites(self, record: Record) -> bool:
        action = record.action
        if not isinstance(action, records.Remove) or action.people:
            return False
        return all(key in self._invites and key not in self._order for key in action.keys)

    def plain_seniority(self, key: bytes) -> Seniority:
        """Of a key that is no admin's."""
        return _BELOW_ADMINS if key in self._vouched else (UNRANKED, self._order.get(key, UNRANKED))

    def _of_an_admin(self, key: bytes) -> bool:
        return not self._people[key].isdisjoint(self._admins)

    def _follow(self, record: Record, depth: int) -> None:
        action, own = record.action, self._people[record.author]
        named, by_admin = records.keys_named(action), self._of_an_admin(record.author)
        self._namings.update(named)
        match action:
            case records.Found():
                self._admins.add(action.person)
                own = {action.person}
            case records.SetRole(role="admin") if by_admin:
                self._admins.add(action.person)
            case records.Invite():
                self._invites.add(action.key)
                if by_admin or action.person in own:
                    self._people[action.key].add(action.person)
                if by_admin:
                    self._vouched.add(action.key)
                    self._admins.update([action.person] if action.role == "admin" else [])
                return
        recovery = getattr(action, "recovery", None)
        for key in named:
            self._people[key] |= own
            is_recovery = bool(recovery and recovery.signing == key)
            order = key_order(depth, "recovery" if is_recovery else "device")
            if isinstance(action, records.SetRecovery) and record.author in self._recoveries:
                order = self._order[record.author] - 1
            if key not in self._order and is_recovery:
                self._recoveries.add(key)
            self._order.setdefault(key, order)
