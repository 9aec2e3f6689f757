"""Step 1, verify: check what a relay served against its signatures and hashes."""

from hmsync.sync.replica import Replica
from hmsync.sync.tables import entry_log
from hmsync_protocol import entries
from hmsync_protocol.entries import Entry
from hmsync_protocol.wire import Item


def entry(replica: Replica, item: Item) -> tuple[Entry, list[int]]:
    """The entry less its damaged chunks, and their indexes. A bad header raises `Invalid`."""
    id = entries.entry_id(item.body)
    known = entry_log.find(replica, id)
    if known and known.signature == item.signature and len(item.chunks) == len(known.header.chunks):
        header = known.header
    else:
        header = entries.check_header(item, replica.id)
    damaged = list(entries.damaged_chunks(header, item))
    sound = tuple(b"" if index in damaged else chunk for index, chunk in enumerate(item.chunks))
    return Entry(id, header, Item(item.body, item.signature, sound)), damaged
