"""Quick looks at whether this device has anything for a relay. They load no roster."""

from hmsync.sync.replicas import Replicas
from hmsync.sync.tables import vector_sync
from hmsync.sync.tables.relay_state import LinkState
from hmsync_protocol import wire

_HOLD_SECONDS_MAX = 3600


def exists(replicas: Replicas, url: str) -> bool:
    core = replicas.core
    with core.db.read() as sql:
        links = list(
            sql.execute(
                "SELECT space, read_only IS NULL,"
                " EXISTS (SELECT 1 FROM sync_unsent WHERE link = l.id)"
                " FROM sync_links AS l JOIN spaces ON spaces.id = space WHERE url = ?",
                (url,),
            )
        )
        for space, writable, unsent in links:
            fresh = core.ledger.has_waiting(space) or vector_sync.any_computed(sql, space)
            if unsent or (writable and fresh):
                return True
    return False


def seconds_to_hold(replicas: Replicas, url: str) -> int:
    """What is left of a Retry-After that another process was given."""
    with replicas.core.db.read() as sql:
        states = list(sql.execute("SELECT state FROM sync_links WHERE url = ?", (url,)))
    until = max((wire.decode(state, LinkState).not_before for (state,) in states), default=0)
    left = until - replicas.now()
    return left if 0 < left <= _HOLD_SECONDS_MAX else 0
