"""The people whom an application keeps memories for."""

from msgspec import Struct


class User(Struct, frozen=True):
    """An end user of one application. `memories` counts those of every status."""

    name: str
    namespace: str
    memories: int
