"""Choosing what to send to a relay next."""

from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import accumulate

from hmsync.sync.replica import Replica
from hmsync.sync.tables import chunks, entry_log, relay_state
from hmsync.sync.tables.relay_state import Kind, Place
from hmsync_protocol.limits import UPLOAD_ITEMS_MAX
from hmsync_protocol.messages import InviteBlob
from hmsync_protocol.wire import Item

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
        parts = (max(1, sum(map(bool, entry.chunks))) for entry in self.entries)
        return len(self.records) + len(self.invites) + sum(parts)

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
    """What one session need not send again: whole items, and chunks of entries that go in parts."""

    items: set[Place] = field(default_factory=set)
    chunks: dict[Place, frozenset[int]] = field(default_factory=dict)

    def chunks_of(self, place: Place) -> frozenset[int]:
        return self.chunks.get(place, frozenset())


def choose(
    replica: Replica, link: int, last: Kind, tried: Attempts, room: int, at_least_one: bool
) -> Uploads:
    """The first unsent items, up to the kind `last`, that fit in `room` bytes."""
    chosen = Uploads()
    limit = UPLOAD_ITEMS_MAX + len(tried.items)
    for place in relay_state.unsent(replica, link, Kind.RECORD, last, limit):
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
    """The uploads that have now been sent in full. An entry may have gained a chunk meanwhile."""
    owing = {
        place
        for place, part in sent.parts.items()
        if _present(chunks.item_to_send(replica, entry_log.get(replica, place[1])))
        - part
        - tried.chunks_of(place)
    }
    return {id: place for id, place in sent.places.items() if place not in owing}


def _smallest_chunks(entry: Item, room: int) -> Item:
    """The part of an entry that fits. A relay joins the parts."""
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
    if kind < Kind.ERASURE:
        return relay_state.record_or_invite(replica, kind, sequence)
    entry = entry_log.get(replica, sequence)
    return entry.id, chunks.item_to_send(replica, entry)
