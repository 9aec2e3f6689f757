"""`sync_chunks`, `sync_sources` and `sync_named`: chunks, their sources, and who erases them.

Chunks stay encrypted here. `storage/schema/m001/40_sync.sql` explains their states. A chunk is
*named* once some entry has told relays to erase it.
"""

import json
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from hmsync.sync.formats.payloads import Content
from hmsync.sync.replica import Replica
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol.entries import Erasure
from hmsync_protocol.wire import Item

# The condition on `sync_chunks AS c` that its index by memory answers.
OF_MEMORY = "substr(c.memory, 1, 8) = substr(:memory, 1, 8) AND c.memory = :memory"
_FROM = "FROM sync_chunks AS c CROSS JOIN sync_entries AS e ON e.sequence = c.entry"
_NAMERS = (
    "SELECT 1 FROM sync_named AS n CROSS JOIN sync_entries AS namer ON namer.sequence = n.entry"
    " WHERE n.space = e.space AND n.id = e.id AND n.position = c.position"
)
_AT = "c.entry = :entry AND c.position = :position"


class Chunk(NamedTuple):
    entry: int
    position: int
    state: str
    memory: str | None
    creates: bool
    person: str
    counts: bool  # its entry is not held
    entry_id: bytes


def _select(replica: Replica, where: str, **values: str | bytes | int) -> list[Chunk]:
    query = (
        "SELECT c.entry, c.position, state, memory, creates, person, role IS NOT NULL, e.id"
        f" {_FROM} WHERE {where} AND +e.space = :space ORDER BY +c.entry, +c.position"
    )
    return [Chunk(*row) for row in replica.sql.execute(query, {"space": replica.space, **values})]


def of_memory(replica: Replica, memory: str) -> list[Chunk]:
    return _select(replica, OF_MEMORY, memory=memory)


def deriving_from(replica: Replica, source: str) -> list[Chunk]:
    listing = "SELECT entry, position FROM sync_sources WHERE source = :source"
    return _select(replica, f"(c.entry, c.position) IN ({listing})", source=source)


def held_creations(replica: Replica, also_in: Iterable[int] = ()) -> list[Chunk]:
    """Those of held entries, and of the entries `also_in`."""
    where = (
        "c.entry IN (SELECT sequence FROM sync_entries WHERE space = :space AND role IS NULL"
        " UNION SELECT value FROM json_each(:also)) AND creates AND state = 'open'"
    )
    return _select(replica, where, also=json.dumps(list(also_in)))


def of_entry(replica: Replica, id: bytes) -> list[Chunk]:
    return _select(replica, "c.entry = (SELECT sequence FROM sync_entries WHERE id = :id)", id=id)


def in_state(replica: Replica, state: str) -> list[Chunk]:
    """For any state but 'open'."""
    return _select(replica, "state != 'open' AND state = :state", state=state)


def count(replica: Replica, state: str) -> int:
    return sum(chunk.counts for chunk in in_state(replica, state))


def pieces_of(replica: Replica, author: bytes, whole: bytes) -> list[Chunk]:
    where = "piece_of = :whole AND state = 'open' AND author = :author"
    found = _select(replica, where, whole=whole, author=author)
    return sorted(found, key=lambda chunk: chunk.entry_id)  # the same order on every device


def copy_address(entry_id: bytes, index: int) -> bytes:
    return entry_id + index.to_bytes(2)


def copies_of(replica: Replica, entry_id: bytes) -> list[Chunk]:
    where = "copy_of BETWEEN :id AND :end AND state = 'open'"
    return _select(replica, where, id=entry_id, end=copy_address(entry_id, 0xFFFF))


def named_but_not_copied(replica: Replica) -> list[Chunk]:
    """Those that count and are open here, and of which relays now hold no copy either."""
    where = (
        "(c.entry, c.position) IN (SELECT sequence, position FROM sync_named CROSS JOIN"
        " sync_entries USING (id) WHERE sync_named.space = :space)"
        " AND state = 'open' AND copy_of IS NULL AND role IS NOT NULL"
    )
    copied = f"copy_of = :of AND state = 'open' AND NOT EXISTS ({_NAMERS})"
    found = _select(replica, where)
    return [
        c for c in found if not _select(replica, copied, of=copy_address(c.entry_id, c.position))
    ]


def is_named_by_own_person(replica: Replica, chunk: Chunk) -> bool:
    where = f"{_AT} AND EXISTS ({_NAMERS} AND namer.person = e.person AND namer.role IS NOT NULL)"
    return bool(_select(replica, where, entry=chunk.entry, position=chunk.position))


def pending_erasures(replica: Replica) -> list[Erasure]:
    """Chunks erased here that no current writer has told relays to erase. They obey no other."""
    roster = replica.roster
    writers = [key.hex().upper() for key in roster.current if roster.role(key) != "reader"]
    where = (
        f"state != 'open' AND state = 'erased' AND NOT EXISTS ({_NAMERS} AND namer.role IS NOT NULL"
        " AND hex(namer.author) IN (SELECT value FROM json_each(:writers)))"
    )
    by_entry = groupby(_select(replica, where, writers=json.dumps(writers)), lambda c: c.entry_id)
    return [Erasure(id, tuple(chunk.position for chunk in group)) for id, group in by_entry]


def add(
    replica: Replica, entry: Stored, chunks: Iterable[tuple[int, str, Content | None, bool, bytes]]
) -> None:
    """Each has its index, state, content if known, whether it creates its memory, and body."""
    rows, listed = [], []
    for index, state, content, creates, body in chunks:
        memory = content.memory.hex() if content and content.memory else None
        whole = content.piece.whole if content and content.piece else None
        rows.append((entry.sequence, index, state, memory, creates, whole, body))
        if content and memory:
            listed += [(source.hex(), entry.sequence, index) for source in content.sources]
    replica.sql.executemany("REPLACE INTO sync_chunks VALUES (?, ?, ?, ?, ?, ?, NULL, ?)", rows)
    replica.sql.executemany("INSERT OR IGNORE INTO sync_sources VALUES (?, ?, ?)", listed)


def add_named(replica: Replica, entry: Stored) -> None:
    """Records an entry's erasures even if it is held: a relay that knew less may have obeyed."""
    places = [(replica.space, e.entry, index) for e in entry.header.erases for index in e.chunks]
    insert = "INSERT OR IGNORE INTO sync_named VALUES (?, ?, ?, ?)"
    replica.sql.executemany(insert, [(*place, entry.sequence) for place in places])
    replica.sql.executemany(
        "DELETE FROM sync_chunks WHERE entry = (SELECT sequence FROM sync_entries"
        " WHERE +space = ? AND id = ?) AND position = ? AND state = 'absent'",
        places,
    )


def update(replica: Replica, entry: int, position: int, **values: str | bytes | int | None) -> None:
    changes = ", ".join(f"{column} = :{column}" for column in values)
    statement = f"UPDATE sync_chunks AS c SET {changes} WHERE {_AT}"
    replica.sql.execute(statement, {"entry": entry, "position": position, **values})


def body(replica: Replica, entry: int, position: int) -> bytes:
    query = "SELECT body FROM sync_chunks WHERE entry = ? AND position = ?"
    return bytes(replica.sql.execute(query, (entry, position)).get)


def bodies(replica: Replica, entry: Stored) -> Mapping[int, bytes]:
    """By index. One that this device erased is empty; one that it could still take is left out."""
    query = (
        "SELECT position, body FROM sync_chunks WHERE entry = ? AND state NOT IN ('lost', 'absent')"
    )
    return dict(replica.sql.execute(query, (entry.sequence,)))


def sources(replica: Replica, chunk: Chunk) -> tuple[str, ...]:
    query = "SELECT source FROM sync_sources WHERE entry = ? AND position = ?"
    return tuple(id for (id,) in replica.sql.execute(query, (chunk.entry, chunk.position)))


def named(replica: Replica, entry: Stored) -> set[int]:
    query = "SELECT position FROM sync_named WHERE space = ? AND id = ?"
    return {index for (index,) in replica.sql.execute(query, (replica.space, entry.id))}


def lacks_any(replica: Replica, entry: Stored) -> bool:
    had = bodies(replica, entry).keys() | named(replica, entry)
    return any(index not in had for index in range(len(entry.header.chunks)))


def item_to_send(replica: Replica, entry: Stored) -> Item:
    held, erased = bodies(replica, entry), named(replica, entry)
    indexes = range(len(entry.header.chunks))
    parts = tuple(b"" if index in erased else held.get(index, b"") for index in indexes)
    return Item(entry.body, entry.signature, parts)
