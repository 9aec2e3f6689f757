"""`sync_spaces`, `sync_records` and `sync_keys`: the connected spaces, their rosters and keys.

Every read and write of a store asks whether it is connected, so this imports none of the engine.
"""

from collections.abc import Mapping

from apsw import Connection

from hmsync.storage import local_values, project_links
from hmsync_protocol.limits import FEATURES

_BY_ENTRY = ("chunks", "sources")
_BY_LINK = ("unsent", "set_aside")
_BY_SPACE = (
    *("spaces", "records", "keys", "invites", "entries", "heads", "gaps", "accepted", "named"),
    *("purges", "grace", "notes", "announcements", "links"),
    *("proposals", "decisions", "restrictions"),
)


def connected(sql: Connection) -> dict[int, tuple[bytes, bytes]]:
    """For each local space, `personal` first: its shared id, and the seed of our keys in it."""
    rows = sql.execute("SELECT space, id, seed FROM sync_spaces ORDER BY space")
    return {space: (id, seed) for space, id, seed in rows}


def has_relays(sql: Connection) -> bool:
    return bool(sql.execute("SELECT 1 FROM sync_links LIMIT 1").get)


def attach(sql: Connection, space: int, id: bytes, seed: bytes) -> None:
    sql.execute("REPLACE INTO sync_spaces VALUES (?, ?, ?, 1)", (space, id, seed))


def detach(sql: Connection, space: int) -> None:
    """Deletes the space from all of sync's tables."""
    conditions = {
        _BY_ENTRY: "entry IN (SELECT sequence FROM sync_entries WHERE space = ?)",
        _BY_LINK: "link IN (SELECT id FROM sync_links WHERE space = ?)",
        _BY_SPACE: "space = ?",
    }
    for tables, condition in conditions.items():
        for table in tables:
            sql.execute(f"DELETE FROM sync_{table} WHERE {condition}", (space,))
    sql.execute("DELETE FROM restrictions WHERE space = ?", (space,))


def needs_maintenance(sql: Connection, space: int) -> bool:
    return bool(sql.execute("SELECT untidy FROM sync_spaces WHERE space = ?", (space,)).get)


def set_needs_maintenance(sql: Connection, space: int, needed: bool) -> None:
    sql.execute("UPDATE sync_spaces SET untidy = ? WHERE space = ?", (needed, space))


def add_record(sql: Connection, space: int, id: bytes, body: bytes, signature: bytes) -> int:
    sql.execute("INSERT INTO sync_records VALUES (NULL, ?, ?, ?, ?)", (space, id, body, signature))
    return sql.last_insert_rowid()


def records(sql: Connection, space: int) -> list[tuple[bytes, bytes]]:
    """Each one's body and signature, parents first."""
    query = "SELECT body, signature FROM sync_records WHERE space = ? ORDER BY sequence"
    return list(sql.execute(query, (space,)))


def record_sequence(sql: Connection, space: int, id: bytes) -> int | None:
    query = "SELECT sequence FROM sync_records WHERE id = ? AND +space = ?"
    return sql.execute(query, (id, space)).get or None


def roster_version(sql: Connection, space: int) -> tuple[int, bytes | None]:
    """How many records there are, and the last one's id."""
    query = "SELECT count(*), id, max(sequence) FROM sync_records WHERE space = ?"
    count, last, _ = sql.execute(query, (space,)).get
    return count, last


def keys(sql: Connection, space: int) -> dict[bytes, bytes]:
    return dict(sql.execute("SELECT id, key FROM sync_keys WHERE space = ?", (space,)))


def key(sql: Connection, space: int, id: bytes) -> bytes | None:
    query = "SELECT key FROM sync_keys WHERE space = ? AND id = ?"
    return sql.execute(query, (space, id)).get or None


def add_keys(sql: Connection, space: int, by_id: Mapping[bytes, bytes]) -> None:
    rows = [(space, *each) for each in by_id.items()]
    sql.executemany("INSERT INTO sync_keys VALUES (?, ?, ?)", rows)


def authors_needing_upgrade(sql: Connection, space: int) -> list[bytes]:
    """The devices that have, as admins, written an entry that needs an unknown feature."""
    query = (
        "SELECT author, name FROM sync_notes AS n CROSS JOIN sync_entries ON sequence = entry"
        " WHERE n.space = ? AND topic = 'needs' AND role = 'admin'"
    )
    return [author for author, name in sql.execute(query, (space,)) if name not in FEATURES]


def is_proposing_due(sql: Connection, space: int) -> bool:
    """Whether anything has changed that `team.learned` may have to answer."""
    has_any = sql.execute("SELECT 1 FROM sync_proposals WHERE space = ? LIMIT 1", (space,)).get
    if not has_any and not project_links.read(sql):
        return False
    return local_values.get(sql, f"sync.proposed {space}", str) != _progress(sql)


def mark_proposing_done(sql: Connection, space: int) -> None:
    local_values.put(sql, f"sync.proposed {space}", _progress(sql))


def _progress(sql: Connection) -> str:
    marks = sql.execute(
        "SELECT (SELECT hex(id) FROM edits ORDER BY sequence DESC LIMIT 1),"
        " (SELECT count(*) FROM tombstones), (SELECT max(sequence) FROM sync_entries),"
        " (SELECT max(sequence) FROM sync_records)"
    ).get
    return repr((marks, sorted(link.since for link in project_links.read(sql).values())))
