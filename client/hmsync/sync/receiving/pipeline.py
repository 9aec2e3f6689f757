"""Receiving one reply from one relay: verify, store, decrypt, apply."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from hmsync.sync.log import contents, roster_log
from hmsync.sync.receiving import apply, decrypt, store, verify
from hmsync.sync.replica import Replica
from hmsync.sync.tables import chunks, entry_log, relay_state, space_state
from hmsync.sync.tables.entry_log import Stored
from hmsync.sync.tables.relay_state import DAMAGED, EARLY, NEWER, Kind, Place
from hmsync_protocol.messages import Logged, SpaceReply
from hmsync_protocol.records import check_record
from hmsync_protocol.wire import Invalid, Item, NewerFormat


@dataclass
class Receiver:
    """Bytes that fail a check are set aside, but never their id: a good copy may still come."""

    replica: Replica
    link: int
    uploaded: Mapping[bytes, Place]  # by the request, so the reply lists them without their bytes
    prefetched: decrypt.Prefetched
    received: int = 0  # entries that were new, or brought a missing chunk
    confirmed: set[Place] = field(default_factory=set)  # now known to be on the relay

    def receive(self, answer: SpaceReply) -> None:
        if answer.roster:
            self._receive_records(answer.roster.items)
        for logged in answer.entries.items if answer.entries else ():
            if logged.item:
                self._receive_entry(logged.id, logged.item)
            elif place := self.uploaded.get(logged.id):
                self.confirm(logged.id, place)
            if self.replica.new_bytes > contents.DECRYPTED_BYTES_MAX:
                apply.apply_new_edits(self.replica)
        apply.apply_pending(self.replica)

    def _receive_entry(self, claimed_id: bytes, item: Item) -> None:
        replica = self.replica
        try:
            entry, damaged = verify.entry(replica, item)
        except Invalid as error:
            self._set_aside(claimed_id, error, item.size)
            if good := entry_log.find(replica, claimed_id):
                relay_state.queue(replica, good.kind, good.sequence, self.link)
            return
        if not replica.roster.knows(entry.header):
            relay_state.set_aside(replica, self.link, entry.id, EARLY, item.size)
            return

        known = entry_log.find(replica, entry.id)
        stored = known or store.entry(replica, entry)

        held = chunks.bodies(replica, known) if known else {}
        new = {n: body for n, body in enumerate(entry.item.chunks) if body and n not in held}
        if new:
            decrypt.add_chunks(replica, stored, new, self.prefetched)
        if not known:
            decrypt.add_copies_of(replica, entry.id)
        elif new:
            relay_state.queue(replica, stored.kind, stored.sequence)
        self.received += bool(new or not known)
        self._compare(stored, entry.item, {index: len(item.chunks[index]) for index in damaged})

    def _compare(self, stored: Stored, theirs: Item, damaged: Mapping[int, int]) -> None:
        """Records whether the relay's copy of an entry is as good as this device's."""
        replica = self.replica
        ours = theirs if all(theirs.chunks) else chunks.item_to_send(replica, stored)
        if any(mine and not its for mine, its in zip(ours.chunks, theirs.chunks, strict=True)):
            relay_state.queue(replica, stored.kind, stored.sequence, self.link)
        else:
            self.confirm(stored.id, (stored.kind, stored.sequence))
        if damaged and (wanted := damaged.keys() - chunks.named(replica, stored)):
            size = sum(damaged[index] for index in wanted)
            relay_state.set_aside(replica, self.link, stored.id, DAMAGED, size)

    def _receive_records(self, items: tuple[Logged, ...]) -> None:
        replica, checked = self.replica, {}
        for id, item in ((logged.id, logged.item) for logged in items if logged.item):
            try:
                checked[id] = check_record(item, replica.id)
            except Invalid as error:
                self._set_aside(id, error, item.size)
        roster_log.add(replica, checked.values())
        for logged in items:
            record = checked.get(logged.id)
            id = record.id if record else logged.id
            sequence = space_state.record_sequence(replica.sql, replica.space, id)
            if sequence is None and record:
                relay_state.set_aside(replica, self.link, id, EARLY, record.item.size)
            elif sequence is not None and (record or id in self.uploaded):
                self.confirm(id, (Kind.RECORD, sequence))
            elif sequence is not None:
                relay_state.queue(replica, Kind.RECORD, sequence, self.link)

    def confirm(self, id: bytes, place: Place) -> None:
        """Records that the relay's copy of an item is as complete as this device's."""
        if relay_state.is_set_aside(self.replica, self.link, id):
            entry = entry_log.find(self.replica, id)
            if not (entry and chunks.lacks_any(self.replica, entry)):
                relay_state.clear_set_aside(self.replica, self.link, id)
        if relay_state.mark_sent(self.replica, self.link, *place):
            self.confirmed.add(place)

    def _set_aside(self, id: bytes, error: Invalid, size: int) -> None:
        reason = NEWER if isinstance(error, NewerFormat) else DAMAGED
        relay_state.set_aside(self.replica, self.link, id, reason, size)
