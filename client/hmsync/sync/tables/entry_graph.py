"""`sync_heads`, `sync_gaps` and `sync_accepted`: how entries descend from one another.

An entry is *whole* once all its ancestors are here. A *cut* is a removal or demotion, and it
*accepts* the entries that its signer had from the devices concerned.
"""

from collections.abc import Collection

from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol.entries import Header
from hmsync_protocol.limits import ACCEPTS_MAX, PARENTS_MAX
from hmsync_protocol.records import Role

_ANYONE = b""


def link(replica: Replica, entry: Stored) -> None:
    """Joins a new entry to the graph."""
    sql = replica.sql
    is_whole = "SELECT whole FROM sync_entries WHERE id = ? AND +space = ?"
    missing = [p for p in entry.header.parents if not sql.execute(is_whole, (p, replica.space)).get]
    sql.executemany(
        "INSERT OR IGNORE INTO sync_gaps VALUES (?, ?, ?)",
        [(replica.space, parent, entry.id) for parent in missing],
    )
    completed = [] if missing else [entry]
    while completed:
        completed += _make_whole(replica, completed.pop())


def parents_for_next(replica: Replica) -> tuple[bytes, ...]:
    """This device's own heads first: a removal accepts only along an author's own line."""
    rows = replica.sql.execute(
        "SELECT id FROM sync_heads WHERE space = :space AND (tip OR author = :me)"
        " ORDER BY author = :me DESC, id LIMIT :most",
        {"space": replica.space, "me": replica.keys.public, "most": PARENTS_MAX},
    )
    return tuple(id for (id,) in rows)


def heads_of(replica: Replica, authors: Collection[bytes]) -> tuple[bytes, ...]:
    """What a removal of these keys accepts: all that is here of theirs, gaps or not."""
    rows = replica.sql.execute(
        "SELECT id, author FROM sync_heads WHERE space = ?", (replica.space,)
    )
    whole = [id for id, author in rows if author in authors]
    beyond_gaps = list(
        replica.sql.execute(
            "SELECT child, parent, author FROM sync_gaps AS g"
            " CROSS JOIN sync_entries ON id = child WHERE g.space = ?",
            (replica.space,),
        )
    )
    named = {(parent, author) for _, parent, author in beyond_gaps}
    last = {id for id, _, author in beyond_gaps if author in authors and (id, author) not in named}
    return (*whole, *sorted(last))[:ACCEPTS_MAX]


def count_gaps(replica: Replica) -> int:
    """Entries that others name but that are not here, and ones that came without some chunk."""
    count: int = replica.sql.execute(
        "SELECT (SELECT count(DISTINCT parent) FROM sync_gaps WHERE space = :space"
        " AND NOT EXISTS (SELECT 1 FROM sync_entries WHERE id = parent))"
        " + (SELECT count(DISTINCT entry) FROM sync_chunks CROSS JOIN sync_entries"
        " ON sequence = entry WHERE state != 'open' AND state = 'absent' AND space = :space"
        " AND role IS NOT NULL)",
        {"space": replica.space},
    ).get
    return count


def accept(
    replica: Replica, cut: bytes, ids: Collection[bytes], author: bytes = _ANYONE
) -> set[int]:
    """Marks entries as accepted, with their ancestors by the same author. Returns those here."""
    reached = set()
    pending = [(id, author) for id in ids]
    while pending:
        id, author = pending.pop()
        replica.sql.execute(
            "INSERT OR IGNORE INTO sync_accepted VALUES (?, ?, ?, ?)",
            (replica.space, id, cut, author),
        )
        entry = entry_log.find(replica, id) if replica.sql.changes() else None
        if entry and author in (_ANYONE, entry.header.author):
            reached.add(entry.sequence)
            pending += [(parent, entry.header.author) for parent in entry.header.parents]
    return reached


def cuts_accepting(replica: Replica, id: bytes, header: Header) -> set[bytes]:
    rows = replica.sql.execute(
        "SELECT cut FROM sync_accepted WHERE space = ? AND id = ? AND author IN (?, ?)",
        (replica.space, id, _ANYONE, header.author),
    )
    return {cut for (cut,) in rows}


def role_of(replica: Replica, id: bytes, header: Header) -> Role | None:
    """The role in which an entry counts, or None if it is to be held."""
    return replica.roster.authority(header, lambda cut: cut in cuts_accepting(replica, id, header))


def _make_whole(replica: Replica, entry: Stored) -> list[Stored]:
    """Returns the children that were waiting only for this entry."""
    sql, author = replica.sql, entry.header.author
    entry_log.update(replica, entry.sequence, whole=True)
    for parent in entry.header.parents:
        sql.execute(
            "DELETE FROM sync_heads WHERE space = :space AND id = :id AND author = :author;"
            "UPDATE sync_heads SET tip = 0 WHERE space = :space AND id = :id",
            {"space": replica.space, "id": parent, "author": author},
        )
    sql.execute("INSERT INTO sync_heads VALUES (?, ?, ?, 1)", (replica.space, entry.id, author))
    children = list(
        sql.execute(
            "DELETE FROM sync_gaps WHERE space = ? AND parent = ? RETURNING child",
            (replica.space, entry.id),
        )
    )
    waits = "SELECT 1 FROM sync_gaps WHERE child = ? LIMIT 1"
    ready = [entry_log.find(replica, id) for (id,) in children if not sql.execute(waits, (id,)).get]
    return [child for child in ready if child]
