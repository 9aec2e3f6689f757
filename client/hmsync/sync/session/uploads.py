"""Choosing what to send to a relay next."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate

from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log
from hmsync.sync.tables.relay_state import Kind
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
    # For each entry that goes without some chunk, the indexes of those that it goes with.
    parts: dict[Place, frozenset[int]] = field(default_factory=dict)
    size: int = 0

    @property
    def units(self) -> int:
        """How many requests it could be spread over."""
        chunks = (max(1, sum(map(bool, entry.chunks))) for entry in self.entries)
        return len(self.records) + len(self.invites) + sum(chunks)

    @property
    def full(self) -> bool:
        return len(self.places) == UPLOAD_ITEMS_MAX or len(self.invites) == _INVITES_MAX

    def add(self, id: bytes, place: Place, upload: Item | InviteBlob) -> None:
        self.places[id] = place
        self.size += _size(upload)
        if isinstance(upload, InviteBlob):
            self.invites.append(upload)
            return
        (self.records if place[0] is Kind.RECORD else self.entries).append(upload)
        if not all(upload.chunks):
            self.parts[place] = _present(upload)


@dataclass
class Attempts:
    """What one visit need not send again: whole items, and chunks of entries that go in parts."""

    items: set[Place] = field(default_factory=set)
    chunks: dict[Place, frozenset[int]] = field(default_factory=dict)

    def chunks_of(self, place: Place) -> frozenset[int]:
        return self.chunks.get(place, frozenset())


def choose(
    replica: Replica, link: int, last: Kind, tried: Attempts, room: int, at_least_one: bool
) -> Uploads:
    """The first unsent items, up to the kind `last`, that fit in `room` bytes."""
    chosen = Uploads()
    unsent = list(
        replica.sql.execute(
            "SELECT kind, sequence FROM sync_unsent WHERE link = ? AND kind <= ?"
            " ORDER BY kind, sequence LIMIT ?",
            (link, last, UPLOAD_ITEMS_MAX + len(tried.items)),
        )
    )
    for place in ((Kind(kind), sequence) for kind, sequence in unsent):
        if place in tried.items:
            continue
        id, upload = _load(replica, *place)
        first = at_least_one and not chosen.places
        if isinstance(upload, Item):
            if delivered := tried.chunks_of(place):
                upload = _with_only(upload, _present(upload) - delivered)
            if first and upload.size > room:
                upload = _smallest_chunks(upload, room)
        if chosen.full or not (first or chosen.size + _size(upload) <= room):
            break
        chosen.add(id, place, upload)
    return chosen


def finished(replica: Replica, sent: Uploads, tried: Attempts) -> dict[bytes, Place]:
    """Those of which this device holds no more than it has sent. It may have gained a chunk."""
    owing = {
        place
        for place, part in sent.parts.items()
        if _present(entry_log.to_send(replica, entry_log.get(replica, place[1])))
        - part
        - tried.chunks_of(place)
    }
    return {id: place for id, place in sent.places.items() if place not in owing}


def _smallest_chunks(entry: Item, room: int) -> Item:
    """A relay joins an entry's parts, so a proxy's cap holds back only chunks that exceed it."""
    by_size = sorted(_present(entry), key=lambda index: len(entry.chunks[index]))
    room -= _with_only(entry, ()).size
    totals = accumulate(len(entry.chunks[index]) for index in by_size)
    return _with_only(entry, set(by_size[: max(1, sum(total <= room for total in totals))]))


def _with_only(entry: Item, indexes: Collection[int]) -> Item:
    kept = (chunk if index in indexes else b"" for index, chunk in enumerate(entry.chunks))
    return Item(entry.body, entry.signature, tuple(kept))


def _present(entry: Item) -> frozenset[int]:
    return frozenset(index for index, chunk in enumerate(entry.chunks) if chunk)


def _size(upload: Item | InviteBlob) -> int:
    return upload.size if isinstance(upload, Item) else len(upload.box) + 64


def _load(replica: Replica, kind: Kind, sequence: int) -> tuple[bytes, Item | InviteBlob]:
    if kind is Kind.RECORD:
        query = "SELECT id, body, signature FROM sync_records WHERE sequence = ?"
        id, body, signature = replica.sql.execute(query, (sequence,)).get
        return id, Item(body, signature)
    if kind is Kind.INVITE:
        query = "SELECT id, box FROM sync_invites WHERE sequence = ?"
        id, box = replica.sql.execute(query, (sequence,)).get
        return id, InviteBlob(id, box)
    entry = entry_log.get(replica, sequence)
    return entry.id, entry_log.to_send(replica, entry)
