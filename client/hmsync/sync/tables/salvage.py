"""What a damaged database had sealed, and some relay had not yet been given."""

import apsw

from hmsync.storage.salvage import Sealed
from hmsync.sync.tables.relay_state import Kind

# A device also passes on others' entries. Those are not its own to sign again.
_OWN_UNSENT = f"""
    SELECT sequence FROM sync_unsent CROSS JOIN sync_entries AS e USING (sequence)
    CROSS JOIN spaces AS s ON s.id = e.space
    WHERE kind IN ({Kind.ENTRY:d}, {Kind.ERASURE:d}) AND e.person = s.me AND e.role IS NOT NULL
"""
_EDITED = f"""
    SELECT space, memory FROM sync_chunks CROSS JOIN sync_entries ON sequence = entry
    WHERE entry IN ({_OWN_UNSENT}) AND memory IS NOT NULL
"""
_PURGED = f"SELECT space, memory FROM sync_purges WHERE entry IN ({_OWN_UNSENT})"
_RECORDS = f"SELECT 1 FROM sync_unsent WHERE kind = {Kind.RECORD:d} LIMIT 1"


def sealed_but_unsent(connection: apsw.Connection) -> Sealed:
    return Sealed(
        edited=set(connection.execute(_EDITED)),
        purged=set(connection.execute(_PURGED)),
        has_roster_changes=bool(connection.execute(_RECORDS).get),
    )
