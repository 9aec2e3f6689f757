"""Erases the entries of a space that an admin has deleted, by removing everyone from its roster.

The roster stays, to tell each device when it next asks. If a senior admin overturns the removal,
the devices find a shorter log, and fill it again.
"""

import asyncio

from hmsync_protocol.roster import Roster
from hmsync_relay.database.base import Database, Transaction
from hmsync_relay.errors import Refused
from hmsync_relay.storage import places, spaces
from hmsync_relay.storage.operating import PLACES_AT_ONCE
from hmsync_relay.storage.places import Log
from hmsync_relay.storage.spaces import Space


async def erase(database: Database, seen: Space, roster: Roster, caller: bytes, now: int) -> None:
    """`roster` is as of `seen`. Safe to repeat."""
    if not (roster.is_deleted and roster.was_admin(caller)):
        raise Refused("forbidden", "Only an admin erases a space, once it has no members.")
    while await _erase_newest(database, seen, now):
        await asyncio.sleep(0.01)  # Lets other spaces' writers in.
    await database.wipe_deleted()


async def _erase_newest(database: Database, seen: Space, now: int) -> bool:
    """Returns whether any are left. What is left is always a whole log."""
    async with database.write() as transaction:
        space = (await spaces.lock(transaction, [seen.id])).get(seen.id)
        if not space or space.records != seen.records:
            raise Refused("unavailable", "The space's roster has just changed.", retry_after=1)
        length = max(space.entries.position - PLACES_AT_ONCE, 0)
        space.entries = await places.truncate(transaction, space.id, Log.ENTRIES, length)
        if not length:
            await _erase_the_rest(transaction, space)
        await spaces.save(transaction, [space], now)
    return bool(length)


async def _erase_the_rest(transaction: Transaction, space: Space) -> None:
    for table in ("purges", "erasures", "invites"):
        await transaction.execute(f"DELETE FROM {table} WHERE space = $1", space.id)
    space.used = await places.cost(transaction, space.id)
