"""Invite codes and access keys as text: base32 of a message, and of four bytes that check it."""

import base64
from typing import TypeVar

from hmsync_protocol import wire
from hmsync_protocol.wire import Invalid, Message

T = TypeVar("T", bound=Message)

_CHECK_BYTES = 4


def to_letters(label: str, message: Message) -> str:
    data = wire.encode(message)
    checked = data + wire.digest(label, data)[:_CHECK_BYTES]
    return base64.b32encode(checked).decode().rstrip("=").lower()


def from_letters(label: str, letters: str, shape: type[T]) -> T | None:
    """None if they are mistyped or cut short."""
    try:
        checked = base64.b32decode(letters + "=" * (-len(letters) % 8), casefold=True)
        message = wire.decode(checked[:-_CHECK_BYTES], shape)
    except (ValueError, Invalid):
        return None
    return message if to_letters(label, message) == letters else None
