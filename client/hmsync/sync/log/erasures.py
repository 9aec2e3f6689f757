"""Keeping relays' erasures in step with the purges that this device accepts."""

import json
from itertools import groupby

from hmsync.sync.formats.payloads import Copy
from hmsync.sync.log import outbox, purges
from hmsync.sync.log.outbox import Outgoing
from hmsync.sync.receiving import decrypt
from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log
from hmsync_protocol.entries import Erasure

_NAMERS = (
    "SELECT 1 FROM sync_named AS n CROSS JOIN sync_entries AS namer ON namer.sequence = n.entry"
    " WHERE n.space = e.space AND n.id = e.id AND n.position = c.position"
)
_IS_NAMED = f"EXISTS ({_NAMERS})"
_CHUNKS = "sync_chunks AS c CROSS JOIN sync_entries AS e ON e.sequence = c.entry"


def follow_local_purge(replica: Replica) -> None:
    purges.announce_waiting(replica)
    purges.settle(replica)
    if replica.can_write:
        outbox.publish_erasures(replica, pending_erasures(replica))


def pending_erasures(replica: Replica) -> list[Erasure]:
    """The chunks that this device has erased, and that no current writer has told relays to.

    A relay ignores anyone else, so their erasures are repeated.
    """
    roster = replica.roster
    writers = [key.hex().upper() for key in roster.current if roster.role(key) != "reader"]
    by_a_writer = "namer.role IS NOT NULL AND hex(namer.author) IN (SELECT value FROM json_each(?))"
    rows = replica.sql.execute(
        f"SELECT e.id, c.position FROM {_CHUNKS} WHERE state != 'open' AND state = 'erased'"
        f" AND e.space = ? AND NOT EXISTS ({_NAMERS} AND {by_a_writer})"
        " ORDER BY c.entry, c.position",
        (replica.space, json.dumps(writers)),
    )
    by_entry = groupby(rows, lambda row: row[0])
    return [Erasure(id, tuple(index for _, index in group)) for id, group in by_entry]


def republish_wrongly_erased(replica: Replica) -> None:
    rows = list(
        replica.sql.execute(
            "SELECT DISTINCT c.entry, c.position, c.memory FROM sync_named AS n"
            " CROSS JOIN sync_entries AS e ON e.id = n.id AND e.space = n.space"
            " CROSS JOIN sync_chunks AS c ON c.entry = e.sequence AND c.position = n.position"
            " WHERE n.space = ? AND c.state = 'open' AND c.copy_of IS NULL AND e.role IS NOT NULL",
            (replica.space,),
        )
    )
    copies = (_copy(replica, *row) for row in rows)
    outbox.publish(replica, filter(None, copies))


def _copy(replica: Replica, sequence: int, index: int, memory: str | None) -> Outgoing | None:
    """None if a copy is already out, or if the chunk is only waiting for its grace to end."""
    entry, place = entry_log.get(replica, sequence), (sequence, index)
    copied = replica.sql.execute(
        f"SELECT 1 FROM {_CHUNKS} WHERE copy_of = ? AND state = 'open' AND NOT {_IS_NAMED} LIMIT 1",
        (decrypt.copy_address(entry.id, index),),
    ).get
    listed = "SELECT source FROM sync_sources WHERE entry = ? AND position = ?"
    sources = tuple(source for (source,) in replica.sql.execute(listed, place))
    hidden = memory and replica.core.ledger.is_purged(replica.space, memory)
    if copied or hidden or any(purges.direct_state(replica, source) for source in sources):
        return None
    body = replica.sql.execute(
        "SELECT body FROM sync_chunks WHERE entry = ? AND position = ?", place
    )
    return Outgoing(Copy(entry.id, index, body.get), memory, sources)
