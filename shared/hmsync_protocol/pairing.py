"""A mailbox on a relay, through which two devices pair by taking turns. It keeps one message.

POST /v1/pairing  Open | Claim | Send | Read | End  -> Mailbox    with a session
"""

from typing import Annotated, Literal

from msgspec import Meta

from hmsync_protocol.wire import Count, Hash, Message

ROUTE = "/v1/pairing"

LIFE_SECONDS = 300
# One that is claimed at the last moment still has this long to finish.
CLAIMED_SECONDS = 120
MESSAGE_BYTES_MAX = 64 * 1024
# The opener's messages have the odd turns.
OFFER, ANSWER, GRANT = 1, 2, 3

Content = Annotated[bytes, Meta(max_length=MESSAGE_BYTES_MAX)]
Ending = Literal["wrong", "stopped"]


class Open(Message, frozen=True, tag="open"):
    """Only a member of `space` may."""

    space: Hash
    message: Content


class Claim(Message, frozen=True, tag="claim"):
    """The first key to do so is the other side for good."""

    number: Count


class Send(Message, frozen=True, tag="send"):
    number: Count
    turn: Annotated[int, Meta(ge=ANSWER, le=GRANT)]
    message: Content


class Read(Message, frozen=True, tag="read"):
    number: Count


class End(Message, frozen=True, tag="end"):
    number: Count
    why: Ending


Step = Open | Claim | Send | Read | End


class Request(Message, frozen=True):
    step: Step


class Mailbox(Message, frozen=True):
    """It is "gone" if it has expired, never was, or is other devices'."""

    number: Count
    state: Literal["open", "gone", "wrong", "stopped"]
    turn: Count = 0
    message: Content = b""
