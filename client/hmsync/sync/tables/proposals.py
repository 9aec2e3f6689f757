"""`sync_proposals` and `sync_decisions`: which proposals there are, and what became of each."""

from collections import defaultdict
from typing import NamedTuple

from hmsync.model.team import ProposalStatus, Verdict
from hmsync.sync.formats.payloads import Decide, Propose
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log, restrictions
from hmsync.sync.tables.entry_log import Stored

# Of rival decisions the first here wins. Accepting has written a memory, which stays.
_PRECEDENCE: tuple[Verdict, ...] = ("accepted", "rejected", "withdrawn")
_DECISIONS = """
    SELECT proposal, verdict, person, memory, entry, role = 'admin' FROM sync_decisions AS d
    CROSS JOIN sync_entries AS e ON e.sequence = d.entry
    WHERE d.space = :space AND proposal >= :low AND proposal < :high AND role IS NOT NULL
    ORDER BY e.id
"""


class Decision(NamedTuple):
    verdict: Verdict
    person: str
    memory: str | None
    entry: int
    by_admin: bool


class Filed(NamedTuple):
    id: str
    entry: int
    position: int
    person: str
    origin: str | None
    target: str | None
    at: int
    is_erased: bool
    decision: Decision | None = None

    @property
    def status(self) -> ProposalStatus:
        if self.decision:
            return self.decision.verdict
        return "withdrawn" if self.is_erased else "pending"


def add(replica: Replica, entry: Stored, index: int, id: str, made: Propose) -> None:
    row = replica.space, id, entry.sequence, index, made.by.hex(), made.origin, made.target, made.at
    replica.sql.execute("INSERT OR IGNORE INTO sync_proposals VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def add_decision(replica: Replica, entry: Stored, made: Decide) -> None:
    row = replica.space, made.proposal, entry.sequence, made.verdict, made.origin, made.memory
    replica.sql.execute("INSERT OR IGNORE INTO sync_decisions VALUES (?, ?, ?, ?, ?, ?)", row)


def listed(replica: Replica, prefix: str = "", *, own: bool = False) -> list[Filed]:
    """Those that count and whose id starts with `prefix`, oldest first."""
    person = replica.person.hex() if own else None
    values: dict[str, int | str | None]
    values = {"space": replica.space, "low": prefix, "high": f"{prefix}g", "person": person}
    rows = replica.sql.execute(
        "SELECT p.id, p.entry, p.position, p.person, origin, target, at,"
        " EXISTS (SELECT 1 FROM tombstones AS t WHERE t.memory = p.id AND t.space = p.space)"
        " FROM sync_proposals AS p CROSS JOIN sync_entries AS e ON e.sequence = p.entry"
        " WHERE p.space = :space AND p.id >= :low AND p.id < :high"
        " AND p.person = coalesce(:person, p.person)"
        " AND role IS NOT NULL AND e.person = p.person ORDER BY at, p.id",
        values,
    )
    found = {row[0]: Filed(*row) for row in rows}
    decisions: dict[str, list[Decision]] = defaultdict(list)
    for id, *columns in replica.sql.execute(_DECISIONS, values) if found else ():
        decisions[id].append(Decision(*columns))
    return [_decided(replica, filed, decisions[id]) for id, filed in found.items()]


def rejected_origins(replica: Replica) -> set[str]:
    """Known from the decisions alone, since a new device never sees an erased proposal."""
    rows = replica.sql.execute(
        "SELECT origin FROM sync_decisions AS d CROSS JOIN sync_entries ON sequence = entry"
        " WHERE d.space = ? AND verdict = 'rejected' AND origin NOT NULL AND role NOT NULL",
        (replica.space,),
    )
    return {origin for (origin,) in rows}


def written_by_acceptances(replica: Replica, id: str) -> set[str]:
    """The memories that accepting a proposal wrote, whether or not that counts."""
    query = "SELECT memory FROM sync_decisions WHERE space = ? AND proposal = ? AND memory NOT NULL"
    return {memory for (memory,) in replica.sql.execute(query, (replica.space, id))}


def counts(replica: Replica, filed: Filed, decision: Decision) -> bool:
    """Anyone may take back their own proposal. Any other decision is subject to restrictions."""
    if decision.by_admin or (decision.verdict != "accepted" and decision.person == filed.person):
        return True
    if not restrictions.ever_covered(replica, filed.target or ""):
        return True
    entry = entry_log.get(replica, decision.entry)
    is_locked = filed.target and restrictions.blocks_decision(replica, entry, filed.target)
    return not is_locked and not restrictions.blocked_by_review(replica, entry)


def _decided(replica: Replica, filed: Filed, decisions: list[Decision]) -> Filed:
    ranked = sorted(decisions, key=lambda decision: _PRECEDENCE.index(decision.verdict))
    return filed._replace(decision=next((d for d in ranked if counts(replica, filed, d)), None))
