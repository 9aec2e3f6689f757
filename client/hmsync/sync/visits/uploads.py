"""Choosing what to send to a relay next."""

from collections.abc import Collection
from dataclasses import dataclass, field

from hmsync.sync.log import entrylog
from hmsync.sync.log.links import Kind
from hmsync.sync.log.replica import Replica
from hmsync_protocol.limits import UPLOAD_ITEMS_MAX
from hmsync_protocol.messages import InviteBlob
from hmsync_protocol.wire import Item

Place = tuple[Kind, int]

_INVITES_MAX = 16


@dataclass
class Uploads:
    places: dict[bytes, Place] = field(default_factory=dict)
    records: list[Item] = field(default_factory=list)
    invites: list[InviteBlob] = field(default_factory=list)
    entries: list[Item] = field(default_factory=list)
    size: int = 0


def choose(
    replica: Replica, link: int, last: Kind, skip: Collection[Place], room: int, at_least_one: bool
) -> Uploads:
    """The first unsent items, up to the kind `last`, that fit in `room` bytes."""
    chosen = Uploads()
    unsent = list(
        replica.sql.execute(
            "SELECT kind, sequence FROM sync_unsent WHERE link = ? AND kind <= ?"
            " ORDER BY kind, sequence LIMIT ?",
            (link, last, UPLOAD_ITEMS_MAX + len(skip)),
        )
    )
    for place in ((Kind(kind), sequence) for kind, sequence in unsent):
        if place in skip:
            continue
        id, upload = _load(replica, *place)
        size = upload.size if isinstance(upload, Item) else len(upload.box) + 64
        fits = chosen.size + size <= room or (at_least_one and not chosen.places)
        if (
            not fits
            or len(chosen.places) == UPLOAD_ITEMS_MAX
            or len(chosen.invites) == _INVITES_MAX
        ):
            break
        chosen.places[id] = place
        chosen.size += size
        if isinstance(upload, InviteBlob):
            chosen.invites.append(upload)
        else:
            (chosen.records if place[0] is Kind.RECORD else chosen.entries).append(upload)
    return chosen


def _load(replica: Replica, kind: Kind, sequence: int) -> tuple[bytes, Item | InviteBlob]:
    if kind is Kind.RECORD:
        query = "SELECT id, body, signature FROM sync_records WHERE sequence = ?"
        id, body, signature = replica.sql.execute(query, (sequence,)).get
        return id, Item(body, signature)
    if kind is Kind.INVITE:
        query = "SELECT id, box FROM sync_invites WHERE sequence = ?"
        id, box = replica.sql.execute(query, (sequence,)).get
        return id, InviteBlob(id, box)
    entry = entrylog.get(replica, sequence)
    return entry.id, entrylog.to_send(replica, entry)
