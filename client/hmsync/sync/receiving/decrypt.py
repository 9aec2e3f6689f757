"""Opening an entry's chunks, and doing what their payloads say."""

from collections.abc import Mapping

from hmsync.storage.ledger import Received
from hmsync.sync.formats import payloads
from hmsync.sync.formats.payloads import Changes, Content, Payload
from hmsync.sync.log import contents
from hmsync.sync.replica import Opened, Replica
from hmsync.sync.tables import entry_log, relay_state, vector_sync
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol import limits
from hmsync_protocol.entries import chunk_hash
from hmsync_protocol.wire import Invalid, NewerFormat

# A chunk that a copy has brought, with its place.
_Copied = tuple[Stored, int, bytes]


def add_chunks(
    replica: Replica,
    entry: Stored,
    bodies: Mapping[int, bytes],
    written: Mapping[int, bool] | None = None,
) -> None:
    opener = _Opener(replica, entry, written or {})
    for index, body in bodies.items():
        opener.add(index, body)
    _restore(replica, opener.finish())


def _restore(replica: Replica, copied: list[_Copied]) -> None:
    """A loop, since copies can be nested deeper than calls can."""
    while copied:
        original, index, chunk = copied.pop()
        if index not in entry_log.chunks(replica, original):
            opener = _Opener(replica, original, {})
            opener.add(index, chunk)
            copied += opener.finish()


def apply_arrived(replica: Replica) -> None:
    """Edits go to the ledger many at a time, and it indexes them in bulk."""
    edits = [item for item in replica.arrived_edits if item.edit.memory not in replica.dirty]
    if edits:
        replica.core.ledger.receive(replica.space, edits)
    vector_sync.accept(replica, replica.arrived_vectors)
    replica.arrived_edits, replica.arrived_vectors, replica.arrived_bytes = [], [], 0


class _Opener:
    """Opens chunks of one entry. `finish` stores them, and returns what their copies bring."""

    def __init__(self, replica: Replica, entry: Stored, written: Mapping[int, bool]) -> None:
        self._replica, self._entry, self._written = replica, entry, written
        self._copies: list[tuple[int, payloads.Copy]] = []
        self._rows: list[tuple[int, int, str, str | None, bool, bytes | None, bytes]] = []
        self._pieces: set[bytes] = set()
        query = "SELECT 1 FROM sync_purges WHERE space = ? LIMIT 1"
        self._any_purges = bool(replica.sql.execute(query, (replica.space,)).get)
        try:
            self._cipher, self._closed = contents.cipher_for(replica, entry.header), "locked"
        except NewerFormat:
            self._cipher, self._closed = None, "newer"

    def add(self, index: int, body: bytes) -> None:
        state, content, creates = self._closed, None, False
        try:
            if ready := self._replica.opened_ahead.get((self._entry.id, index, body)):
                state, content, creates = "open", ready.content, self._apply_changes(ready)
            elif self._cipher:
                content = self._cipher.open(index, body)
                state, creates = "open", not content.piece and self._apply(index, content)
        except Invalid as error:
            state = "newer" if isinstance(error, NewerFormat) else "broken"
        memory = content.memory.hex() if content and content.memory else None
        whole = content.piece.whole if content and content.piece else None
        self._rows.append((self._entry.sequence, index, state, memory, creates, whole, body))
        if whole:
            self._pieces.add(whole)
        if content and memory:
            self._index(index, memory, [source.hex() for source in content.sources])

    def finish(self) -> list[_Copied]:
        replica, copied = self._replica, []
        store = "REPLACE INTO sync_chunks VALUES (?, ?, ?, ?, ?, ?, NULL, ?)"
        replica.sql.executemany(store, self._rows)
        for whole in sorted(self._pieces):
            for entry, index in contents.pieces_of(replica, self._entry, whole):
                written = self._written if entry.id == self._entry.id else {}
                copied += _Opener(replica, entry, written).complete(index)
        for index, copy in self._copies:
            if original := _original_of(replica, self._entry, index, copy):
                copied.append((original, copy.index, copy.chunk))
        return copied

    def complete(self, index: int) -> list[_Copied]:
        """Applies a long payload, if this is its last piece and the others are here."""
        replica, place = self._replica, (self._entry.sequence, index)
        content = contents.content_at(replica, self._entry, index)
        update = "UPDATE sync_chunks SET {} WHERE entry = ? AND position = ?"
        try:
            if self._apply(index, content):
                replica.sql.execute(update.format("creates = 1"), place)
        except Invalid as error:
            state = "newer" if isinstance(error, NewerFormat) else "broken"
            replica.sql.execute(update.format("state = ?"), (state, *place))
        return self.finish()

    def _index(self, index: int, memory: str, sources: list[str]) -> None:
        replica = self._replica
        if sources:
            replica.sql.executemany(
                "INSERT OR IGNORE INTO sync_sources VALUES (?, ?, ?)",
                [(source, self._entry.sequence, index) for source in sources],
            )
        if (self._any_purges and _near_a_purge(replica, memory, sources)) or (
            self._entry.role is None and index in self._written
        ):
            replica.dirty.add(memory)

    def _apply(self, index: int, content: Content) -> bool:
        """Returns whether the chunk creates its memory."""
        if index in self._written:
            return self._written[index]
        payload = contents.payload_of(self._replica, self._entry, content)
        if isinstance(payload, payloads.Copy):
            self._copies.append((index, payload))
        elif payload and isinstance(payload, Changes) != bool(content.memory):
            raise Invalid("only changes name a memory, and they must")
        elif isinstance(payload, Changes) and content.memory:
            edits = contents.unpacked(payload, content.memory.hex())
            return self._apply_changes(Opened(content, edits, payload.vector))
        elif payload:
            _apply_other(self._replica, self._entry, index, payload)
        return False

    def _apply_changes(self, changes: Opened) -> bool:
        replica, person, content = self._replica, self._entry.person, changes.content
        if self._entry.role:
            replica.arrived_edits += [Received(edit, body, person) for edit, body in changes.edits]
            replica.arrived_bytes += len(content.data) * (
                content.piece.count if content.piece else 1
            )
            if changes.vector and content.memory:
                replica.arrived_vectors.append((content.memory.hex(), changes.vector))
        return any(edit.creates for edit, _ in changes.edits)


def _near_a_purge(replica: Replica, memory: str, sources: list[str]) -> bool:
    """Whether a purge names the memory, or a source that this or another of its chunks lists."""
    named = "SELECT 1 FROM sync_purges WHERE space = ? AND memory = ? LIMIT 1"
    if any(replica.sql.execute(named, (replica.space, id)).get for id in (memory, *sources)):
        return True
    return bool(
        replica.sql.execute(
            "SELECT 1 FROM sync_chunks AS c CROSS JOIN sync_sources USING (entry, position)"
            " CROSS JOIN sync_purges AS p ON p.space = :space AND p.memory = source"
            f" WHERE {contents.OF_MEMORY} LIMIT 1",
            {"memory": memory, "space": replica.space},
        ).get
    )


def _apply_other(replica: Replica, entry: Stored, index: int, payload: Payload) -> None:
    """These are kept even while the entry is held; whoever reads them checks its role."""
    own = entry.header.author == replica.keys.public
    match payload:
        case payloads.Purge():
            memories = [memory.hex() for memory in payload.memories]
            replica.sql.executemany(
                "INSERT OR IGNORE INTO sync_purges VALUES (?, ?, ?)",
                [(replica.space, memory, entry.sequence) for memory in memories],
            )
            replica.dirty.update(memories)
        case payloads.Note():
            keep_note(replica, entry, payload)
        case payloads.Announce():
            place = (replica.space, entry.sequence, index)
            replica.sql.execute(
                "INSERT OR IGNORE INTO sync_announcements VALUES (?, ?, ?, ?, ?, ?, ?)",
                (*place, payload.at, payload.expires, own, payload.message),
            )
        case payloads.Want() if entry.role:
            for id in payload.ids:
                _send_again(replica, id)


def _send_again(replica: Replica, id: bytes) -> None:
    query = "SELECT sequence FROM sync_records WHERE id = ? AND +space = ?"
    if wanted := entry_log.find(replica, id):
        relay_state.queue(replica, wanted.kind, wanted.sequence)
    elif sequence := replica.sql.execute(query, (id, replica.space)).get:
        relay_state.queue(replica, relay_state.Kind.RECORD, sequence)


def keep_note(replica: Replica, entry: Stored, note: payloads.Note) -> None:
    depth = replica.roster.depth(entry.header.roster)
    replica.sql.execute(
        "INSERT INTO sync_notes VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
        " SET version = excluded.version, value = excluded.value"
        " WHERE (excluded.version, excluded.value) > (version, value)",
        (replica.space, note.topic, note.name, entry.sequence, depth, note.version, note.value),
    )
    replica.request_maintenance()


def copy_address(entry_id: bytes, index: int) -> bytes:
    return entry_id + index.to_bytes(2)


def _original_of(
    replica: Replica, carrier: Stored, index: int, copy: payloads.Copy
) -> Stored | None:
    """If the copy is true to it. One whose original has not come yet is tried again then."""
    original = entry_log.find(replica, copy.entry)
    signed = original.header.chunks[copy.index : copy.index + 1] if original else None
    sound = signed is None or signed == (chunk_hash(copy.chunk),)
    replica.sql.execute(
        "UPDATE sync_chunks SET copy_of = ? WHERE entry = ? AND position = ?",
        (copy_address(copy.entry, copy.index) if sound else None, carrier.sequence, index),
    )
    return original if sound else None


def apply_copies_of(replica: Replica, original: Stored) -> None:
    rows = list(
        replica.sql.execute(
            "SELECT entry, position FROM sync_chunks CROSS JOIN sync_entries ON sequence = entry"
            " WHERE copy_of BETWEEN ? AND ? AND state = 'open' AND space = ?",
            (original.id, copy_address(original.id, limits.CHUNKS_MAX), replica.space),
        )
    )
    for sequence, index in rows:
        _restore(replica, _Opener(replica, entry_log.get(replica, sequence), {}).complete(index))
