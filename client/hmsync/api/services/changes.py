"""Tells a front end that stays open when it should read again."""

from hmsync.api.base import Calls

# Each is answered from the end of an index, or from a small table.
_MARKS = """SELECT
    (SELECT hex(id) FROM edits ORDER BY sequence DESC LIMIT 1),
    (SELECT count(*) FROM tombstones),
    (SELECT count(*) FROM doubts),
    (SELECT max(slept_at) FROM sleeps),
    (SELECT max(sequence) FROM shown)
"""


def change_marker(store: Calls) -> str:
    """A text that differs after any process or device has written. It syncs first."""
    from hmsync.sync.tables import entry_log

    store._owner_device()
    with store._synced_device().core.db.read() as connection:
        return "-".join(map(str, (*connection.execute(_MARKS).get, entry_log.newest(connection))))
