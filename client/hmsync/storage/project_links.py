"""The projects that the person has agreed, on this device, to share with a company space."""

import apsw
from msgspec import Struct

from hmsync.storage import local_values

_NAME = "project links"


class Link(Struct, frozen=True):
    space: str  # its shared id, in hex; empty if the person has declined
    since: int  # nothing that was learned earlier is sent


def read(connection: apsw.Connection) -> dict[str, Link]:
    """By project."""
    return local_values.get(connection, _NAME, dict[str, Link]) or {}


def put(connection: apsw.Connection, project: str, link: Link) -> None:
    local_values.put(connection, _NAME, read(connection) | {project: link})
