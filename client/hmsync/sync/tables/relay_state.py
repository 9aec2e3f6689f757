"""`sync_links`, `sync_unsent`, `sync_set_aside` and `sync_invites`: what each relay has and lacks.

A *link* is one space on one relay. It has the device's cursors, a queue of what the relay is not
known to hold, and a list of what it served that failed a check.
"""

from collections.abc import Iterable
from enum import IntEnum
from pathlib import PurePosixPath, PureWindowsPath

from apsw import Connection
from msgspec import Struct

from hmsync.storage import outgoing
from hmsync.storage.core import Core
from hmsync.sync.replica import Replica
from hmsync.sync.tables import vector_sync
from hmsync_protocol import wire
from hmsync_protocol.messages import Cursor, InviteBlob
from hmsync_protocol.wire import Item

# A lying relay could otherwise fill the disk with junk.
_SET_ASIDE_MAX = 1000
# A relay, or a proxy's slip, must not be able to silence a device for long.
RETRY_AFTER_SECONDS_MAX = 3600
DAMAGED, NEWER, EARLY = "damaged", "newer", "ahead of its roster"  # why an item is set aside


class Kind(IntEnum):
    """In the order of sending: a relay must know of removals and erasures before the rest."""

    RECORD = 0
    INVITE = 1
    ERASURE = 2
    ENTRY = 3


Place = tuple[Kind, int]  # an item: its kind, and its `sequence` in that kind's table


class LinkState(Struct, frozen=True, omit_defaults=True):
    roster_cursor: Cursor = Cursor()
    entry_cursor: Cursor = Cursor()
    to_receive: int = 0
    contact: int | None = None  # this device's time of the last answer, in seconds
    skew: int | None = None
    notice: str = ""
    failure: str = ""  # "unreachable", or a refusal's code
    problem: str = ""
    not_before: int = 0  # from Retry-After

    @property
    def cursors(self) -> tuple[Cursor, Cursor]:
        return self.roster_cursor, self.entry_cursor


class Link(Struct, frozen=True):
    id: int
    url: str
    retiring: bool
    state: LinkState


def routes(core: Core) -> dict[tuple[str, bytes], set[int]]:
    """The local spaces, by each relay's address and the seed of this device's keys there."""
    found: dict[tuple[str, bytes], set[int]] = {}
    query = "SELECT url, seed, space FROM sync_links JOIN sync_spaces USING (space) ORDER BY space"
    with core.db.read() as sql:
        for url, seed, space in sql.execute(query):
            found.setdefault((url, seed), set()).add(space)
    return found


def has_backlog(core: Core, url: str) -> bool:
    """Whether there is anything to send. It is quick, as it loads no roster."""
    query = (
        "SELECT space, read_only IS NULL, EXISTS (SELECT 1 FROM sync_unsent WHERE link = l.id)"
        " FROM sync_links AS l JOIN spaces ON spaces.id = space WHERE url = ?"
    )
    with core.db.read() as sql:
        return any(
            unsent
            or (writable and (outgoing.has_edits(sql, n) or vector_sync.any_computed(sql, n)))
            for n, writable, unsent in list(sql.execute(query, (url,)))
        )


def retry_after(core: Core, url: str, now: int) -> int:
    """The seconds that are left of a Retry-After that another process was given."""
    with core.db.read() as sql:
        states = list(sql.execute("SELECT state FROM sync_links WHERE url = ?", (url,)))
    left = max((wire.decode(state, LinkState).not_before for (state,) in states), default=0) - now
    return left if 0 < left <= RETRY_AFTER_SECONDS_MAX else 0


def of(replica: Replica) -> list[Link]:
    rows = replica.sql.execute(
        "SELECT id, url, retiring, state FROM sync_links WHERE space = ? ORDER BY id",
        (replica.space,),
    )
    return [
        Link(id, url, bool(retiring), wire.decode(state, LinkState))
        for id, url, retiring, state in rows
    ]


def in_use(replica: Replica) -> list[Link]:
    """Less those that were removed, and are kept only until they have been told so."""
    return [link for link in of(replica) if not link.retiring]


def to(replica: Replica, url: str) -> Link | None:
    return next((link for link in of(replica) if link.url == url), None)


def urls_of(sql: Connection, space: int) -> tuple[str, ...]:
    query = "SELECT url FROM sync_links WHERE space = ? AND NOT retiring ORDER BY id"
    return tuple(url for (url,) in sql.execute(query, (space,)))


def urls(replica: Replica) -> list[str]:
    return list(urls_of(replica.sql, replica.space))


def addresses(replica: Replica) -> list[str]:
    """The relays that other devices can be told of. A folder's path is this device's own."""
    return [url for url in urls(replica) if not is_folder(url)]


def is_folder(url: str) -> bool:
    """A folder goes by its absolute path, which a restored backup may have from another system."""
    return PurePosixPath(url).is_absolute() or PureWindowsPath(url).is_absolute()


def add(replica: Replica, url: str) -> None:
    if link := to(replica, url):
        replica.sql.execute("UPDATE sync_links SET retiring = 0 WHERE id = ?", (link.id,))
        return
    replica.sql.execute(
        "INSERT INTO sync_links (space, url, state) VALUES (?, ?, ?)",
        (replica.space, url, wire.encode(LinkState())),
    )
    queue_everything(replica, replica.sql.last_insert_rowid())


def drop(replica: Replica, link: int) -> None:
    replica.sql.execute(
        "DELETE FROM sync_links WHERE id = :link; DELETE FROM sync_unsent WHERE link = :link;"
        "DELETE FROM sync_set_aside WHERE link = :link",
        {"link": link},
    )


def retire(replica: Replica, link: int) -> None:
    replica.sql.execute("UPDATE sync_links SET retiring = 1 WHERE id = ?", (link,))


def save(replica: Replica, link: int, state: LinkState) -> None:
    replica.sql.execute("UPDATE sync_links SET state = ? WHERE id = ?", (wire.encode(state), link))


def start_over(replica: Replica, link: Link) -> None:
    """Forgets what the relay was thought to hold, so that the next session compares everything."""
    save(replica, link.id, LinkState(contact=link.state.contact))
    queue_everything(replica, link.id)


def queue_everything(replica: Replica, link: int) -> None:
    queue_roster(replica, link)
    replica.sql.execute(
        f"INSERT OR IGNORE INTO sync_unsent SELECT :link,"
        f" iif(erases, {Kind.ERASURE}, {Kind.ENTRY}), sequence"
        " FROM sync_entries WHERE space = :space;"
        "DELETE FROM sync_set_aside WHERE link = :link",
        {"link": link, "space": replica.space},
    )


def queue_roster(replica: Replica, link: int) -> None:
    for kind, table in ((Kind.RECORD, "sync_records"), (Kind.INVITE, "sync_invites")):
        replica.sql.execute(
            f"INSERT OR IGNORE INTO sync_unsent SELECT ?, ?, sequence FROM {table} WHERE space = ?",
            (link, kind, replica.space),
        )


def queue(replica: Replica, kind: Kind, sequence: int, link: int | None = None) -> None:
    """For one relay, or else for all of the space's."""
    replica.sql.execute(
        "INSERT OR IGNORE INTO sync_unsent SELECT id, ?, ? FROM sync_links"
        " WHERE space = ? AND id = coalesce(?, id)",
        (kind, sequence, replica.space, link),
    )


def queue_by_id(replica: Replica, ids: Iterable[bytes]) -> None:
    """Queues, for every relay, those of these entries and records that are here."""
    query = (
        f"SELECT iif(erases, {Kind.ERASURE}, {Kind.ENTRY}), sequence FROM sync_entries"
        f" WHERE id = ?1 AND +space = ?2 UNION ALL SELECT {Kind.RECORD}, sequence"
        " FROM sync_records WHERE id = ?1 AND +space = ?2"
    )
    for kind, sequence in list(replica.sql.executemany(query, [(id, replica.space) for id in ids])):
        queue(replica, kind, sequence)


def unsent(replica: Replica, link: int, first: Kind, last: Kind, limit: int = 1) -> list[Place]:
    query = (
        "SELECT kind, sequence FROM sync_unsent WHERE link = ? AND kind BETWEEN ? AND ?"
        " ORDER BY kind, sequence LIMIT ?"
    )
    return [(Kind(kind), n) for kind, n in replica.sql.execute(query, (link, first, last, limit))]


def lacks_records(replica: Replica, link: int) -> bool:
    return bool(unsent(replica, link, Kind.RECORD, Kind.RECORD))


def record_or_invite(
    replica: Replica, kind: Kind, sequence: int
) -> tuple[bytes, Item | InviteBlob]:
    columns = (
        "body, signature FROM sync_records" if kind is Kind.RECORD else "box FROM sync_invites"
    )
    id, *rest = replica.sql.execute(f"SELECT id, {columns} WHERE sequence = ?", (sequence,)).get
    return id, Item(*rest) if kind is Kind.RECORD else InviteBlob(id, *rest)


def mark_sent(replica: Replica, link: int, kind: Kind, sequence: int) -> bool:
    replica.sql.execute(
        "DELETE FROM sync_unsent WHERE link = ? AND kind = ? AND sequence = ?",
        (link, kind, sequence),
    )
    return bool(replica.sql.changes())


def count_unsent(replica: Replica, link: int) -> int:
    return int(replica.sql.execute("SELECT count(*) FROM sync_unsent WHERE link = ?", (link,)).get)


def count_on_no_relay(replica: Replica) -> int:
    query = (
        "SELECT count(*) FROM (SELECT 1 FROM sync_links AS l CROSS JOIN sync_unsent ON link = l.id"
        f" WHERE space = ?1 AND kind >= {Kind.ERASURE} GROUP BY sequence"
        " HAVING count(*) = (SELECT count(*) FROM sync_links WHERE space = ?1))"
    )
    return int(replica.sql.execute(query, (replica.space,)).get)


def add_invite(replica: Replica, key: bytes, box: bytes) -> None:
    replica.sql.execute(
        "INSERT INTO sync_invites VALUES (NULL, ?, ?, ?)", (replica.space, key, box)
    )
    queue(replica, Kind.INVITE, replica.sql.last_insert_rowid())


def invites(replica: Replica) -> dict[bytes, int]:
    """The sequence of each box that this device keeps for relays, by its invite's key."""
    query = "SELECT id, sequence FROM sync_invites WHERE space = ?"
    return dict(replica.sql.execute(query, (replica.space,)))


def drop_invite(replica: Replica, sequence: int) -> None:
    replica.sql.execute(
        "DELETE FROM sync_invites WHERE sequence = :n;"
        f"DELETE FROM sync_unsent WHERE kind = {Kind.INVITE} AND sequence = :n",
        {"n": sequence},
    )


def set_aside(replica: Replica, link: int, id: bytes, reason: str, size: int) -> None:
    replica.sql.execute(
        "INSERT OR IGNORE INTO sync_set_aside (link, id, reason, size)"
        " SELECT :link, :id, :why, :size"
        " WHERE (SELECT count(*) FROM sync_set_aside WHERE link = :link) < :most",
        {"link": link, "id": id, "why": reason, "size": size, "most": _SET_ASIDE_MAX},
    )
    replica.request_maintenance()


def aside(replica: Replica, link: int) -> list[tuple[bytes, str, int]]:
    query = "SELECT id, reason, size FROM sync_set_aside WHERE link = ? ORDER BY id"
    return list(replica.sql.execute(query, (link,)))


def take_damaged(replica: Replica) -> tuple[bytes, ...]:
    """The ids of damaged items that nobody has been asked for yet. The caller must ask."""
    damaged = replica.sql.execute(
        "UPDATE sync_set_aside SET asked = 1 WHERE NOT asked AND reason = ?"
        " AND link IN (SELECT id FROM sync_links WHERE space = ?) RETURNING id",
        (DAMAGED, replica.space),
    )
    return tuple(sorted({id for (id,) in damaged}))


def is_set_aside(replica: Replica, link: int, id: bytes) -> bool:
    query = "SELECT 1 FROM sync_set_aside WHERE link = ? AND id = ?"
    return bool(replica.sql.execute(query, (link, id)).get)


def clear_set_aside(replica: Replica, link: int, id: bytes) -> None:
    replica.sql.execute("DELETE FROM sync_set_aside WHERE link = ? AND id = ?", (link, id))
