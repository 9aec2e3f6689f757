"""Challenges and sessions. Both are stamped rather than stored, so any node can check them."""

import hmac
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Callable

from hmsync_protocol import wire
from hmsync_protocol.login import check_login
from hmsync_protocol.messages import Challenge, Login, Session
from hmsync_relay.errors import Refused

CHALLENGE_SECONDS = 120
SESSION_SECONDS = 24 * 3600
_TIME_BYTES = 8
_STAMP_BYTES = 32


class Sessions:
    def __init__(
        self, secret: bytes, clock: Callable[[], float], random_bytes: Callable[[int], bytes]
    ) -> None:
        self._secret = secret
        self._clock = clock
        self._random_bytes = random_bytes

    def challenge(self) -> Challenge:
        return Challenge(self._stamped("challenge", self._random_bytes(16), CHALLENGE_SECONDS))

    def login(self, login: Login) -> Session:
        """The caller has checked that `login.address` is this relay's."""
        self._opened("challenge", login.challenge)
        try:
            check_login(login)
        except wire.Invalid:
            raise Refused("login", "The login's signature is wrong.") from None
        stamped = self._stamped("session", login.key, SESSION_SECONDS)
        return Session(urlsafe_b64encode(stamped).decode())

    def caller(self, session: str) -> bytes:
        """The key that logged in."""
        try:
            return self._opened("session", urlsafe_b64decode(session))
        except ValueError:
            raise Refused("login", "The session is malformed. Log in again.") from None

    def _stamped(self, purpose: str, content: bytes, seconds: int) -> bytes:
        dated = (int(self._clock()) + seconds).to_bytes(_TIME_BYTES) + content
        return dated + self._stamp(purpose, dated)

    def _opened(self, purpose: str, stamped: bytes) -> bytes:
        dated, stamp = stamped[:-_STAMP_BYTES], stamped[-_STAMP_BYTES:]
        ours = hmac.compare_digest(stamp, self._stamp(purpose, dated))
        if not ours or int.from_bytes(dated[:_TIME_BYTES]) <= self._clock():
            raise Refused("login", f"The {purpose} is missing, wrong or expired. Log in again.")
        return dated[_TIME_BYTES:]

    def _stamp(self, purpose: str, dated: bytes) -> bytes:
        return hmac.digest(self._secret, wire.labelled(purpose, dated), "sha256")
