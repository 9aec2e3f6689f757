"""Builds the pages of one reply, within one budget of bytes."""

from msgspec.structs import replace

from hmsync_protocol.limits import PAGE_BYTES
from hmsync_protocol.messages import Cursor, Logged, Page, Refusal, SpaceReply, SpaceRequest
from hmsync_protocol.roster import Roster
from hmsync_relay.database.base import Database
from hmsync_relay.storage import invites, places
from hmsync_relay.storage.places import PLACE_BYTES, Log
from hmsync_relay.writing import Receipt

_NOT_MEMBER = Refusal("not_member", "This relay's roster for the space does not name this device.")
_REMOVED = Refusal("removed", "This device was removed, or its invite is used or expired.")


class Reading:
    def __init__(self, database: Database, caller: bytes, now: int) -> None:
        self._database = database
        self._caller = caller
        self._now = now
        self._budget = PAGE_BYTES

    async def reply(self, request: SpaceRequest, roster: Roster, receipt: Receipt) -> SpaceReply:
        """As much of the space as `roster` lets the caller read."""
        reply = SpaceReply(request.space, rejected=tuple(receipt.rejected))
        access = roster.access(self._caller, self._now)
        if access == "stranger":
            return replace(reply, refusal=_NOT_MEMBER)
        if access == "removed":
            page = await self._until_removal(request, roster.removed_by(self._caller))
            return replace(reply, refusal=_REMOVED, roster=page)
        records = await self._page(receipt, Log.RECORDS, request.roster_cursor)
        if access == "invited":
            refusal = _NOT_MEMBER if request.entries or request.invites else None
            return replace(reply, refusal=refusal, roster=records, invite=await self._box(request))
        if records and request.roster_cursor and not _reaches_end(request.roster_cursor, records):
            return replace(reply, roster=records)
        entries = await self._page(receipt, Log.ENTRIES, request.entry_cursor)
        return replace(reply, roster=records, entries=entries)

    async def _page(self, receipt: Receipt, log: Log, cursor: Cursor | None) -> Page | None:
        if cursor is None:
            return None
        end = receipt.after.end(log)
        own = [place.id for place in receipt.places if place.log is log]
        if cursor == receipt.before.end(log) and receipt.verbatim.issuperset(own):
            # Nobody else has written since the caller last looked, so no query is needed.
            self._budget -= PLACE_BYTES * len(own)
            return Page(tuple(map(Logged, own)), end.position, hash=end.hash)
        async with self._database.read() as reader:
            page = await places.page(
                reader, receipt.after.id, log, cursor, end.position, self._budget
            )
        return self._spent(page, receipt.verbatim)

    async def _until_removal(self, request: SpaceRequest, removal: bytes | None) -> Page | None:
        if not removal or request.roster_cursor is None:
            return None
        async with self._database.read() as reader:
            length = await places.position_of(reader, removal)
            page = await places.page(
                reader, request.space, Log.RECORDS, request.roster_cursor, length, self._budget
            )
        return self._spent(page, set())

    async def _box(self, request: SpaceRequest) -> bytes:
        if self._budget <= -PAGE_BYTES:
            return b""
        async with self._database.read() as reader:
            box = await invites.box(reader, request.space, self._caller)
        self._budget -= len(box)
        return box

    def _spent(self, page: Page, uploaded: set[bytes]) -> Page:
        items = tuple(Logged(p.id) if p.id in uploaded else p for p in page.items)
        self._budget -= sum(PLACE_BYTES + (p.item.size if p.item else 0) for p in items)
        return replace(page, items=items)


def _reaches_end(cursor: Cursor, page: Page) -> bool:
    return (0 if page.reset else cursor.position) + len(page.items) >= page.length
