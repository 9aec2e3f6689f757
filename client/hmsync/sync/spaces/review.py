"""Entries that a removal or demotion did not accept, and what a member can do with them."""

from hmsync.model.edits import edit_id
from hmsync.model.errors import NotAllowed
from hmsync.storage.ledger import Received
from hmsync.sync.log import contents, outbox
from hmsync.sync.replica import Replica
from hmsync.sync.reports import HeldEntry
from hmsync.sync.spaces import directory
from hmsync.sync.tables import entry_log
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol.wire import Invalid


def held(replica: Replica) -> list[HeldEntry]:
    """Those with a change that this device does not have, by adoption or otherwise."""
    query = (
        "SELECT sequence FROM sync_entries WHERE space = ? AND role IS NULL AND NOT reviewed"
        " ORDER BY sequence"
    )
    names, found = directory.person_names(replica), []
    for (sequence,) in list(replica.sql.execute(query, (replica.space,))):
        entry = entry_log.get(replica, sequence)
        if edits := _missing_edits(replica, entry):
            texts = [item.edit.fields["text"] for item in edits if "text" in item.edit.fields]
            device, author = entry.header.author.hex(), names.get(entry.person, "unknown")
            found.append(HeldEntry(entry.id.hex(), replica.name, device, author, len(edits), texts))
    return found


def adopt(replica: Replica, id: bytes) -> int:
    """Writes the entry's changes again, in this person's name."""
    if not replica.can_write:
        raise NotAllowed(f"This device cannot write in {replica.name!r}.", "Ask a writer to.")
    entry = entry_log.find(replica, id)
    assert entry is not None
    edits = _missing_edits(replica, entry)
    space = replica.core.spaces.get(replica.space)
    for item in edits:
        replica.core.ledger.adopt(replica.sql, space, [(item.edit, item.body)])
    outbox.seal_waiting(replica)
    return len(edits)


def dismiss(replica: Replica, id: bytes) -> None:
    """Only on this device. The entry is kept, as a removal can still be overturned."""
    replica.sql.execute("UPDATE sync_entries SET reviewed = 1 WHERE id = ?", (id,))


def _missing_edits(replica: Replica, entry: Stored) -> list[Received]:
    ledger, missing = replica.core.ledger, []
    places = list(
        replica.sql.execute(
            "SELECT position, memory FROM sync_chunks WHERE entry = ? AND state = 'open'"
            " AND memory IS NOT NULL ORDER BY position",
            (entry.sequence,),
        )
    )
    for index, memory in places:
        try:
            edits = contents.edits_in(
                contents.changes_at(replica, entry, index), memory, entry.person
            )
        except Invalid:
            continue  # `doctor` counts it among the malformed
        if not ledger.is_purged(replica.space, memory):
            have = {signed.id for signed in ledger.edits(replica.space, memory)}
            missing += [item for item in edits if edit_id(item.body) not in have]
    return missing
