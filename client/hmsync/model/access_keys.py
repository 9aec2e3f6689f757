"""Access keys, which let jobs into one company space."""

from typing import Literal

from msgspec import Struct

KeyRole = Literal["reader", "writer"]


class AccessKey(Struct, frozen=True):
    id: str  # its member's, as `member list` shows it
    name: str
    space: str
    role: str
    created_by: str


class NewAccessKey(AccessKey, frozen=True):
    key: str  # the secret, which nothing keeps or shows again

    def __repr__(self) -> str:
        return f"NewAccessKey({self.name!r} in {self.space!r})"
