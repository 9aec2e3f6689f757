"""Mailboxes for pairing. They are in the database, so the two devices may reach different nodes."""

import secrets

from hmsync_protocol import pairing
from hmsync_protocol.pairing import Mailbox
from hmsync_relay.database.base import Database, Transaction
from hmsync_relay.errors import Refused
from hmsync_relay.storage import mailboxes, spaces

# Ended ones count until they expire, so these also limit how fast mailboxes can be opened.
PER_SPACE_MAX = 30
MAILBOXES_MAX = 5000
# Numbers stay short enough to say, and at least nine in ten are unused.
_NUMBERS_MIN = 99
_NUMBERS_PER_MAILBOX = 10


async def take_step(database: Database, caller: bytes, step: pairing.Step, now: int) -> Mailbox:
    if isinstance(step, pairing.Read):
        async with database.read() as reader:
            return await mailboxes.find(reader, step.number, caller, now)
    async with database.write() as transaction:
        match step:
            case pairing.Open():
                return await _open(transaction, caller, step, now)
            case pairing.Claim():
                await mailboxes.claim(transaction, step.number, caller, now)
            case pairing.Send():
                await mailboxes.send(transaction, caller, step)
            case pairing.End():
                await mailboxes.end(transaction, caller, step)
        return await mailboxes.find(transaction, step.number, caller, now)


async def _open(transaction: Transaction, caller: bytes, step: pairing.Open, now: int) -> Mailbox:
    if step.space not in await spaces.of_member(transaction, caller):
        raise Refused("not_member", "Only a member of a space on this relay may open a mailbox.")
    await spaces.lock(transaction, [step.space])  # so that no race takes it past its limit
    await mailboxes.delete_expired(transaction, now)
    total, of_space = await mailboxes.count(transaction, step.space)
    if total >= MAILBOXES_MAX or of_space >= PER_SPACE_MAX:
        raise Refused("rate", "Too many pairings have been started.", pairing.LIFE_SECONDS)
    while True:
        number = 1 + secrets.randbelow(max(_NUMBERS_MIN, _NUMBERS_PER_MAILBOX * total))
        if await mailboxes.add(transaction, number, caller, step, now):
            return Mailbox(number, "open", pairing.OFFER)
