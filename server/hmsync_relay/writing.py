"""Stores admitted uploads: any number, for any spaces, in one durable transaction."""

from collections.abc import Sequence
from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from hmsync_protocol.entries import Entry, chunk_hash
from hmsync_protocol.limits import ITEM_BYTES_MAX
from hmsync_protocol.messages import Changed, Refusal, Rejected
from hmsync_protocol.wire import Item
from hmsync_relay.admission import Admission
from hmsync_relay.database.base import Database, Transaction
from hmsync_relay.storage import erasures, invites, places, purges, spaces, tokens
from hmsync_relay.storage.places import PLACE_BYTES, Log, Place
from hmsync_relay.storage.purges import Purge
from hmsync_relay.storage.spaces import Space

# A full space must still be able to purge and to remove people, so those may exceed its quota
# by this much. Admins get twice as much, in case it is a member who has used the first share.
HEADROOM_BYTES = 8_000_000

_TOO_LARGE = Refusal("too_large", "With all its chunks, the entry is too large.")


class Upload(Struct, frozen=True):
    """Admitted against `seen`. `token` names the sign-up token, if the space is to be created."""

    seen: Space
    admission: Admission
    token: str | None

    def kilobytes(self) -> int:
        admission = self.admission
        sizes = [record.item.size for record in admission.records]
        sizes += [entry.item.size for entry in admission.entries]
        sizes += [len(blob.box) for blob, _ in admission.invites]
        return sum(sizes) // 1000 + len(sizes)


class Receipt(Struct):
    """`before` and `after` are the space on either side of this upload's `places`."""

    before: Space
    after: Space
    places: list[Place] = []
    rejected: list[Rejected] = []
    # Ids whose items the relay now holds exactly as they were uploaded.
    verbatim: set[bytes] = set()
    # Set if nothing at all was stored.
    refusal: Refusal | None = None


async def store(database: Database, uploads: Sequence[Upload], now: int) -> list[Receipt | None]:
    """None for an upload whose space's roster, or token, has changed since it was admitted."""
    async with database.write() as transaction:
        batch = _Batch(transaction, now)
        await batch.load(uploads)
        receipts = [await batch.take(upload) for upload in uploads]
        await batch.save()
    if batch.deleted_invites:
        await database.wipe_deleted()
    return receipts


class _Batch:
    def __init__(self, transaction: Transaction, now: int) -> None:
        self._transaction = transaction
        self._now = now
        self._places: list[Place] = []
        self._purges: list[Purge] = []
        self.deleted_invites = False

    async def load(self, uploads: Sequence[Upload]) -> None:
        await self._create(sorted({(u.seen.id, u.token) for u in uploads if u.token}))
        entries = {entry.id for upload in uploads for entry in upload.admission.entries}
        records = {record.id for upload in uploads for record in upload.admission.records}
        self._spaces = await spaces.lock(self._transaction, {u.seen.id for u in uploads})
        self._held = await places.held(self._transaction, entries | records)
        self._erased = await erasures.find(self._transaction, entries)

    async def take(self, upload: Upload) -> Receipt | None:
        space = self._spaces.get(upload.seen.id)
        if not space or space.deleted or space.records != upload.seen.records:
            return None
        receipt = Receipt(copy(space), space)
        admin = upload.admission.role == "admin"
        ceiling = space.quota + HEADROOM_BYTES * (2 if admin else 1)
        await self._take_records(receipt, upload.admission, ceiling)
        if receipt.refusal:
            return receipt
        for entry in upload.admission.entries:
            erases = upload.admission.erasures.get(entry.id)
            if self._take_entry(receipt, entry, ceiling if erases else space.quota) and erases:
                self._purges.append(Purge(space.id, entry.id, erases))
        await self._take_invites(receipt, upload.admission, ceiling)
        return replace(receipt, after=copy(space))

    async def save(self) -> None:
        await places.append(self._transaction, self._places)
        await purges.add(self._transaction, self._purges)
        if grown := [self._spaces[id] for id in sorted({place.space for place in self._places})]:
            await spaces.save(self._transaction, grown, self._now)
            await self._transaction.announce(
                [Changed(s.id, s.records.position, s.entries.position) for s in grown]
            )

    async def _create(self, wanted: Sequence[tuple[bytes, str]]) -> None:
        """Spaces are counted under their token's lock, so that no race takes it past its limit."""
        for token in sorted({token for _, token in wanted}):
            await tokens.lock(self._transaction, token)
        for id, token in wanted:
            if await tokens.may_create(self._transaction, token):
                await spaces.create(self._transaction, id, token, self._now)

    async def _take_records(self, receipt: Receipt, admission: Admission, ceiling: int) -> None:
        """All or none, since they build on each other and the rest was admitted under them."""
        space, roster = receipt.after, admission.roster
        fresh = [r for r in admission.records if self._held.get(r.id) != r.item]
        receipt.verbatim.update(record.id for record in admission.records)
        if not fresh:
            return
        if space.used + sum(self._cost(r.id, r.item) for r in fresh) > ceiling:
            receipt.refusal = _over_quota(space)
            return
        for record in fresh:
            self._append(receipt, Log.RECORDS, record.id, record.item)
        await spaces.set_members(self._transaction, space.id, set(roster.current))
        still_open = {key for key, invite in roster.membership.invitations.items() if invite.open}
        self.deleted_invites |= await invites.keep_only(self._transaction, space.id, still_open)

    def _take_entry(self, receipt: Receipt, entry: Entry, ceiling: int) -> bool:
        space, held = receipt.after, self._held.get(entry.id)
        item = erasures.without(_merged(entry, held), self._erased.get((space.id, entry.id), 0))
        if item != held:
            if held and item.size > ITEM_BYTES_MAX:
                receipt.rejected.append(Rejected(entry.id, _TOO_LARGE))
                return False
            if space.used + self._cost(entry.id, item) > ceiling:
                receipt.rejected.append(Rejected(entry.id, _over_quota(space)))
                return False
            self._append(receipt, Log.ENTRIES, entry.id, item)
        if item == entry.item:
            receipt.verbatim.add(entry.id)
        return True

    async def _take_invites(self, receipt: Receipt, admission: Admission, ceiling: int) -> None:
        space = receipt.after
        for blob, expires in admission.invites:
            sizes = await invites.sizes(self._transaction, space.id) | {blob.key: len(blob.box)}
            if space.used + sum(sizes.values()) > ceiling:
                receipt.rejected.append(Rejected(blob.key, _over_quota(space)))
            else:
                await invites.put(self._transaction, space.id, blob, expires)

    def _cost(self, id: bytes, item: Item) -> int:
        return PLACE_BYTES + item.size - (self._held[id].size if id in self._held else 0)

    def _append(self, receipt: Receipt, log: Log, id: bytes, item: Item) -> None:
        space = receipt.after
        if log is Log.RECORDS:
            cursor = space.records = space.records.after(id)
        else:
            cursor = space.entries = space.entries.after(id, item.chunks)
        space.used += self._cost(id, item)
        place = Place(space.id, log, cursor, id, item, repair=id in self._held)
        self._held[id] = item
        self._places.append(place)
        receipt.places.append(place)


def _merged(entry: Entry, held: Item | None) -> Item:
    """The upload, plus the sound chunks that the relay holds and the upload lacks."""
    if held is None or len(held.chunks) != len(entry.item.chunks):
        return entry.item
    chunks = zip(entry.item.chunks, held.chunks, entry.header.chunks, strict=True)
    kept = (new or (old if chunk_hash(old) == signed else b"") for new, old, signed in chunks)
    return replace(entry.item, chunks=tuple(kept))


def _over_quota(space: Space) -> Refusal:
    return Refusal(
        "quota",
        f"The space holds {space.used:,} bytes on this relay, and its quota is {space.quota:,}. "
        "Ask the relay's operator to raise it, or purge memories.",
    )
