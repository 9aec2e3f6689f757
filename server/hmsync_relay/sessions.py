"""Challenges and sessions. Both carry a MAC and are not stored, so any node can check them."""

import hmac
from base64 import b64decode, urlsafe_b64encode
from collections.abc import Callable
from functools import lru_cache

from hmsync_protocol import wire
from hmsync_protocol.login import check_login
from hmsync_protocol.messages import Challenge, Login, Session
from hmsync_relay.errors import Refused

CHALLENGE_SECONDS = 120
SESSION_SECONDS = 24 * 3600
# Only sessions that were found genuine are remembered.
REMEMBERED_MAX = 16_384
_TIME_BYTES = 8
_MAC_BYTES = 32


class Sessions:
    def __init__(
        self, secret: bytes, clock: Callable[[], float], random_bytes: Callable[[int], bytes]
    ) -> None:
        self._secret = secret
        self._clock = clock
        self._random_bytes = random_bytes
        self._genuine_session = lru_cache(REMEMBERED_MAX)(self._open_session)

    def challenge(self) -> Challenge:
        return Challenge(self._with_mac("challenge", self._random_bytes(16), CHALLENGE_SECONDS))

    def login(self, login: Login) -> Session:
        """The caller has checked that `login.address` is this relay's."""
        self._unexpired("challenge", self._genuine("challenge", login.challenge))
        try:
            check_login(login)
        except wire.Invalid:
            raise Refused("login", "The login's signature is wrong.") from None
        token = self._with_mac("session", login.key, SESSION_SECONDS)
        return Session(urlsafe_b64encode(token).decode())

    def caller(self, session: str) -> bytes:
        """The key that logged in."""
        return self._unexpired("session", self._genuine_session(session))

    def _open_session(self, session: str) -> bytes:
        try:
            return self._genuine("session", b64decode(session, b"-_", validate=True))
        except ValueError:
            raise Refused("login", "The session is malformed. Log in again.") from None

    def _with_mac(self, purpose: str, content: bytes, seconds: int) -> bytes:
        dated = (int(self._clock()) + seconds).to_bytes(_TIME_BYTES) + content
        return dated + self._mac(purpose, dated)

    def _genuine(self, purpose: str, token: bytes) -> bytes:
        dated, mac = token[:-_MAC_BYTES], token[-_MAC_BYTES:]
        if not hmac.compare_digest(mac, self._mac(purpose, dated)):
            raise Refused("login", f"The {purpose} is missing or wrong. Log in again.")
        return dated

    def _unexpired(self, purpose: str, dated: bytes) -> bytes:
        if int.from_bytes(dated[:_TIME_BYTES]) <= self._clock():
            raise Refused("login", f"The {purpose} has expired. Log in again.")
        return dated[_TIME_BYTES:]

    def _mac(self, purpose: str, dated: bytes) -> bytes:
        return hmac.digest(self._secret, wire.labelled(purpose, dated), "sha256")
