"""What this device knows of each relay of a space: how far it has read, and what it must send."""

from enum import IntEnum

from msgspec import Struct

from hmsync.sync.replica import Replica
from hmsync_protocol import wire
from hmsync_protocol.messages import Cursor

# A lying relay could otherwise fill the disk with junk.
_SET_ASIDE_MAX = 1000


class Kind(IntEnum):
    """In the order of sending: a relay must know of removals and erasures before the rest."""

    RECORD = 0
    INVITE = 1
    ERASURE = 2
    ENTRY = 3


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


class Link(Struct, frozen=True):
    id: int
    space: int
    url: str
    retiring: bool
    state: LinkState


def of(replica: Replica) -> list[Link]:
    rows = replica.sql.execute(
        "SELECT id, url, retiring, state FROM sync_links WHERE space = ? ORDER BY id",
        (replica.space,),
    )
    return [
        Link(id, replica.space, url, bool(retiring), wire.decode(state, LinkState))
        for id, url, retiring, state in rows
    ]


def to(replica: Replica, url: str) -> Link | None:
    return next((link for link in of(replica) if link.url == url), None)


def urls(replica: Replica) -> list[str]:
    return [link.url for link in of(replica) if not link.retiring]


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
    """Forgets what the relay was thought to hold, so that the next visit compares everything."""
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


def mark_sent(replica: Replica, link: int, kind: Kind, sequence: int) -> bool:
    replica.sql.execute(
        "DELETE FROM sync_unsent WHERE link = ? AND kind = ? AND sequence = ?",
        (link, kind, sequence),
    )
    return bool(replica.sql.changes())


def has_unsent(replica: Replica, link: int, kind: Kind) -> bool:
    query = "SELECT 1 FROM sync_unsent WHERE link = ? AND kind = ? LIMIT 1"
    return bool(replica.sql.execute(query, (link, kind)).get)


def count_unsent(replica: Replica, link: int) -> int:
    count: int = replica.sql.execute("SELECT count(*) FROM sync_unsent WHERE link = ?", (link,)).get
    return count


def set_aside(replica: Replica, link: int, id: bytes, reason: str, size: int) -> None:
    replica.sql.execute(
        "INSERT OR IGNORE INTO sync_set_aside (link, id, reason, size)"
        " SELECT :link, :id, :why, :size"
        " WHERE (SELECT count(*) FROM sync_set_aside WHERE link = :link) < :most",
        {"link": link, "id": id, "why": reason, "size": size, "most": _SET_ASIDE_MAX},
    )
    replica.request_maintenance()


def is_set_aside(replica: Replica, link: int, id: bytes) -> bool:
    query = "SELECT 1 FROM sync_set_aside WHERE link = ? AND id = ?"
    return bool(replica.sql.execute(query, (link, id)).get)


def clear_set_aside(replica: Replica, link: int, id: bytes) -> None:
    replica.sql.execute("DELETE FROM sync_set_aside WHERE link = ? AND id = ?", (link, id))
