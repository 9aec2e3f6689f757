"""Entries that a removal, demotion or restriction did not accept, and what to do with them."""

from msgspec.structs import replace

from hmsync.model.edits import Edit, edit_id
from hmsync.model.filters import Scope
from hmsync.model.sync_reports import HeldEntry
from hmsync.storage.reader import MemoryRef
from hmsync.sync.log import contents, outbox
from hmsync.sync.receiving.apply import STAND_IN
from hmsync.sync.replica import Replica
from hmsync.sync.spaces import directory
from hmsync.sync.tables import chunks, entry_log, restrictions
from hmsync.sync.tables.entry_log import Stored


def held(replica: Replica) -> list[HeldEntry]:
    """Those with a change that this device does not have, by adoption or otherwise."""
    names, found = directory.person_names(replica), []
    for entry in (*entry_log.awaiting_review(replica), *restrictions.doubtful_entries(replica)):
        if edits := _missing_edits(replica, entry):
            texts = [edit.fields["text"] for edit, _ in edits if "text" in edit.fields]
            device, author = entry.header.author.hex(), names.get(entry.person, "unknown")
            found.append(HeldEntry(entry.id.hex(), replica.name, device, author, len(edits), texts))
    return found


def held_memories_of(replica: Replica, scope: Scope) -> list[MemoryRef]:
    """An end user's memories that are not shown, since their creation is held or blocked."""
    if not replica.can_write:
        return []
    ledger, space = replica.core.ledger, replica.space
    unshown = (
        chunk
        for chunk in chunks.held_creations(replica, restrictions.unaccepted(replica))
        # Anyone can sign a held creation under the id of a memory that is really someone else's.
        if chunk.memory
        and not ledger.state(space, chunk.memory)
        and not ledger.is_purged(space, chunk.memory)
    )
    creations = (e for chunk in unshown for e in contents.edits_of(replica, chunk) if e.creates)
    found = {edit.memory for edit in creations if contents.scope_of(edit) == scope}
    return [MemoryRef(0, space, memory) for memory in sorted(found)]


def name_end_users(replica: Replica) -> None:
    """Sends the end user of each memory that lives on without its held creation.

    A device that never gets that creation, or that runs 0.1.0, has no other way to know.
    """
    ledger, space = replica.core.ledger, replica.core.spaces.get(replica.space)
    for memory in sorted({chunk.memory or "" for chunk in chunks.held_creations(replica)}):
        if replica.role != "admin" and restrictions.ever_covered(replica, memory):
            continue
        naming = [s.edit for s in ledger.edits(space.id, memory) if "user" in s.edit.fields]
        if [edit.nonce for edit in naming] == [STAND_IN]:
            nonce = replica.core.random_bytes(8)
            ledger.write(
                replica.sql, space, replace(naming[0], time=naming[0].time + 1, nonce=nonce)
            )
            outbox.seal_waiting(replica)


def adopt(replica: Replica, id: bytes) -> int:
    """Writes the entry's changes again, in this person's name."""
    replica.require_writer()
    edits = _missing_edits(replica, _entry(replica, id))
    space = replica.core.spaces.get(replica.space)
    for item in edits:
        replica.core.ledger.adopt(replica.sql, space, [item])
    outbox.seal_waiting(replica)
    return len(edits)


def dismiss(replica: Replica, id: bytes) -> None:
    """Only on this device. The entry is kept, as a removal can still be overturned."""
    entry_log.update(replica, _entry(replica, id).sequence, reviewed=True)


def _entry(replica: Replica, id: bytes) -> Stored:
    entry = entry_log.find(replica, id)
    assert entry is not None
    return entry


def _missing_edits(replica: Replica, entry: Stored) -> list[tuple[Edit, bytes]]:
    ledger, space, missing = replica.core.ledger, replica.space, []
    for chunk in chunks.of_entry(replica, entry.id):
        if chunk.state == "open" and chunk.memory and not ledger.is_purged(space, chunk.memory):
            have = {signed.id for signed in ledger.edits(space, chunk.memory)}
            edits = contents.read(replica, entry, chunk.position).edits
            missing += [(edit, body) for edit, body in edits if edit_id(body) not in have]
    return missing
