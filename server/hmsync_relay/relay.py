"""What a relay does, apart from HTTP. Its database, clock and randomness are passed in."""

import hmac
import secrets
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Self

from hmsync_protocol.messages import (
    Changed,
    SpaceList,
    SpaceReply,
    SpaceRequest,
    SyncReply,
    SyncRequest,
)
from hmsync_protocol.pairing import Mailbox, Step
from hmsync_protocol.roster import Roster
from hmsync_relay import deleting, erasing, pairing, writing
from hmsync_relay.admission import (
    Admission,
    admit_entry,
    admit_invite,
    admit_records,
    checked_entry,
    checked_record,
)
from hmsync_relay.database.base import Database
from hmsync_relay.errors import Refused
from hmsync_relay.reading import Reading
from hmsync_relay.rosters import Rosters
from hmsync_relay.scheduling import Scheduler
from hmsync_relay.sessions import Sessions
from hmsync_relay.storage import invites, mailboxes, operating, purges, schema, spaces, tokens
from hmsync_relay.storage.spaces import Space
from hmsync_relay.writing import Receipt, Upload

# Uploads are admitted before the space is locked, and again if its roster moved meanwhile.
ATTEMPTS_MAX = 10


class Relay:
    def __init__(
        self,
        database: Database,
        sessions: Sessions,
        token: str | None,
        clock: Callable[[], float],
        scheduler: type[Scheduler],
    ) -> None:
        self.database = database
        self.sessions = sessions
        self._token_hash = tokens.token_hash(token) if token else b""
        self._clock = clock
        self._scheduler = scheduler()
        self._find = self._scheduler.batched(self._find_all, lambda ids: len(ids) + 1)
        self._store = self._scheduler.batched(self._store_all, Upload.kilobytes)
        self._rosters = Rosters(database, self._scheduler)

    @classmethod
    async def open(
        cls,
        database: Database,
        *,
        token: str | None = None,
        clock: Callable[[], float] = time.time,
        random_bytes: Callable[[int], bytes] = secrets.token_bytes,
        scheduler: type[Scheduler] = Scheduler,
    ) -> Self:
        """`token` is a sign-up token to accept beside those in the database."""
        await schema.migrate(database, random_bytes)
        async with database.read() as reader:
            [(secret,)] = await reader.fetch("SELECT secret FROM relay")
        return cls(database, Sessions(secret, clock, random_bytes), token, clock, scheduler)

    async def sync(self, caller: bytes, request: SyncRequest) -> SyncReply:
        found, notice = await self._find([part.space for part in request.spaces])
        reading = Reading(self.database, caller, self._now())
        replies = []
        for part in request.spaces:
            try:
                roster, receipt = await self._take(caller, part, found.get(part.space))
                replies.append(await reading.reply(part, roster, receipt))
            except Refused as refused:
                replies.append(SpaceReply(part.space, refused.refusal))
        return SyncReply(tuple(replies), self._now(), notice)

    async def spaces(self, caller: bytes) -> SpaceList:
        async with self.database.read() as reader:
            return SpaceList(tuple(await spaces.of_member(reader, caller)))

    async def pair(self, caller: bytes, step: Step) -> Mailbox:
        return await pairing.take_step(self.database, caller, step, self._now())

    async def erase(self, caller: bytes, id: bytes) -> None:
        """Once it returns, this relay holds none of the space's entries."""
        if not (space := (await self._find([id]))[0].get(id)):
            return
        if space.deleted:  # Its operator's deletion may have been cut short.
            await operating.delete(self.database, id, self._now())
        else:
            roster = await self._rosters.of(space)
            await deleting.erase(self.database, space, roster, caller, self._now())

    async def lengths(self, ids: Collection[bytes]) -> dict[tuple[bytes, bytes], Changed]:
        """How long the spaces' logs are, by space and by each key that may be told."""
        async with self.database.read() as reader:
            return await spaces.lengths_by_member(reader, ids)

    async def sweep(self) -> None:
        """Delete what has expired, and finish any purge that a crash or a backup cut short."""
        async with self.database.write() as transaction:
            await invites.delete_expired(transaction, self._now())
            await mailboxes.delete_expired(transaction, self._now())
            unfinished = await purges.unfinished_spaces(transaction)
        for space in unfinished:
            await erasing.finish(self.database, space, self._now())
        await self.database.wipe_deleted()

    async def _take(
        self, caller: bytes, request: SpaceRequest, space: Space | None
    ) -> tuple[Roster, Receipt]:
        for _ in range(ATTEMPTS_MAX):
            if taken := await self._try_to_take(caller, request, space):
                return taken
            space = (await self._find([request.space]))[0].get(request.space)
        raise Refused("unavailable", "The space's roster keeps changing.", retry_after=1)

    async def _try_to_take(
        self, caller: bytes, request: SpaceRequest, space: Space | None
    ) -> tuple[Roster, Receipt] | None:
        if space and space.deleted:
            raise Refused("deleted", "This relay's operator has deleted the space.")
        token = None if space else await self._sign_up(request.token)
        space = space or Space(request.space)
        roster = await self._rosters.of(space) if not token else Roster()
        admission = await self._admit(roster, caller, request)
        if token and request.space not in admission.roster.records:
            raise Refused("roster", "A space is created from its first record, which is missing.")
        receipt: Receipt | None = Receipt(space, space)
        if admission.records or admission.entries or admission.invites:
            receipt = await self._store(Upload(space, admission, token))
        if receipt is None:
            return None
        if receipt.refusal:
            raise Refused(receipt.refusal.code, receipt.refusal.message)
        if receipt.after.records != space.records and len(roster.records) == space.records.position:
            self._rosters.remember(receipt.after, admission.roster)
        if admission.erasures:
            await erasing.finish(self.database, space.id, self._now())
            await self.database.wipe_deleted()
        receipt.rejected += admission.rejected
        return admission.roster, receipt

    async def _admit(self, roster: Roster, caller: bytes, request: SpaceRequest) -> Admission:
        each, now = self._scheduler.each, self._now()
        if request.records:
            records = await each(partial(checked_record, request.space), request.records)
            admit = partial(admit_records, roster, caller, records, now)
            admission = await self._scheduler.resolve(len(roster.records) + len(records), admit)
        else:
            admission = Admission(roster, roster.role(caller))
        if admission.role:
            for entry in await each(partial(checked_entry, request.space), request.entries):
                admit_entry(admission, caller, entry)
            for blob in request.invites:
                admit_invite(admission, caller, blob, now)
        return admission

    async def _sign_up(self, offered: str) -> str:
        """The name of the token, if it may create a space."""
        if not offered:
            raise Refused("unknown_space", "This relay does not hold the space.")
        if hmac.compare_digest(tokens.token_hash(offered), self._token_hash):
            return tokens.ENVIRONMENT
        async with self.database.read() as reader:
            token = await tokens.find(reader, offered)
        if token is None or token.revoked is not None:
            raise Refused("token", "The sign-up token is wrong, or has been revoked.")
        if token.spaces >= token.spaces_max:
            raise Refused("token", f"The sign-up token has made all its {token.spaces_max} spaces.")
        return token.name

    async def _find_all(self, asked: Sequence[list[bytes]]) -> list[tuple[dict[bytes, Space], str]]:
        async with self.database.read() as reader:
            found = await spaces.find(reader, {id for ids in asked for id in ids}, self._now())
        return [found] * len(asked)

    async def _store_all(self, uploads: Sequence[Upload]) -> list[Receipt | None]:
        return await writing.store(self.database, uploads, self._now())

    def _now(self) -> int:
        return int(self._clock())
