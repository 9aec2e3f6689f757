"""Step 3, decrypt: open chunks, and file each payload where it is needed.

Edits and vectors wait on the replica for step 4. Every other payload goes to its
table even if its entry is held, since whoever reads the table checks the role.
"""

from collections.abc import Mapping
from itertools import groupby

from hmsync.storage.edit_rows import Received
from hmsync.sync.formats import payloads
from hmsync.sync.log import contents
from hmsync.sync.log.contents import Decrypted, Decrypter
from hmsync.sync.replica import Replica
from hmsync.sync.tables import (
    announcements,
    chunks,
    entry_log,
    proposals,
    purge_log,
    relay_state,
    restrictions,
    shared_settings,
)
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol.entries import chunk_hash

# Chunks that were decrypted in advance, by their entry's id, their index and their own bytes.
Prefetched = Mapping[tuple[bytes, int, bytes], Decrypted]
# Chunks that copies have brought, each with its entry and index.
_Copied = list[tuple[Stored, int, bytes]]


def add_chunks(
    replica: Replica,
    entry: Stored,
    bodies: Mapping[int, bytes],
    prefetched: Prefetched,
    written: Mapping[int, bool] = {},
) -> None:
    """`written` has the chunks of edits that were made here, and whether each is a creation."""
    _add_copied(replica, _add(replica, entry, bodies, prefetched, written))


def add_copies_of(replica: Replica, entry_id: bytes) -> None:
    """Fills an entry's missing chunks from copies that are here already."""
    for copy in chunks.copies_of(replica, entry_id):
        _add_copied(replica, _file_again(replica, copy))


def retry(replica: Replica, state: str) -> None:
    """Tries again the chunks that lacked a key ('locked') or needed an upgrade ('newer')."""
    for sequence, group in groupby(chunks.in_state(replica, state), lambda chunk: chunk.entry):
        entry = entry_log.get(replica, sequence)
        if replica.space_key(entry.header.key):
            bodies = {c.position: chunks.body(replica, sequence, c.position) for c in group}
            add_chunks(replica, entry, bodies, {})


def _add_copied(replica: Replica, copied: _Copied) -> None:
    """Adds the chunks that copies hold. It loops, as copies can nest deeper than the stack."""
    while copied:
        original, index, body = copied.pop()
        if index not in chunks.bodies(replica, original):
            copied += _add(replica, original, {index: body}, {}, {})


def _add(
    replica: Replica,
    entry: Stored,
    bodies: Mapping[int, bytes],
    prefetched: Prefetched,
    written: Mapping[int, bool],
) -> _Copied:
    decrypter = Decrypter(entry.header, replica.space_key(entry.header.key))
    opened = {
        n: prefetched.get((entry.id, n, body)) or decrypter.open(n, body, decode=n not in written)
        for n, body in bodies.items()
    }
    rows = (
        (n, c.state, c.content, written.get(n, c.creates), bodies[n]) for n, c in opened.items()
    )
    chunks.add(replica, entry, rows)
    copied: _Copied = []
    any_purges, any_held = not purge_log.is_empty(replica), entry_log.any_held(replica)
    for index, chunk in opened.items():
        if chunk.payload:
            copied += _file(replica, entry, index, chunk)
        if (memory := chunk.memory) and (
            (index in written and _may_not_count(replica, entry, memory))
            or (any_purges and purge_log.may_affect(replica, memory))
            or (any_held and _has_held_creation(replica, memory))
            or (not written.get(index, chunk.creates) and _has_blocked_creation(replica, memory))
        ):
            replica.dirty.add(memory)
    wholes = {c.content.piece.whole for c in opened.values() if c.content and c.content.piece}
    for whole in sorted(wholes):
        for piece in chunks.pieces_of(replica, entry.header.author, whole):
            copied += _file_again(replica, piece)
    return copied


def _may_not_count(replica: Replica, entry: Stored, memory: str) -> bool:
    is_writers = entry.role == "writer"
    return entry.role is None or (is_writers and restrictions.ever_covered(replica, memory))


def _has_held_creation(replica: Replica, memory: str) -> bool:
    return any(chunk.creates and not chunk.counts for chunk in chunks.of_memory(replica, memory))


def _has_blocked_creation(replica: Replica, memory: str) -> bool:
    if not restrictions.ever_covered(replica, memory):
        return False
    creating = (c.entry for c in chunks.of_memory(replica, memory) if c.creates)
    entries = (entry_log.get(replica, sequence) for sequence in creating)
    return any(e.role == "writer" and restrictions.blocked_by_review(replica, e) for e in entries)


def _file_again(replica: Replica, stored: chunks.Chunk) -> _Copied:
    """Files a chunk that was waiting for its other pieces, or for the entry that it copies."""
    entry = entry_log.get(replica, stored.entry)
    chunk = contents.read(replica, entry, stored.position)
    if (chunk.state, chunk.creates) != ("open", False):
        chunks.update(replica, *stored[:2], state=chunk.state, creates=chunk.creates)
    if chunk.memory and chunk.creates and not entry.role:
        replica.dirty.add(chunk.memory)
    return _file(replica, entry, stored.position, chunk)


def _file(replica: Replica, entry: Stored, index: int, chunk: Decrypted) -> _Copied:
    match payload := chunk.payload:
        case payloads.Changes() if entry.role and chunk.memory:
            edits = restrictions.permitted(replica, entry, chunk.memory, chunk.edits)
            if chunk.creates and len(edits) < len(chunk.edits):
                replica.dirty.add(chunk.memory)  # Others' edits of it may be here already.
            replica.new_edits += [Received(edit, body, entry.person) for edit, body in edits]
            replica.new_bytes += sum(map(len, payload.change_sets))
            if payload.vector:
                replica.new_vectors.append((chunk.memory, payload.vector))
                replica.new_bytes += len(payload.vector.values)
        case payloads.Purge():
            memories = [memory.hex() for memory in payload.memories]
            purge_log.add(replica, entry.sequence, memories)
            replica.dirty.update(memories)
        case payloads.Note():
            shared_settings.add(replica, entry, payload)
        case payloads.Announce():
            own = entry.header.author == replica.keys.public
            row = replica.space, entry.sequence, index, payload.at, payload.expires, own
            announcements.add(replica.sql, (*row, payload.message))
        case payloads.Propose() if chunk.memory:
            proposals.add(replica, entry, index, chunk.memory, payload)
        case payloads.Decide():
            proposals.add_decision(replica, entry, payload)
        case payloads.Restrict():
            restrictions.add(replica, entry, payload)
        case payloads.Want() if entry.role:
            relay_state.queue_by_id(replica, payload.ids)
        case payloads.Copy():
            # If its original has not come yet, it is checked when that does.
            original = entry_log.find(replica, payload.entry)
            signed = original.header.chunks[payload.index : payload.index + 1] if original else None
            sound = signed in (None, (chunk_hash(payload.chunk),))
            address = chunks.copy_address(payload.entry, payload.index) if sound else None
            chunks.update(replica, entry.sequence, index, copy_of=address)
            return [(original, payload.index, payload.chunk)] if original and sound else []
    return []
