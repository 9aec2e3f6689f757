"""Access keys. Each is a member with one device, whose seed is in the key.

Every job is a copy of that device, so a job adds nothing to the roster.
"""

import shlex
from typing import Annotated

from msgspec import Meta

from hmsync.model.access_keys import AccessKey, KeyRole, NewAccessKey
from hmsync.model.errors import InvalidInput, NotAllowed, UpgradeNeeded
from hmsync.storage.home import ACCESS_KEY_VARIABLE
from hmsync.sync.errors import AccessKeyRefused, NotConnected
from hmsync.sync.formats import codes
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import outbox, roster_log, space_keys
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import SEED_BYTES
from hmsync.sync.spaces import directory
from hmsync.sync.spaces.invites import PERSON_BYTES
from hmsync.sync.tables import relay_state
from hmsync_protocol import records, wire
from hmsync_protocol.wire import Hash, Message

PREFIX = "hms1-key-"

_INVITE_SECONDS = 24 * 3600
_COPY_AGAIN = "Copy the whole key again, or make another with `hmsync access-key create`."


class Secret(Message, frozen=True, array_like=True):
    seed: Annotated[bytes, Meta(min_length=SEED_BYTES, max_length=SEED_BYTES)]
    space: Hash
    relays: Annotated[tuple[str, ...], Meta(min_length=1, max_length=64)]

    def __repr__(self) -> str:
        return f"Secret({self.space.hex()[:12]})"


def encode(secret: Secret) -> str:
    return PREFIX + codes.to_letters("access key", secret)


def decode(text: str) -> Secret:
    """White space and quotes, as a pasted secret may have, do not matter. No error repeats it."""
    text = "".join(text.split()).strip("\"'").lower()
    if not text.startswith(PREFIX):
        if text.startswith("hms") and text[4:9] == "-key-":
            raise UpgradeNeeded("The access key is of a newer hmsync.", "Upgrade hmsync here.")
        problem = f"{ACCESS_KEY_VARIABLE} holds no access key: one starts with {PREFIX}."
        raise AccessKeyRefused(problem, _COPY_AGAIN)
    if (secret := codes.from_letters("access key", text.removeprefix(PREFIX), Secret)) is None:
        problem = f"The access key in {ACCESS_KEY_VARIABLE} is mistyped or cut short."
        raise AccessKeyRefused(problem, _COPY_AGAIN)
    return secret


def create(replica: Replica, role: KeyRole, name: str, now: int) -> NewAccessKey:
    """Invites the new member and joins as it, in one step, so that no invite is left open."""
    relays = _relays_for_key(replica, name)
    device, invite = (Keys(replica.core.random_bytes(SEED_BYTES)) for _ in range(2))
    person = _person_for(device.public)
    roster_log.append(replica, records.Invite(invite.public, person, role, now + _INVITE_SECONDS))
    roster_log.append(replica, records.Join(device.identity), invite)
    roster_log.append(replica, records.Remove((invite.public,)))
    space_keys.supply_missing(replica)
    label = name.encode()
    outbox.share(replica, ("person", person.hex(), label), ("device", device.public.hex(), label))
    creator = directory.person_names(replica).get(replica.person.hex(), "")
    key = encode(Secret(device.seed, replica.id, relays))
    return NewAccessKey(person.hex(), name, replica.name, role, creator, key)


def listed(replica: Replica) -> list[AccessKey]:
    """Those that have not been revoked, oldest first."""
    membership, names = replica.roster.membership, directory.person_names(replica)
    found = []
    for invitation in membership.invitations.values():
        person, device = invitation.terms.person, invitation.used_by
        if device and person == _person_for(device) and not membership.people[person].removed_by:
            id, creator = person.hex(), replica.person_of(invitation.inviter).hex()
            role = membership.people[person].role
            found.append(
                AccessKey(id, names.get(id, id), replica.name, role, names.get(creator, creator))
            )
    return found


def find(replica: Replica, given: str) -> str:
    """The member's id, from a key's name or id. It never finds a person."""
    names = {key.id: key.name for key in listed(replica)}
    return directory.pick(names, given, "access key", "hmsync access-key list")


def _person_for(device: bytes) -> bytes:
    """Other members' ids are random, so the roster alone shows which members are access keys."""
    return wire.digest("access key person", device)[:PERSON_BYTES]


def _relays_for_key(replica: Replica, name: str) -> tuple[str, ...]:
    """Raises unless this device may add a key of that name."""
    if replica.role != "admin":
        raise NotAllowed(f"Only an admin of {replica.name!r} makes access keys.", "Ask one.")
    if any(member.name == name for member in directory.members(replica)):
        raise InvalidInput(
            f"{replica.name!r} already has a member or key named {name!r}.",
            "Choose another name, or revoke that key first.",
        )
    relays = tuple(url for url in relay_state.urls(replica) if url.startswith("http"))
    if not relays:
        raise NotConnected(
            f"{replica.name!r} has no relay that a job could reach.",
            f"Run `hmsync relay add URL --space {shlex.quote(replica.name)}`.",
        )
    return relays
