"""Keeping what was purged while `personal` was not connected from acting in the space it enters.

Imports give the same ids on every device, so such a purge would erase other devices' memories. Its
tombstone stays here, unpublished, and gives way if the space has the memory (`receiving/apply.py`).
"""

from hmsync.storage import local_values, outgoing
from hmsync.storage.core import Core
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.replica import Replica
from hmsync.sync.tables import purge_log

_OUTSIDE = "sync.purged outside"


def on_leaving(personal: Replica) -> None:
    """Notes the purges that were made in this space and not sent: on a return, they still count."""
    waiting = outgoing.take_purges(personal.sql, PERSONAL_ID)
    if unsent := sorted({*waiting, *purge_log.unsent(personal)}):
        local_values.put(personal.sql, _unsent_key(personal.id), unsent)


def on_entering(core: Core, space_id: bytes) -> None:
    with core.ledger.batch() as sql:
        purged = set(outgoing.take_purges(sql, PERSONAL_ID))
        inside = purged.intersection(local_values.get(sql, _unsent_key(space_id), list[str]) or ())
        for memory in sorted(inside):
            core.ledger.replace(PERSONAL_ID, memory, [])  # drops the tombstone, to queue it anew
            core.ledger.tombstone(PERSONAL_ID, memory, waiting=True)
        local_values.delete(sql, _unsent_key(space_id))
        local_values.put(sql, _OUTSIDE, sorted(purged - inside))


def take_remarks(core: Core) -> list[str]:
    """After the first sync: what to tell the user of the purged memories that have come back."""
    with core.db.write() as sql:
        outside = local_values.get(sql, _OUTSIDE, list[str]) or []
        local_values.delete(sql, _OUTSIDE)
        back = sum(not core.ledger.is_purged(PERSONAL_ID, memory) for memory in outside)
    remark = (
        f"Your other devices hold {back:,} of the memories that you purged here before connecting,"
        " so they are back. Purge them again to erase them everywhere."
    )
    return [remark] if back else []


def _unsent_key(space_id: bytes) -> str:
    return f"sync.unsent purges {space_id.hex()}"
