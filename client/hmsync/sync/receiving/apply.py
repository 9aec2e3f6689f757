"""Step 4, apply: bring the ledger into line with the chunks that count.

New edits are simply added. A *dirty* memory is worked out again from all its chunks, because a
purge or a restriction concerns it, or one of its entries is held or has been released.
"""

from hmsync.model.edits import Edit, Fields, edit_id, encode_edit
from hmsync.storage import vacuum
from hmsync.storage.edit_rows import Received
from hmsync.sync.formats.payloads import Changes
from hmsync.sync.log import contents, outbox, purges
from hmsync.sync.log.purges import PurgeState, StateOf
from hmsync.sync.receiving import decrypt
from hmsync.sync.replica import Replica
from hmsync.sync.tables import chunks, purge_log, relay_state, vector_sync
from hmsync.sync.tables.chunks import Chunk

STAND_IN = b""  # the nonce of an edit that this step makes up


def apply_pending(replica: Replica) -> None:
    apply_new_edits(replica)
    while replica.dirty:
        purges.repeat_voided(replica, sorted(replica.dirty))
        memories = replica.dirty | purge_log.dependants(replica, replica.dirty)
        replica.dirty.clear()
        # Unsent edits must be in chunks before they are hidden, as the purge may yet be voided.
        while outbox.seal_waiting(replica):
            pass
        _rework_all(replica, sorted(memories))
        replica.request_maintenance()
        apply_new_edits(replica)


def apply_new_edits(replica: Replica) -> None:
    """Many at a time, so that the ledger indexes them in bulk."""
    # Rework tombstoned memories: a tombstone from before the space was connected does not count.
    replica.dirty |= purge_log.tombstoned(replica, {item.edit.memory for item in replica.new_edits})
    if edits := [item for item in replica.new_edits if item.edit.memory not in replica.dirty]:
        replica.core.ledger.receive(replica.space, edits)
    vector_sync.accept(replica, replica.new_vectors)
    replica.new_edits, replica.new_vectors, replica.new_bytes = [], [], 0


def _rework_all(replica: Replica, memories: list[str]) -> None:
    states: dict[str, PurgeState] = {}

    def state_of(memory: str) -> PurgeState:
        if memory not in states:
            states[memory] = purges.direct_state(replica, memory)
        return states[memory]

    erased = [m for m in memories if _rework(replica, m, state_of) is PurgeState.ERASED]
    for memory, state in states.items():  # sources too: a derived memory can give one its grace
        if state is PurgeState.HIDDEN:
            purge_log.start_grace(replica, memory)
        else:
            purge_log.drop_grace(replica, memory, even_if_over=state is PurgeState.KEPT)
    purges.name_derived(replica, [memory for memory in erased if not states[memory]])


def _rework(replica: Replica, memory: str, state_of: StateOf) -> PurgeState:
    plan = purges.plan(replica, memory, state_of)
    for chunk in plan.to_erase:
        chunks.update(replica, chunk.entry, chunk.position, state="erased", body=b"", piece_of=None)
    if plan.to_erase:
        vacuum.mark_due(replica.sql)
    for chunk in plan.to_fetch:
        _fetch_again(replica, memory, chunk)
    if plan.state is PurgeState.KEPT:
        _rebuild(replica, memory, plan.valid)
    else:
        replica.core.ledger.tombstone(replica.space, memory)
    return plan.state


def _fetch_again(replica: Replica, memory: str, chunk: Chunk) -> None:
    """Recovers a chunk whose purge was voided, from a copy here or else from the relays."""
    chunks.update(replica, chunk.entry, chunk.position, state="lost")
    decrypt.add_copies_of(replica, chunk.entry_id)
    replica.dirty.add(memory)
    for link in relay_state.of(replica):
        if link.state.entry_cursor.position:
            relay_state.start_over(replica, link)


def _rebuild(replica: Replica, memory: str, valid: list[Chunk]) -> None:
    edits, vectors = [], []
    for chunk in valid:
        found = contents.read_permitted(replica, chunk)
        edits += [Received(edit, body, chunk.person) for edit, body in found.edits]
        if isinstance(found.payload, Changes) and found.payload.vector:
            vectors.append((memory, found.payload.vector))
    if edits and not any(item.edit.creates or "user" in item.edit.fields for item in edits):
        edits += _scope_edit(replica, memory, edits)
    replica.core.ledger.replace(replica.space, memory, edits)
    vector_sync.accept(replica, vectors)


def _scope_edit(replica: Replica, memory: str, surviving: list[Received]) -> list[Received]:
    """An edit that names the memory's end user, for when its creation is held or blocked.

    In 0.1.0 only a creation names the user, so the memory would otherwise become the owner's. Every
    device makes the same edit, and it stands in until `review.name_end_users` has sent one.
    """
    held = (c for c in chunks.of_memory(replica, memory) if c.creates and c.state == "open")
    creations = (e.fields for c in held for e in contents.edits_of(replica, c) if e.creates)
    scopes = {(fields.get("user", ""), fields.get("namespace", "")) for fields in creations}
    user, namespace = max(scopes, default=("", ""))
    if not user:
        return []
    first = min(surviving, key=lambda item: (item.edit.time, edit_id(item.body), item.author))
    fields: Fields = {"user": user, "namespace": namespace} if namespace else {"user": user}
    edit = Edit(memory=memory, time=first.edit.time, nonce=STAND_IN, fields=fields)
    return [Received(edit, encode_edit(edit), first.author)]
