"""Each space's roster, kept in memory and checked against the end of its log on every use."""

from collections import OrderedDict
from functools import partial

from hmsync_protocol.limits import PAGE_BYTES
from hmsync_protocol.messages import Cursor, Logged
from hmsync_protocol.records import Record
from hmsync_protocol.roster import Roster
from hmsync_relay.admission import checked_record, resolved
from hmsync_relay.database.base import Database
from hmsync_relay.errors import Refused
from hmsync_relay.scheduling import Scheduler
from hmsync_relay.storage import places
from hmsync_relay.storage.places import Log
from hmsync_relay.storage.spaces import Space

CACHED_BYTES_MAX = 128 * 2**20
# A decoded record holds its bytes twice, and about this much in Python objects.
RECORD_OVERHEAD_BYTES = 2000


class Rosters:
    def __init__(self, database: Database, scheduler: Scheduler) -> None:
        self._database = database
        self._scheduler = scheduler
        self._cached: OrderedDict[bytes, tuple[Cursor, Roster, int]] = OrderedDict()
        self._cached_bytes = 0

    async def of(self, space: Space) -> Roster:
        """The roster as of `space.records`."""
        if space.id in self._cached:
            self._cached.move_to_end(space.id)
            cursor, roster, _ = self._cached[space.id]
            if cursor == space.records:
                return roster
        else:
            cursor, roster = Cursor(), Roster()
        logged = await self._read(space, cursor)
        # The space was refilled, or a repair has let in records that were held back.
        if logged is None or len(roster.records) != cursor.position:
            roster, logged = Roster(), await self._read(space, Cursor())
        if logged is None:
            raise Refused("unavailable", "The space is being changed. Try again.", retry_after=1)
        items = [place.item for place in logged if place.item]
        checked = await self._scheduler.each(partial(checked_record, space.id), items)
        # A damaged record is left out until a device, which is served it too, repairs it.
        records = [record for record in checked if isinstance(record, Record)]
        size = len(roster.records) + len(records)
        extended = await self._scheduler.resolve(size, lambda: resolved(roster.extended(records)))
        self.remember(space, extended)
        return extended

    def remember(self, space: Space, roster: Roster) -> None:
        size = sum(2 * r.item.size + RECORD_OVERHEAD_BYTES for r in roster.records.values())
        if space.id in self._cached:
            self._cached_bytes -= self._cached.pop(space.id)[2]
        self._cached[space.id] = (space.records, roster, size)
        self._cached_bytes += size
        while self._cached_bytes > CACHED_BYTES_MAX and len(self._cached) > 1:
            self._cached_bytes -= self._cached.popitem(last=False)[1][2]

    async def _read(self, space: Space, cursor: Cursor) -> list[Logged] | None:
        """The records from `cursor` to the space's end, or None if it does not lead there."""
        logged: list[Logged] = []
        length = space.records.position
        while cursor.position < length:
            async with self._database.read() as reader:
                page = await places.page(reader, space.id, Log.RECORDS, cursor, length, PAGE_BYTES)
            if page.reset or not page.items:
                return None
            logged += page.items
            for place in page.items:
                cursor = cursor.after(place.id)
        return logged if cursor == space.records else None
