"""The three messages of a pairing. Nothing here does I/O.

    inviter -> joiner   Offer    what is offered, and its half of SPAKE2
    joiner -> inviter   Answer   the other half, and who it is, under the shared key
    inviter -> joiner   Grant    an invite code, wrapped to the joiner, under the shared key

Each side finishes SPAKE2 once, so an impostor or the relay gets one guess. SPAKE2 is not
post-quantum, so the code is wrapped with HPKE as well. What fails a check raises `Invalid`.
"""

import secrets
from typing import Annotated, TypeVar

from msgspec import Meta
from spake2 import SPAKE2_A, SPAKE2_B

from hmsync.sync.formats import keys, sealing
from hmsync.sync.formats.keys import Keys
from hmsync_protocol import wire
from hmsync_protocol.records import Identity
from hmsync_protocol.wire import Hash, Invalid, Message

T = TypeVar("T")

NAME_CHARS_MAX = 200
_Name = Annotated[str, Meta(max_length=NAME_CHARS_MAX)]
_Half = Annotated[bytes, Meta(min_length=33, max_length=33)]
_ANSWER, _GRANT, _CODE = "pairing answer", "pairing grant", "pairing code"


class Party(Message, frozen=True):
    """What one side calls itself."""

    name: _Name
    device: _Name


class _Offer(Message, frozen=True):
    own_device: bool
    space: Hash
    half: _Half


class _Answer(Message, frozen=True):
    half: _Half
    box: bytes


class Request(Message, frozen=True):
    party: Party
    identity: Identity  # made for this pairing alone


class _Grant(Message, frozen=True):
    party: Party
    code: bytes


class InviterSide:
    def __init__(self, words: str, own_device: bool, space: bytes) -> None:
        self._spake = SPAKE2_A(words.encode(), idA=_terms(own_device, space))
        self._key = b""
        self.offer = wire.encode(_Offer(own_device, space, self._spake.start()))

    def read_answer(self, message: bytes) -> Request:
        answer = wire.decode(message, _Answer)
        self._key = _finish(self._spake, answer.half)
        return _open(self._key, _ANSWER, answer.box, Request)

    def grant(self, request: Request, party: Party, code: str) -> bytes:
        wrapped = keys.wrap(request.identity, _CODE, b"", code.encode())
        return _seal(self._key, _GRANT, _Grant(party, wrapped))


class JoinerSide:
    def __init__(self, words: str, offer: bytes, own_keys: Keys) -> None:
        self.offer, self._keys = wire.decode(offer, _Offer), own_keys
        spake = SPAKE2_B(words.encode(), idA=_terms(self.offer.own_device, self.offer.space))
        self._half = spake.start()
        self._key = _finish(spake, self.offer.half)

    def answer(self, party: Party) -> bytes:
        box = _seal(self._key, _ANSWER, Request(party, self._keys.identity))
        return wire.encode(_Answer(self._half, box))

    def read_grant(self, message: bytes) -> tuple[Party, str]:
        grant = _open(self._key, _GRANT, message, _Grant)
        return grant.party, self._keys.unwrap(_CODE, b"", grant.code).decode(errors="replace")


def _terms(own_device: bool, space: bytes) -> bytes:
    """Part of SPAKE2's transcript, so that a relay which alters the offer fails the pairing."""
    return wire.labelled("pairing device" if own_device else "pairing team", space)


def _finish(spake: SPAKE2_A | SPAKE2_B, half: bytes) -> bytes:
    try:
        return bytes(spake.finish(half))
    except Exception:  # the library has no one class for a malformed point
        raise Invalid("the other side's half is malformed") from None


def _seal(key: bytes, label: str, message: Message) -> bytes:
    return sealing.seal_box(key, label, secrets.token_bytes(12), message)


def _open(key: bytes, label: str, box: bytes, shape: type[T]) -> T:
    return wire.decode(sealing.open_box(key, label, box), shape)
