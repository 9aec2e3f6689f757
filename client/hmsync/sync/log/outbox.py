"""Sealing what this device has to say into entries. This needs no network."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hmsync.model.edits import Edit, decode_edit
from hmsync.storage import changesets, outgoing
from hmsync.sync.formats import payloads, sealing
from hmsync.sync.formats.payloads import Changes, Payload
from hmsync.sync.log import roster_log, space_keys
from hmsync.sync.receiving import decrypt, store
from hmsync.sync.replica import Replica
from hmsync.sync.tables import chunks, entry_graph, shared_settings, vector_sync
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol import limits
from hmsync_protocol.entries import Entry, Erasure, Header, chunk_hash, sign_entry

# Well under a request's limit, so that several entries share one and a resend costs little.
_ENTRY_BYTES = 200 * 1024
# The write lock is held while sealing, so a backlog goes in several transactions.
_EDITS_AT_ONCE = 1000
_BYTES_AT_ONCE = 8 * 1024 * 1024
_SALT_BYTES = 32


class Outgoing(NamedTuple):
    payload: Payload
    memory: str | None = None
    sources: tuple[str, ...] = ()
    creates: bool | None = None  # given for edits that the ledger already has


def publish(
    replica: Replica, items: Iterable[Outgoing], needs: tuple[str, ...] = ()
) -> list[Stored]:
    """`needs` has the features without which a device must stop writing in the space."""
    entries, size = [], 0
    batch: list[tuple[bytes, bool | None]] = []
    for each in items:
        memory = bytes.fromhex(each.memory) if each.memory else None
        sources = tuple(map(bytes.fromhex, each.sources))
        for content in payloads.contents_of(each.payload, memory, sources):
            framed = sealing.frame(content)
            if batch and (size + len(framed) > _ENTRY_BYTES or len(batch) == limits.CHUNKS_MAX):
                entries.append(_seal(replica, batch))
                batch, size = [], 0
            # Pieces are read back like anyone's, so that only the last one counts.
            batch.append((framed, None if content.piece else each.creates))
            size += len(framed)
    return [*entries, _seal(replica, batch, needs=needs)] if batch else entries


def share(replica: Replica, *changes: shared_settings.Change) -> None:
    """Sets some of the space's shared settings."""
    publish(replica, map(Outgoing, shared_settings.notes_for(replica, changes)))


def publish_pending_erasures(replica: Replica) -> None:
    publish_erasures(replica, chunks.pending_erasures(replica))


def publish_erasures(replica: Replica, erasures: Sequence[Erasure]) -> None:
    # An erasure takes at most 1.2 kB, and the header must stay within an item's limit.
    most = limits.ITEM_BYTES_MAX // 2048
    for at in range(0, len(erasures), most):
        _seal(replica, [], tuple(erasures[at : at + most]))


def can_seal(replica: Replica) -> bool:
    """A writer who was demoted still seals its backlog, which is then held for review."""
    return replica.active and bool(replica.roster.membership.people[replica.person].grants)


def seal_waiting(replica: Replica) -> bool:
    """Seals a batch of local edits. Returns whether there were any."""
    if not outgoing.has_edits(replica.sql, replica.space) or not can_seal(replica):
        return False
    waiting = outgoing.oldest(replica.sql, replica.space, _EDITS_AT_ONCE, _BYTES_AT_ONCE)
    bodies: dict[str, list[bytes]] = {}
    for edit in waiting:
        bodies.setdefault(edit.memory, []).append(edit.body)
    edits = {memory: [decode_edit(body) for body in group] for memory, group in bodies.items()}
    with_text = (memory for memory in edits if any("text" in e.fields for e in edits[memory]))
    vectors = vector_sync.for_sealing(replica, with_text)
    items = [
        Outgoing(
            Changes(tuple(map(changesets.pack, group)), vectors.get(memory)),
            memory,
            sources_of(replica, memory, edits[memory]),
            any(edit.creates for edit in edits[memory]),
        )
        for memory, group in bodies.items()
    ]
    outgoing.mark_sealed(replica.sql, waiting)
    publish(replica, items)
    return True


def seal_late_vectors(replica: Replica) -> None:
    late = ((Changes(vector=v), memory) for memory, v in vector_sync.late(replica).items())
    publish(replica, (Outgoing(c, id, sources_of(replica, id), False) for c, id in late))


def add_own(replica: Replica, entry: Entry, written: Mapping[int, bool] = {}) -> Stored:
    """An entry that was signed here is stored and decrypted like any other."""
    stored = store.entry(replica, entry)
    bodies = {index: body for index, body in enumerate(entry.item.chunks) if body}
    decrypt.add_chunks(replica, stored, bodies, {}, written)
    return stored


def sources_of(replica: Replica, memory: str, edits: Sequence[Edit] = ()) -> tuple[str, ...]:
    """All that a memory derives from, nearest first: by these edits, and by its creators'."""
    found = dict.fromkeys(id for edit in edits for id in edit.added.get("derived_from", ()))
    pending = [*found] if any(edit.creates for edit in edits) else [memory, *found]
    for current in pending:
        sources = replica.core.ledger.snapshot(replica.space, current).sources
        fresh = [id for id in sources if id not in found]
        found.update(dict.fromkeys(fresh))
        pending += fresh
    found.pop(memory, None)
    return tuple(found)[: payloads.SOURCES_MAX]


def _seal(
    replica: Replica,
    batch: list[tuple[bytes, bool | None]],
    erases: tuple[Erasure, ...] = (),
    needs: tuple[str, ...] = (),
) -> Stored:
    key, author = space_keys.writing_key(replica), replica.keys.public
    salt = replica.core.random_bytes(_SALT_BYTES)
    cipher = sealing.EntryCipher(key, replica.id, author, salt)
    bodies = tuple(cipher.seal(index, framed) for index, (framed, _) in enumerate(batch))
    header = Header(
        version=limits.VERSION,
        space=replica.id,
        author=author,
        parents=entry_graph.parents_for_next(replica),
        roster=roster_log.gathered_heads(replica, replica.keys),
        key=sealing.key_id(key),
        cipher=sealing.CIPHER,
        salt=salt,
        chunks=tuple(map(chunk_hash, bodies)),
        erases=erases,
        needs=needs,
    )
    written = {index: creates for index, (_, creates) in enumerate(batch) if creates is not None}
    return add_own(replica, sign_entry(replica.keys.signing, header, bodies), written)
