"""`sync_purges` and `sync_grace`: which entries purge which memories, and the grace periods."""

import json
from collections.abc import Collection, Iterable

from hmsync.model.kinds import Layer
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log, restrictions
from hmsync.sync.tables.chunks import OF_MEMORY
from hmsync.sync.tables.relay_state import Kind
from hmsync_protocol.records import Role

GRACE_SECONDS = 7 * 24 * 3600


def _column(replica: Replica, query: str, **values: str | int | bytes) -> list[str]:
    return [value for (value,) in replica.sql.execute(query, {"space": replica.space, **values})]


def add(replica: Replica, entry: int, memories: Iterable[str]) -> None:
    rows = [(replica.space, memory, entry) for memory in memories]
    replica.sql.executemany("INSERT OR IGNORE INTO sync_purges VALUES (?, ?, ?)", rows)


def is_empty(replica: Replica) -> bool:
    return not _column(replica, "SELECT memory FROM sync_purges WHERE space = :space LIMIT 1")


def unsent(replica: Replica) -> list[str]:
    """The memories whose purge counts, and is not known to be on every relay."""
    query = (
        "SELECT memory FROM sync_links AS l CROSS JOIN sync_unsent AS u ON u.link = l.id"
        " CROSS JOIN sync_purges AS p ON p.entry = u.sequence"
        " CROSS JOIN sync_entries AS e ON e.sequence = p.entry"
        " WHERE l.space = :space AND kind = :kind AND role IS NOT NULL"
    )
    return _column(replica, query, kind=Kind.ENTRY)


def own_still_shown(replica: Replica) -> list[str]:
    """The memories that are there, although this person has purged them. Patterns aside."""
    query = (
        "SELECT DISTINCT memory FROM sync_purges AS p"
        " CROSS JOIN memories AS m ON m.id = memory AND m.space = p.space"
        " CROSS JOIN sync_entries AS e ON e.sequence = entry"
        " WHERE p.space = :space AND (e.author = :device OR (person = :me AND role NOT NULL))"
        f" AND layer != {Layer.META:d} ORDER BY memory"
    )
    return _column(replica, query, device=replica.keys.public, me=replica.person.hex())


def purged_by(replica: Replica, entry: int) -> list[str]:
    return _column(replica, "SELECT memory FROM sync_purges WHERE entry = :entry", entry=entry)


def purges_of(replica: Replica, memory: str) -> list[tuple[str, Role | None]]:
    """Who has purged it, and in what role: None if that is held, or a lock blocks it."""
    query = (
        "SELECT person, role, entry FROM sync_purges AS p"
        " CROSS JOIN sync_entries ON sequence = entry WHERE p.space = ? AND memory = ?"
    )

    def is_blocked(entry: int) -> bool:
        return restrictions.ever_covered(replica, memory) and restrictions.blocked_by_lock(
            replica, entry_log.get(replica, entry), memory
        )

    rows = list(replica.sql.execute(query, (replica.space, memory)))
    return [
        (person, None if role == "writer" and is_blocked(n) else role) for person, role, n in rows
    ]


def may_affect(replica: Replica, memory: str) -> bool:
    """Whether a purge names the memory, or a source that one of its chunks lists."""
    query = (
        "SELECT memory FROM sync_purges WHERE space = :space AND memory = :memory UNION ALL"
        " SELECT source FROM sync_chunks AS c CROSS JOIN sync_sources USING (entry, position)"
        " CROSS JOIN sync_purges AS p ON p.space = :space AND p.memory = source"
        f" WHERE {OF_MEMORY} LIMIT 1"
    )
    return bool(_column(replica, query, memory=memory))


def dependants(replica: Replica, memories: Iterable[str]) -> set[str]:
    """The memories with a chunk that lists one of these as a source, if a purge names that one."""
    query = (
        "SELECT memory FROM sync_sources CROSS JOIN sync_chunks USING (entry, position)"
        " WHERE source = :id"
        " AND EXISTS (SELECT 1 FROM sync_purges WHERE space = :space AND memory = :id)"
    )
    return {memory for id in memories for memory in _column(replica, query, id=id)}


def tombstoned(replica: Replica, memories: Collection[str]) -> set[str]:
    """Those that the ledger has as purged, whether or not any entry says so."""
    query = (
        "SELECT memory FROM json_each(:ids) CROSS JOIN tombstones"
        " WHERE memory = value AND space = :space"
    )
    return set(_column(replica, query, ids=json.dumps(list(memories))) if memories else ())


def in_grace(replica: Replica) -> dict[str, int | None]:
    """Each memory, with the start of its grace period once a relay has told the time."""
    query = "SELECT memory, since FROM sync_grace WHERE space = ? AND NOT over"
    return dict(replica.sql.execute(query, (replica.space,)))


def is_grace_over(replica: Replica, memory: str) -> bool:
    query = "SELECT memory FROM sync_grace WHERE space = :space AND memory = :memory AND over"
    return bool(_column(replica, query, memory=memory))


def start_grace(replica: Replica, memory: str) -> None:
    insert = "INSERT OR IGNORE INTO sync_grace (space, memory) VALUES (?, ?)"
    replica.sql.execute(insert, (replica.space, memory))


def drop_grace(replica: Replica, memory: str, *, even_if_over: bool) -> None:
    delete = "DELETE FROM sync_grace WHERE space = ? AND memory = ? AND (? OR NOT over)"
    replica.sql.execute(delete, (replica.space, memory, even_if_over))


def end_grace_periods(replica: Replica, earliest: int, latest: int) -> list[str]:
    """Takes this device's time and a relay's, so that one wrong clock erases nothing early."""
    statements = (
        "UPDATE sync_grace SET since = :latest"
        " WHERE space = :space AND NOT over AND (since IS NULL OR since > :latest);"
        "UPDATE sync_grace SET over = 1 WHERE space = :space AND NOT over AND since < :due"
        " RETURNING memory"
    )
    return _column(replica, statements, latest=latest, due=earliest - GRACE_SECONDS)
