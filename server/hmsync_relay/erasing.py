"""Carries purges out in short transactions, so that other writers get their turns in between."""

from hmsync_relay.database.base import Database, Transaction
from hmsync_relay.storage import erasures, places, purges, spaces
from hmsync_relay.storage.spaces import Space

ENTRIES_PER_STEP = 64
# A step rewrites about this much. Even the smallest entry counts for its share.
STEP_BYTES = 512 * 1024


async def finish(database: Database, id: bytes, now: int) -> None:
    """Erases all that the space's purges name. Safe to interrupt, and to run twice at once."""
    unfinished = True
    while unfinished:
        async with database.write() as transaction:
            space = (await spaces.lock(transaction, [id])).get(id)
            if space is None:
                return
            unfinished = await _step(transaction, space)
            await spaces.save(transaction, [space], now)


async def _step(transaction: Transaction, space: Space) -> bool:
    """Returns whether there may be more to do."""
    budget = STEP_BYTES
    while budget > 0 and (purge := await purges.unfinished(transaction, space.id)):
        named = purge.erases[purge.done : purge.done + ENTRIES_PER_STEP]
        sizes = await places.sizes(transaction, (erasure.entry for erasure in named))
        taken = []
        for erasure in named:
            if budget > 0:
                taken.append(erasure)
                budget -= max(sizes.get(erasure.entry, 0), STEP_BYTES // ENTRIES_PER_STEP)
        space.used -= await erasures.erase(transaction, space.id, taken)
        await purges.advance(transaction, purge, len(taken))
    return budget <= 0
