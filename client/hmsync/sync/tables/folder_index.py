"""`sync_folder_files` and `sync_folder_items`: what a folder holds, so that none is read twice."""

import json
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from apsw import Connection

from hmsync.sync.folder.packs import ItemKind, Pack
from hmsync.sync.tables.relay_state import Kind

# "incomplete" may yet arrive. Of a "damaged" file, this device has read a whole copy.
FileState = Literal["whole", "incomplete", "damaged", "newer"]


class File(NamedTuple):
    id: int
    path: str
    version: str
    state: FileState
    size: int


class Row(NamedTuple):
    sequence: int
    path: str
    number: int
    id: bytes


def files(sql: Connection, link: int) -> dict[str, File]:
    query = (
        "SELECT id, path, version, state, size FROM sync_folder_files WHERE link = ? ORDER BY id"
    )
    return {row[1]: File(*row) for row in sql.execute(query, (link,))}


def count_files(sql: Connection, link: int, *states: FileState) -> int:
    query = "SELECT count(*) FROM sync_folder_files WHERE link = ? AND state = ?"
    return sum(sql.execute(query, (link, state)).get for state in states)


def last_writes(sql: Connection, link: int) -> dict[bytes, int]:
    query = (
        "SELECT writer, max(written) FROM sync_folder_files"
        " WHERE link = ? AND writer IS NOT NULL GROUP BY writer"
    )
    return dict(sql.execute(query, (link,)))


def add_whole(
    sql: Connection,
    link: int,
    path: str,
    version: str,
    size: int,
    pack: Pack,
    sequences: Sequence[int | None] = (),
) -> None:
    """The items go to the logs' ends, unless they take over the `sequences` of earlier copies."""
    at = "FROM sync_folder_files WHERE link = ? AND path = ?"
    if sql.execute(f"SELECT state {at}", (link, path)).get == "whole":
        update = f"UPDATE sync_folder_files SET version = ? WHERE id = (SELECT id {at})"
        sql.execute(update, (version, link, path))
        return
    sql.execute(
        "REPLACE INTO sync_folder_files VALUES (NULL, ?, ?, ?, 'whole', ?, ?, ?)",
        (link, path, version, size, pack.writer, pack.written),
    )
    file, places = sql.last_insert_rowid(), sequences or [None] * len(pack.items)
    sql.executemany(
        # Another process that merged the same packs may have taken a sequence first.
        "INSERT INTO sync_folder_items VALUES ((SELECT ?1 WHERE NOT EXISTS"
        " (SELECT 1 FROM sync_folder_items WHERE sequence = ?1)), ?2, ?3, ?4, ?5, ?6, ?7)",
        [
            (sequence, link, file, number, each.kind, each.id, json.dumps(each.absent))
            for number, (each, sequence) in enumerate(zip(pack.items, places, strict=True))
        ],
    )


def add_unusable(sql: Connection, link: int, path: str, version: str, state: FileState) -> None:
    forget(sql, link, [path])
    insert = "INSERT INTO sync_folder_files VALUES (NULL, ?, ?, ?, ?, 0, NULL, NULL)"
    sql.execute(insert, (link, path, version, state))


def forget(sql: Connection, link: int, paths: Iterable[str], *, requeue: bool = True) -> None:
    """With `requeue`, whatever the folder no longer holds without them is queued for it again."""
    file = "(SELECT id FROM sync_folder_files WHERE link = :link AND path = :path)"
    lost = (
        f"SELECT id FROM sync_folder_items AS i WHERE file = {file} AND NOT EXISTS (SELECT 1"
        " FROM sync_folder_items AS o WHERE o.id = i.id AND +o.link = :link AND o.file != i.file"
        " AND o.absent IN (i.absent, '[]'))"
    )
    kinds = {
        "sync_records": f"{Kind.RECORD}",
        "sync_invites": f"{Kind.INVITE}",
        "sync_entries": f"iif(erases, {Kind.ERASURE}, {Kind.ENTRY})",
    }
    statements = [
        f"INSERT OR IGNORE INTO sync_unsent SELECT :link, {kind}, sequence FROM {table}"
        f" WHERE id IN ({lost}) AND +space = (SELECT space FROM sync_links WHERE id = :link)"
        for table, kind in kinds.items()
        if requeue
    ]
    statements.append(f"DELETE FROM sync_folder_items WHERE file = {file}")
    statements.append(f"DELETE FROM sync_folder_files WHERE id = {file}")
    for path in paths:
        sql.execute(";".join(statements), {"link": link, "path": path})


def after(sql: Connection, link: int, kind: ItemKind, sequence: int, limit: int) -> list[Row]:
    query = (
        "SELECT sequence, path, number, i.id FROM sync_folder_items AS i"
        " CROSS JOIN sync_folder_files AS f ON f.id = file"
        " WHERE i.link = ? AND kind = ? AND sequence > ? ORDER BY sequence LIMIT ?"
    )
    return [Row(*row) for row in sql.execute(query, (link, kind, sequence, limit))]


def count_after(sql: Connection, link: int, kind: ItemKind, sequence: int) -> int:
    query = "SELECT count(*) FROM sync_folder_items WHERE link = ? AND kind = ? AND sequence > ?"
    return int(sql.execute(query, (link, kind, sequence)).get)


def invites(sql: Connection, link: int) -> list[Row]:
    return after(sql, link, "invite", 0, -1)


def sequences_in(sql: Connection, file: int) -> dict[int, int]:
    query = "SELECT number, sequence FROM sync_folder_items WHERE file = ?"
    return dict(sql.execute(query, (file,)))


def newest(sql: Connection) -> int:
    """Grows whenever a file is indexed."""
    return int(sql.execute("SELECT max(id) FROM sync_folder_files").get or 0)


def erased_chunks(sql: Connection, link: int) -> list[tuple[str, bytes, int]]:
    """Those still in the folder that an entry which counts has erased: path, entry and index."""
    query = (
        "SELECT path, n.id, n.position FROM sync_named AS n"
        " CROSS JOIN sync_folder_items AS i ON i.id = n.id AND +i.link = :link"
        " CROSS JOIN sync_entries AS namer ON namer.sequence = n.entry"
        " CROSS JOIN sync_folder_files AS f ON f.id = i.file"
        " WHERE n.space = (SELECT space FROM sync_links WHERE id = :link) AND role IS NOT NULL"
        " AND n.position NOT IN (SELECT value FROM json_each(absent))"
    )
    return list(sql.execute(query, {"link": link}))
