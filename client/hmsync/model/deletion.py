"""What came of deleting a space."""

from msgspec import Struct


class Leftover(Struct, frozen=True):
    """A relay that may still hold a deleted space's encrypted entries."""

    url: str
    problem: str  # ends with the next step


class Deletion(Struct, frozen=True):
    """While any relay is `unconfirmed`, this device keeps the space, so that it can ask again."""

    space: str
    erased: list[str]  # relays that have confirmed
    unconfirmed: list[Leftover]
    out_of_reach: list[Leftover]  # folders and former relays, which cannot be asked
