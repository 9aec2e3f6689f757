"""What the two sides of a pairing are shown."""

from msgspec import Struct

from hmsync.model.sync_reports import Role


class PairingCode(Struct, frozen=True):
    code: str
    relay: str
    space: str
    role: Role | None  # None for a device of the inviter's own


class Offer(Struct, frozen=True):
    """From someone who has the words. The names are what they call themselves."""

    own_device: bool  # joining would make this device one of theirs
    name: str
    device_name: str


class Paired(Struct, frozen=True):
    """Who has joined, as the roster shows."""

    space: str
    name: str
    role: Role
    device: str
    device_name: str
