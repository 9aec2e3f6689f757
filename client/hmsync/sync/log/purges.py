"""Working out which memories are purged, and bringing the ledger and the chunks into line.

The answer follows from the entries that count, so it can change when one is held or released.
"""

from enum import IntEnum
from typing import NamedTuple

from hmsync.model.errors import NotAllowed
from hmsync.sync.formats import payloads
from hmsync.sync.log import contents, outbox
from hmsync.sync.log.outbox import Outgoing
from hmsync.sync.receiving import decrypt
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log, relay_state, vector_sync
from hmsync_protocol.wire import Invalid

GRACE_SECONDS = 7 * 24 * 3600


class PurgeState(IntEnum):
    KEPT = 0
    HIDDEN = 1
    ERASED = 2


class _Chunk(NamedTuple):
    entry: int
    position: int
    state: str
    creates: bool
    person: str
    counts: bool
    inherited: PurgeState  # the worst fate among the sources that it lists


def state_of_purge(
    purgers: set[str], by_admin: bool, creators: set[str], grace_over: bool
) -> PurgeState:
    """People erase their own memories at once. Another's takes an admin, and a grace period.

    With no creator in sight, a writer's claim cannot be checked yet, so it too gets the grace.
    """
    if purgers and creators <= purgers and (creators or by_admin):
        return PurgeState.ERASED
    if by_admin or (purgers and not creators):
        return PurgeState.ERASED if grace_over else PurgeState.HIDDEN
    return PurgeState.KEPT


def announce(replica: Replica, memories: list[str]) -> None:
    ids, most = [bytes.fromhex(memory) for memory in memories], payloads.IDS_PER_PAYLOAD_MAX
    purges = (payloads.Purge(tuple(ids[at : at + most])) for at in range(0, len(ids), most))
    outbox.publish(replica, map(Outgoing, purges))


def check_may_purge(replica: Replica, memories: list[str]) -> None:
    for memory in memories:
        if replica.can_write and not may_purge(replica, memory):
            raise NotAllowed(
                f"Memory {memory[:8]} is another member's, and only an admin can purge it.",
                "Ask an admin, or forget it without purging.",
            )


def announce_waiting(replica: Replica) -> None:
    """Tells of what was purged here just now, or before the space was connected."""
    if replica.can_write and (memories := replica.core.ledger.take_unannounced(replica.space)):
        announce(replica, memories)


def may_purge(replica: Replica, memory: str) -> bool:
    own = _creators(replica, memory) <= {replica.person.hex()}
    return replica.role == "admin" or (replica.can_write and own)


def settle(replica: Replica) -> None:
    """Ends every transaction that changed a replica."""
    decrypt.apply_arrived(replica)
    while replica.dirty:
        _reissue_voided(replica)
        memories = replica.dirty | _dependants(replica, replica.dirty)
        replica.dirty.clear()
        # Unsent edits must be in chunks before they are hidden, as the purge may yet be voided.
        while outbox.seal_waiting(replica):
            pass
        fates: dict[str, PurgeState] = {}
        settled = [
            m for m in sorted(memories) if _settle_one(replica, m, fates) is PurgeState.ERASED
        ]
        # A later device has none of the erased chunks, so only a purge stops it reusing the id.
        unnamed = [m for m in settled if not fates[m] and _should_name(replica, m)]
        if unnamed and replica.can_write:
            announce(replica, unnamed)
        decrypt.apply_arrived(replica)


def end_grace_periods(replica: Replica, earliest: int, latest: int) -> None:
    """The time is between this device's and a relay's, so one wrong clock erases nothing early."""
    values = {"space": replica.space, "latest": latest, "due": earliest - GRACE_SECONDS}
    ended = replica.sql.execute(
        "UPDATE sync_grace SET since = :latest"
        " WHERE space = :space AND NOT over AND (since IS NULL OR since > :latest);"
        "UPDATE sync_grace SET over = 1 WHERE space = :space AND NOT over AND since < :due"
        " RETURNING memory",
        values,
    )
    replica.dirty.update(memory for (memory,) in ended)


def direct_state(replica: Replica, memory: str) -> PurgeState:
    """By the purges that name the memory itself."""
    if not (purgers := _purgers(replica, memory)):
        return PurgeState.KEPT
    query = "SELECT over FROM sync_grace WHERE space = ? AND memory = ?"
    over = bool(replica.sql.execute(query, (replica.space, memory)).get)
    return state_of_purge(set(purgers), any(purgers.values()), _creators(replica, memory), over)


def _purgers(replica: Replica, memory: str) -> dict[str, bool]:
    """Who has purged the memory in an entry that counts, and whether as an admin."""
    return dict(
        replica.sql.execute(
            "SELECT person, max(role = 'admin') FROM sync_purges AS p"
            " CROSS JOIN sync_entries ON sequence = entry"
            " WHERE p.space = ? AND memory = ? AND role IS NOT NULL GROUP BY person",
            (replica.space, memory),
        )
    )


def _should_name(replica: Replica, memory: str) -> bool:
    purgers, me = _purgers(replica, memory), replica.person.hex()
    return not purgers or (me not in purgers and me in _creators(replica, memory))


def _creators(replica: Replica, memory: str) -> set[str]:
    rows = replica.sql.execute(
        "SELECT person FROM sync_chunks AS c CROSS JOIN sync_entries ON sequence = entry"
        f" WHERE {contents.OF_MEMORY} AND creates AND space = :space AND role IS NOT NULL",
        {"memory": memory, "space": replica.space},
    )
    return {person for (person,) in rows}


def _dependants(replica: Replica, memories: set[str]) -> set[str]:
    query = (
        "SELECT memory FROM sync_sources CROSS JOIN sync_chunks USING (entry, position)"
        " WHERE source = :id"
        " AND EXISTS (SELECT 1 FROM sync_purges WHERE space = :space AND memory = :id)"
    )
    return {
        memory
        for id in memories
        for (memory,) in replica.sql.execute(query, {"id": id, "space": replica.space})
    }


def _reissue_voided(replica: Replica) -> None:
    """What this device erased under a purge that is now held, it purges in its own name."""
    voided = [
        memory
        for memory in sorted(replica.dirty)
        if _erased_under_a_held_purge(replica, memory)
        and direct_state(replica, memory) is PurgeState.KEPT
        and may_purge(replica, memory)
    ]
    if voided and replica.can_write:
        announce(replica, voided)


def _erased_under_a_held_purge(replica: Replica, memory: str) -> bool:
    """One erased chunk is not enough: any writer can add one to a memory, and sign a held purge."""
    held = (
        "SELECT 1 FROM sync_purges AS p CROSS JOIN sync_entries ON sequence = entry"
        " WHERE p.space = ? AND memory = ? AND role IS NULL LIMIT 1"
    )
    if not replica.sql.execute(held, (replica.space, memory)).get:
        return False
    parts = _chunks_of(replica, memory, {})
    intact = any(part.creates and part.counts and part.state == "open" for part in parts)
    erased = any(part.state == "erased" for part in parts)
    return erased and not intact and replica.core.ledger.is_purged(replica.space, memory)


def _settle_one(replica: Replica, memory: str, fates: dict[str, PurgeState]) -> PurgeState:
    own, held = _cached_fate(replica, memory, fates), _chunks_of(replica, memory, fates)
    # A memory goes with its source only on the word of all who created it.
    counting = [chunk for chunk in held if chunk.counts]
    by_creator = (
        max(chunk.inherited for chunk in counting if chunk.person == person)
        for person in {chunk.person for chunk in counting if chunk.creates}
    )
    fate = max(own, min(by_creator, default=PurgeState.KEPT))
    _track_grace(replica, memory, own)
    purgers, valid = _purgers(replica, memory), []
    for chunk in held:
        withdrawn = chunk.person in purgers and _named_by_own_person(replica, chunk)
        doomed = withdrawn or max(fate, chunk.inherited) is PurgeState.ERASED
        if chunk.counts and chunk.state == "open" and not (doomed or chunk.inherited):
            valid.append(chunk)
        if doomed and chunk.state != "erased":
            _erase(replica, chunk)
        elif chunk.state == "erased" and not doomed:
            _await_again(replica, memory, chunk)
    if fate is PurgeState.KEPT:
        _rebuild(replica, memory, valid)
    else:
        replica.core.ledger.bury(replica.space, memory)
    return fate


def _named_by_own_person(replica: Replica, chunk: _Chunk) -> bool:
    """What a person purged of their own stays erased, even if the memory has another creator."""
    return bool(
        replica.sql.execute(
            "SELECT 1 FROM sync_entries AS e CROSS JOIN sync_named AS n USING (space, id)"
            " CROSS JOIN sync_entries AS namer ON namer.sequence = n.entry WHERE e.sequence = ?"
            " AND position = ? AND namer.person = e.person AND namer.role IS NOT NULL LIMIT 1",
            (chunk.entry, chunk.position),
        ).get
    )


def _cached_fate(replica: Replica, memory: str, fates: dict[str, PurgeState]) -> PurgeState:
    if memory not in fates:
        fates[memory] = direct_state(replica, memory)
    return fates[memory]


def _chunks_of(replica: Replica, memory: str, fates: dict[str, PurgeState]) -> list[_Chunk]:
    rows = list(
        replica.sql.execute(
            "SELECT entry, position, state, creates, person, role IS NOT NULL"
            " FROM sync_chunks AS c CROSS JOIN sync_entries ON sequence = entry"
            f" WHERE {contents.OF_MEMORY} AND space = :space",
            {"memory": memory, "space": replica.space},
        )
    )
    query = "SELECT source FROM sync_sources WHERE entry = ? AND position = ?"
    found = []
    for entry, index, state, creates, person, counts in rows:
        sources = list(replica.sql.execute(query, (entry, index)))
        inherited = max(
            (_cached_fate(replica, id, fates) for (id,) in sources), default=PurgeState.KEPT
        )
        found.append(_Chunk(entry, index, state, creates, person, counts, inherited))
    return found


def _track_grace(replica: Replica, memory: str, fate: PurgeState) -> None:
    statements = {
        PurgeState.KEPT: "DELETE FROM sync_grace WHERE space = ? AND memory = ?",
        PurgeState.HIDDEN: "INSERT OR IGNORE INTO sync_grace (space, memory) VALUES (?, ?)",
        PurgeState.ERASED: "DELETE FROM sync_grace WHERE space = ? AND memory = ? AND NOT over",
    }
    replica.sql.execute(statements[fate], (replica.space, memory))
    replica.request_maintenance()


def _erase(replica: Replica, chunk: _Chunk) -> None:
    replica.sql.execute(
        "UPDATE sync_chunks SET state = 'erased', body = x'', piece_of = NULL"
        " WHERE entry = ? AND position = ?",
        (chunk.entry, chunk.position),
    )
    replica.core.ledger.mark_scrub_due()


def _await_again(replica: Replica, memory: str, chunk: _Chunk) -> None:
    """Its purge was voided. A copy may be here already; if not, a relay may have one."""
    replica.sql.execute(
        "UPDATE sync_chunks SET state = 'lost' WHERE entry = ? AND position = ?",
        (chunk.entry, chunk.position),
    )
    decrypt.apply_copies_of(replica, entry_log.get(replica, chunk.entry))
    replica.dirty.add(memory)
    for link in relay_state.of(replica):
        if link.state.entry_cursor.position:
            relay_state.start_over(replica, link)


def _rebuild(replica: Replica, memory: str, valid: list[_Chunk]) -> None:
    edits, vectors = [], []
    for chunk in valid:
        entry = entry_log.get(replica, chunk.entry)
        changes = contents.changes_at(replica, entry, chunk.position)
        try:
            edits += contents.edits_in(changes, memory, entry.person)
        except Invalid:
            continue  # it is a piece, and is marked as broken when its payload is complete
        vectors += [(memory, changes.vector)] if changes.vector else []
    replica.core.ledger.replace(replica.space, memory, edits)
    vector_sync.accept(replica, vectors)
