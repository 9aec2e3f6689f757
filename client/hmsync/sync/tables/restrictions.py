"""`sync_restrictions` and `restrictions`: where only admins' edits count.

A *restriction* covers a whole space (review) or one memory (a lock). It accepts what its admin
had, as a demotion does, and blocks every other edit of a writer, unless the writer had seen it
lifted. Each device works that out for itself, so it does not rest on the sender's word.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from hmsync.model.edits import Edit, edit_id
from hmsync.storage.restrictions import WHOLE_SPACE, only_counts
from hmsync.sync.formats.payloads import Restrict
from hmsync.sync.replica import Replica
from hmsync.sync.tables import chunks, entry_graph, entry_log
from hmsync.sync.tables.entry_log import Stored

_ID_BYTES = 32
# Writers' entries that some switching on of review did not accept.
_UNACCEPTED = """
    SELECT DISTINCT e.sequence FROM sync_restrictions AS r
    CROSS JOIN sync_entries AS cut ON cut.sequence = r.entry
    CROSS JOIN sync_entries AS e ON e.space = r.space
    WHERE r.space = ? AND r.memory = '' AND is_on AND e.role = 'writer' AND NOT EXISTS (
        SELECT 1 FROM sync_accepted AS a WHERE a.space = r.space AND a.id = e.id AND a.cut = cut.id)
"""


class _Switch(NamedTuple):
    entry: Stored
    is_on: bool
    accepts: bytes


def add(replica: Replica, entry: Stored, restrict: Restrict) -> None:
    memory = restrict.memory.hex() if restrict.memory else WHOLE_SPACE
    edits = b"".join(restrict.accepts) if memory else b""
    depth = replica.roster.depth(entry.header.roster)
    row = replica.space, memory, entry.sequence, depth, restrict.on, edits
    replica.sql.execute(
        "INSERT INTO sync_restrictions VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET accepts = max(accepts, excluded.accepts)",
        row,
    )
    if restrict.on and not memory:
        entry_graph.accept(replica, entry.id, restrict.accepts)
    follow(replica, entry.sequence)


def follow(replica: Replica, entry: int) -> None:
    """Marks what the restrictions in an entry bear on, since it is new or was judged again."""
    query = "SELECT memory FROM sync_restrictions WHERE space = ? AND entry = ?"
    for (memory,) in list(replica.sql.execute(query, (replica.space, entry))):
        if memory:
            replica.dirty.add(memory)
        else:
            mark_dirty(replica, unaccepted(replica))
        bind_this_device(replica)


def mark_dirty(replica: Replica, entries: Iterable[int]) -> None:
    query = "SELECT memory FROM sync_chunks WHERE entry = ? AND memory IS NOT NULL"
    replica.dirty.update(memory for n in entries for (memory,) in replica.sql.execute(query, (n,)))


def bind_this_device(replica: Replica) -> None:
    """Tells the ledger which writes to refuse, since no other device would count them."""
    space = replica.space
    rows = {(space, memory, replica.role != "admin") for memory in in_force(replica)}
    if rows != set(replica.sql.execute("SELECT * FROM restrictions WHERE space = ?", (space,))):
        replica.sql.execute("DELETE FROM restrictions WHERE space = ?", (space,))
        replica.sql.executemany("INSERT INTO restrictions VALUES (?, ?, ?)", rows)


def in_force(replica: Replica) -> set[str]:
    """The locked memories, and `WHOLE_SPACE` if review is on."""
    return {memory for memory in _subjects(replica) if is_on(replica, memory)}


def is_on(replica: Replica, memory: str) -> bool:
    return any(switch.is_on for switch in _switches(replica, memory)[-1:])


def ever_covered(replica: Replica, memory: str) -> bool:
    query = "SELECT 1 FROM sync_restrictions WHERE space = ? AND memory IN (?, ?) LIMIT 1"
    return bool(replica.sql.execute(query, (replica.space, WHOLE_SPACE, memory)).get)


def permitted(
    replica: Replica, entry: Stored, memory: str, edits: Sequence[tuple[Edit, bytes]]
) -> Sequence[tuple[Edit, bytes]]:
    """Those of an entry's edits that count. Counting a recall always does."""
    if entry.role == "admin" or not ever_covered(replica, memory):
        return edits
    changes = [body for edit, body in edits if not only_counts(edit)]
    if changes and blocked_by_review(replica, entry):
        blocked = set(changes)
    else:
        accepted = [_ids(lock.accepts) for lock in _unlifted(replica, entry, memory)]
        blocked = {body for body in changes if any(edit_id(body) not in ids for ids in accepted)}
    return [(edit, body) for edit, body in edits if body not in blocked]


def blocked_by_review(replica: Replica, entry: Stored) -> bool:
    cuts = {switch.entry.id for switch in _unlifted(replica, entry, WHOLE_SPACE)}
    return bool(cuts and cuts - entry_graph.cuts_accepting(replica, entry.id, entry.header))


def blocked_by_lock(replica: Replica, entry: Stored, memory: str) -> bool:
    return bool(_unlifted(replica, entry, memory))


def blocks_decision(replica: Replica, entry: Stored, memory: str) -> bool:
    return any(entry.id not in _ids(lock.accepts) for lock in _unlifted(replica, entry, memory))


def doubtful_entries(replica: Replica) -> list[Stored]:
    """Writers' entries that may have a blocked edit, less those that were dismissed."""
    found = unaccepted(replica)
    found |= {c.entry for id in _subjects(replica) if id for c in chunks.of_memory(replica, id)}
    wanted = "SELECT role = 'writer' AND NOT reviewed FROM sync_entries WHERE sequence = ?"
    return [
        entry_log.get(replica, n) for n in sorted(found) if replica.sql.execute(wanted, (n,)).get
    ]


def unaccepted(replica: Replica) -> set[int]:
    return {sequence for (sequence,) in replica.sql.execute(_UNACCEPTED, (replica.space,))}


def _subjects(replica: Replica) -> list[str]:
    query = "SELECT DISTINCT memory FROM sync_restrictions WHERE space = ?"
    return [memory for (memory,) in replica.sql.execute(query, (replica.space,))]


def _switches(replica: Replica, memory: str) -> list[_Switch]:
    """Oldest first. Each comes with a roster record of its own, so the roster orders them."""
    rows = replica.sql.execute(
        "SELECT entry, is_on, accepts FROM sync_restrictions AS r CROSS JOIN sync_entries AS e"
        " ON sequence = entry WHERE r.space = ? AND memory = ? AND role = 'admin'"
        " ORDER BY depth, e.id, is_on",
        (replica.space, memory),
    )
    return [_Switch(entry_log.get(replica, n), bool(on), ids) for n, on, ids in list(rows)]


def _unlifted(replica: Replica, entry: Stored, memory: str) -> list[_Switch]:
    """The restrictions whose lifting the entry's author had not seen. None binds an admin."""
    found: list[_Switch] = []
    reach = replica.roster.graph.reach
    for switch in _switches(replica, memory) if entry.role != "admin" else ():
        if switch.is_on:
            found.append(switch)
        elif not reach(switch.entry.header.roster) & ~reach(entry.header.roster):
            found.clear()
    return found


def _ids(joined: bytes) -> set[bytes]:
    return {joined[at : at + _ID_BYTES] for at in range(0, len(joined), _ID_BYTES)}
