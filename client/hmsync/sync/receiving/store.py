"""Step 2, store: keep an entry, judge whether it counts, and queue it for every relay."""

from collections.abc import Iterable

from hmsync.sync.formats.payloads import Note
from hmsync.sync.replica import Replica
from hmsync.sync.tables import (
    chunks,
    entry_graph,
    entry_log,
    purge_log,
    relay_state,
    restrictions,
    shared_settings,
)
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol import limits
from hmsync_protocol.entries import Entry


def entry(replica: Replica, new: Entry) -> Stored:
    """Its chunks are stored by the next step, with what they turn out to be about."""
    header = new.header
    stored = entry_log.add(replica, new, entry_graph.role_of(replica, new.id, header))
    if header.erases:
        chunks.add_named(replica, stored)
        _mark_named_dirty(replica, stored)
    if absent := {index for index, chunk in enumerate(new.item.chunks) if not chunk}:
        gaps = sorted(absent - chunks.named(replica, stored))
        chunks.add(replica, stored, [(index, "absent", None, False, b"") for index in gaps])
    entry_graph.link(replica, stored)
    relay_state.queue(replica, stored.kind, stored.sequence)
    for feature in set(header.needs) - limits.FEATURES:
        shared_settings.add(replica, stored, Note("needs", feature, 0))
    for cut in entry_graph.cuts_accepting(replica, new.id, header):
        accepted = entry_graph.accept(replica, cut, header.parents, header.author)
        if cut in replica.roster.records:
            rejudge(replica, accepted)
        else:  # the entry that switched review on
            restrictions.mark_dirty(replica, accepted)
    return stored


def rejudge(replica: Replica, sequences: Iterable[int]) -> None:
    """Holds the entries that no longer count, and releases those that now do."""
    for sequence in sorted(sequences):
        entry = entry_log.get(replica, sequence)
        role = entry_graph.role_of(replica, entry.id, entry.header)
        person = replica.person_of(entry.header.author).hex()
        if (role, person) != (entry.role, entry.person):
            entry_log.update(replica, sequence, role=role, person=person)
            replica.dirty.update(c.memory for c in chunks.of_entry(replica, entry.id) if c.memory)
            replica.dirty.update(purge_log.purged_by(replica, sequence))
            restrictions.follow(replica, sequence)
            _mark_named_dirty(replica, entry._replace(role=role))


def _mark_named_dirty(replica: Replica, entry: Stored) -> None:
    """Marks the memories whose chunks the entry erases. If it is held, they may come back."""
    for erasure in entry.header.erases:
        for chunk in chunks.of_entry(replica, erasure.entry):
            affected = chunk.state != "erased" or not entry.role
            if chunk.memory and affected and chunk.position in erasure.chunks:
                replica.dirty.add(chunk.memory)
    replica.request_maintenance()
