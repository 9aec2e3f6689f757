"""Checking what a relay serves. Bytes that fail are set aside, but never their id."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hmsync.sync.log import contents, roster_log
from hmsync.sync.receiving import decrypt, store
from hmsync.sync.replica import Replica
from hmsync.sync.session.uploads import Place
from hmsync.sync.tables import entry_log, relay_state
from hmsync.sync.tables.entry_log import Stored
from hmsync.sync.tables.relay_state import Kind
from hmsync_protocol import entries
from hmsync_protocol.entries import Entry
from hmsync_protocol.messages import Page
from hmsync_protocol.records import check_record
from hmsync_protocol.wire import Invalid, Item, NewerFormat

DAMAGED, NEWER, EARLY = "damaged", "newer", "ahead of its roster"


def confirm(replica: Replica, link: int, id: bytes, place: Place) -> bool:
    """The relay holds all of the item that this device does. Returns whether that is news."""
    if relay_state.is_set_aside(replica, link, id) and not entry_log.lacks_chunks(replica, id):
        relay_state.clear_set_aside(replica, link, id)
    return relay_state.mark_sent(replica, link, *place)


@dataclass
class Download:
    """Reads one reply's pages from one relay."""

    replica: Replica
    link: int
    uploaded: Mapping[bytes, Place]
    received: int = 0  # entries that were new, or brought a missing chunk
    confirmed: set[Place] = field(default_factory=set)

    def read_roster(self, page: Page) -> bool:
        """Returns whether the roster grew."""
        replica, before = self.replica, len(self.replica.roster.records)
        checked = {}
        for logged in page.items:
            try:
                if logged.item:
                    checked[logged.id] = check_record(logged.item, replica.id)
            except Invalid as error:
                self._set_aside(logged.id, error, logged.item.size if logged.item else 0)
        roster_log.add(replica, checked.values())
        query = "SELECT sequence FROM sync_records WHERE id = ? AND +space = ?"
        for logged in page.items:
            record = checked.get(logged.id)
            id = record.id if record else logged.id
            sequence = replica.sql.execute(query, (id, replica.space)).get
            if sequence is None and record:
                relay_state.set_aside(replica, self.link, id, EARLY, record.item.size)
            elif sequence is not None and (record or id in self.uploaded):
                self._confirm(id, (Kind.RECORD, sequence))
            elif sequence is not None:
                relay_state.queue(replica, Kind.RECORD, sequence, self.link)
        return len(replica.roster.records) > before

    def read_entries(self, page: Page) -> None:
        for logged in page.items:
            if logged.item is None:
                if place := self.uploaded.get(logged.id):
                    self._confirm(logged.id, place)
                continue
            try:
                self._read_entry(logged.item)
            except Invalid as error:
                self._set_aside(logged.id, error, logged.item.size)
                if good := entry_log.find(self.replica, logged.id):
                    relay_state.queue(self.replica, good.kind, good.sequence, self.link)
            if self.replica.arrived_bytes > contents.OPENED_BYTES_MAX:
                decrypt.apply_arrived(self.replica)

    def _read_entry(self, item: Item) -> None:
        replica, id = self.replica, entries.entry_id(item.body)
        stored = entry_log.find(replica, id)
        known = stored and stored.signature == item.signature
        if stored and known and len(item.chunks) == len(stored.header.chunks):
            header = stored.header
        else:
            header = entries.check_header(item, replica.id)
        if not replica.roster.knows(header):
            relay_state.set_aside(replica, self.link, id, EARLY, item.size)
            return
        damaged = entries.damaged_chunks(header, item)
        sound = tuple(b"" if index in damaged else chunk for index, chunk in enumerate(item.chunks))
        if stored:
            self._fill(stored, sound)
        else:
            stored = store.take(replica, Entry(id, header, Item(item.body, item.signature, sound)))
            self.received += 1
        if self._lacks_ours(stored, sound):
            relay_state.queue(replica, stored.kind, stored.sequence, self.link)
        else:
            self._confirm(id, (stored.kind, stored.sequence))
        if damaged := [index for index in damaged if index not in entry_log.named(replica, stored)]:
            size = sum(len(item.chunks[index]) for index in damaged)
            relay_state.set_aside(replica, self.link, id, DAMAGED, size)

    def _fill(self, stored: Stored, sound: tuple[bytes, ...]) -> None:
        held = entry_log.chunks(self.replica, stored)
        if new := {
            index: chunk for index, chunk in enumerate(sound) if chunk and index not in held
        }:
            decrypt.add_chunks(self.replica, stored, new)
            relay_state.queue(self.replica, stored.kind, stored.sequence)
            self.received += 1

    def _lacks_ours(self, stored: Stored, sound: tuple[bytes, ...]) -> bool:
        if all(sound):
            return False
        ours = entry_log.to_send(self.replica, stored).chunks
        return any(mine and not theirs for mine, theirs in zip(ours, sound, strict=True))

    def _confirm(self, id: bytes, place: Place) -> None:
        if confirm(self.replica, self.link, id, place):
            self.confirmed.add(place)

    def _set_aside(self, id: bytes, error: Invalid, size: int) -> None:
        reason = NEWER if isinstance(error, NewerFormat) else DAMAGED
        relay_state.set_aside(self.replica, self.link, id, reason, size)
