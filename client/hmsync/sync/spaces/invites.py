"""Invite codes, and the welcome that a relay keeps for whoever holds one."""

from typing import Annotated

from msgspec import Meta

from hmsync.model.errors import NotAllowed, UpgradeNeeded
from hmsync.model.memory import PERSONAL
from hmsync.model.sync_reports import Invitation
from hmsync.model.times import from_micros
from hmsync.sync import arguments
from hmsync.sync.errors import BadInvite, NotConnected
from hmsync.sync.formats import codes, sealing
from hmsync.sync.formats.keys import Keys, derive
from hmsync.sync.log import outbox, roster_log
from hmsync.sync.replica import Replica
from hmsync.sync.replicas import Replicas
from hmsync.sync.tables import relay_state
from hmsync_protocol import records, wire
from hmsync_protocol.records import Role
from hmsync_protocol.wire import Hash, Message

# The kind is there to be read: a code for a device hands all of `personal` to whoever made it.
DEVICE_PREFIX, TEAM_PREFIX = "hms1-device-", "hms1-team-"
PERSON_BYTES = 16

_SECRET_BYTES = 16
# In a code's relays, if there is only a folder. 0.1.0 quotes it to the user as a bad address.
_FOLDER = "folder: upgrade hmsync"
_LABEL = "invite welcome"
_COPY_AGAIN = "Copy the whole code again, or run `hmsync invite` for a new one."


class Code(Message, frozen=True, array_like=True):
    own_device: bool
    secret: Annotated[bytes, Meta(min_length=_SECRET_BYTES, max_length=_SECRET_BYTES)]
    space: Hash
    head: Hash  # the invite's own record, so a relay cannot show an older roster
    relays: Annotated[tuple[str, ...], Meta(min_length=1, max_length=64)]

    @property
    def addresses(self) -> tuple[str, ...]:
        return tuple(url for url in self.relays if url != _FOLDER)

    def keys(self) -> Keys:
        return Keys(derive(self.secret, "invite key"))


class Admission(Message, frozen=True):
    space: Hash
    name: str
    relays: tuple[str, ...]
    keys: tuple[bytes, ...]


class Welcome(Message, frozen=True):
    """The code's space first. For a person's own device, their other spaces follow."""

    spaces: Annotated[tuple[Admission, ...], Meta(min_length=1)]


def encode_code(code: Code) -> str:
    prefix = DEVICE_PREFIX if code.own_device else TEAM_PREFIX
    return prefix + codes.to_letters("invite code", code)


def decode_code(text: str) -> Code:
    """Case and white space, as from a wrapped line, do not matter."""
    text = "".join(text.split()).lower() if isinstance(text, str) else ""
    if not text.startswith("hms1-"):
        if text.startswith("hms") and text[3:4].isdigit() and text[4:5] == "-":
            raise UpgradeNeeded("The invite code is of a newer hmsync.", "Upgrade hmsync here.")
        raise BadInvite("That is not an invite code: one starts with hms1-.", _COPY_AGAIN)
    code = codes.from_letters("invite code", text.rpartition("-")[2], Code)
    if code is None or encode_code(code) != text:
        raise BadInvite("The invite code is mistyped or cut short.", _COPY_AGAIN)
    return code


def open_welcome(code: Code, box: bytes) -> Welcome:
    return wire.decode(sealing.open_box(code.secret, _LABEL, box), Welcome)


def target(replicas: Replicas, name: str, role: Role | None) -> tuple[int, Role | None]:
    """The space and role for `create`, from what the user named.

    Someone who has only joined company spaces gets their next device into those.
    """
    if name != PERSONAL or role is not None:
        return replicas.named(name), arguments.role(role or "writer")
    joined = replicas.read_each(lambda replica: replica.space if replica.active else None)
    if not replicas.personal_connected and (space := next(filter(None, joined), None)):
        return space, None
    return replicas.named(PERSONAL), None


def create(
    replicas: Replicas, space: int, role: Role | None, name: str | None, seconds: int
) -> Invitation:
    """With no role, for another device of this person. The code works once a relay has it."""
    random_bytes = replicas.core.random_bytes
    secret = random_bytes(_SECRET_BYTES)
    key = Keys(derive(secret, "invite key")).public
    with replicas.changing(space) as replica:
        check_may_invite(replica, role)
        # Relays judge the expiry, so it is by their clock.
        skew = next((link.state.skew for link in relay_state.of(replica) if link.state.skew), 0)
        expires = min(max(replicas.now() - skew + seconds, 0), wire.SECONDS_MAX)
        person = random_bytes(PERSON_BYTES) if role else replica.person
        if role and name:
            outbox.share(replica, ("person", person.hex(), name.encode()))
        terms = records.Invite(key, person, role or replica.role or "reader", expires)
        admissions = [_admit(replica, terms)]
        if role is None:
            admissions += _admit_to_other_spaces(replicas, space, terms)
        box = sealing.seal_box(secret, _LABEL, random_bytes(12), Welcome(tuple(admissions)))
        relay_state.add_invite(replica, key, box)
        relays = admissions[0].relays or (_FOLDER,)
        code = Code(role is None, secret, replica.id, replica.roster.heads[0], relays)
        until = from_micros(expires * 1_000_000)
        return Invitation(encode_code(code), replica.name, terms.role, until)


def reached_a_relay(replica: Replica, code: str) -> bool:
    kind, boxes = relay_state.Kind.INVITE, relay_state.invites(replica)
    place = kind, boxes.get(decode_code(code).keys().public)
    links = (link.id for link in relay_state.in_use(replica))
    return any(place not in relay_state.unsent(replica, n, kind, kind, len(boxes)) for n in links)


def check_may_invite(replica: Replica, role: Role | None) -> None:
    if not relay_state.urls(replica):
        raise NotConnected(f"{replica.name!r} has no relay.", "Run `hmsync relay add`.")
    if role and replica.personal:
        raise NotAllowed(
            "`personal` is for your own devices only.",
            "Leave out the role, or make a company space with `hmsync space create NAME`.",
        )
    if role and replica.role != "admin":
        raise NotAllowed(
            f"Only an admin of {replica.name!r} adds members.",
            "Ask one. For a device of your own, leave out --space and --role.",
        )


def _admit(replica: Replica, terms: records.Invite) -> Admission:
    roster_log.append(replica, terms)
    keys = tuple(replica.space_keys().values())
    return Admission(replica.id, replica.name, tuple(relay_state.addresses(replica)), keys)


def _admit_to_other_spaces(
    replicas: Replicas, first: int, terms: records.Invite
) -> list[Admission]:
    admissions = []
    for space in (each for each in replicas.company_spaces() if each != first):
        with replicas.changing(space) as other:
            if other.role and other.active:
                own = records.Invite(terms.key, other.person, other.role, terms.expires)
                admissions.append(_admit(other, own))
    return admissions
