"""Taking entries in, from relays and from this device alike: storing and judging them."""

from collections.abc import Iterable, Mapping

from hmsync.sync.formats import payloads
from hmsync.sync.receiving import decrypt
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_graph, entry_log, relay_state
from hmsync.sync.tables.entry_log import Stored
from hmsync_protocol import limits
from hmsync_protocol.entries import Entry


def take(replica: Replica, entry: Entry, written: Mapping[int, bool] | None = None) -> Stored:
    """Stores a new entry whose present chunks are sound, and queues it for every relay.

    `written` has the chunks whose edits this device made, and whether each creates its memory.
    """
    header = entry.header
    stored = entry_log.add(replica, entry, entry_graph.role_of(replica, entry.id, header))
    entry_graph.link(replica, stored)
    relay_state.queue(replica, stored.kind, stored.sequence)
    for feature in set(header.needs) - limits.FEATURES:
        decrypt.keep_note(replica, stored, payloads.Note("needs", feature, 0))
    present = {index: chunk for index, chunk in enumerate(entry.item.chunks) if chunk}
    decrypt.add_chunks(replica, stored, present, written)
    for cut in entry_graph.cuts_accepting(replica, entry.id, header):
        rejudge(replica, entry_graph.accept(replica, cut, header.parents, header.author))
    decrypt.apply_copies_of(replica, stored)
    _unsettle_named(replica, stored)
    return stored


def reopen(replica: Replica, state: str) -> None:
    """Tries again the chunks that lacked a key ('locked') or needed an upgrade ('newer')."""
    waiting = "entry = :entry AND state != 'open' AND state = :state"
    entries = list(
        replica.sql.execute(
            "SELECT DISTINCT entry FROM sync_chunks CROSS JOIN sync_entries ON sequence = entry"
            " WHERE state != 'open' AND state = ? AND space = ? ORDER BY entry",
            (state, replica.space),
        )
    )
    for (sequence,) in entries:
        entry = entry_log.get(replica, sequence)
        if replica.space_key(entry.header.key):
            query = f"SELECT position, body FROM sync_chunks WHERE {waiting}"
            bodies = dict(replica.sql.execute(query, {"entry": sequence, "state": state}))
            decrypt.add_chunks(replica, entry, bodies)


def rejudge(replica: Replica, sequences: Iterable[int]) -> None:
    """Holds entries that no longer count, and releases those that now do."""
    for sequence in sorted(sequences):
        entry = entry_log.get(replica, sequence)
        role = entry_graph.role_of(replica, entry.id, entry.header)
        person = replica.person_of(entry.header.author).hex()
        if (role, person) != (entry.role, entry.person):
            replica.sql.execute(
                "UPDATE sync_entries SET role = ?, person = ? WHERE sequence = ?",
                (role, person, sequence),
            )
            touched = replica.sql.execute(
                "SELECT memory FROM sync_chunks WHERE entry = :entry AND memory IS NOT NULL"
                " UNION SELECT memory FROM sync_purges WHERE entry = :entry",
                {"entry": sequence},
            )
            replica.dirty.update(memory for (memory,) in touched)
            _unsettle_named(replica, entry._replace(role=role))
            replica.request_maintenance()


def _unsettle_named(replica: Replica, entry: Stored) -> None:
    query = (
        "SELECT memory FROM sync_entries CROSS JOIN sync_chunks ON entry = sequence"
        " WHERE id = ? AND position = ? AND memory IS NOT NULL AND (state != 'erased' OR ?)"
    )
    for erasure in entry.header.erases:
        for index in erasure.chunks:
            if memory := replica.sql.execute(query, (erasure.entry, index, not entry.role)).get:
                replica.dirty.add(memory)
