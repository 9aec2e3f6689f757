"""Logging in: a key signs the relay's challenge together with the address that it dialled.

The address stops one relay from passing a login on to another.
"""

from urllib.parse import urlsplit

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from hmsync_protocol import wire
from hmsync_protocol.limits import ADDRESS_CHARS_MAX
from hmsync_protocol.messages import Login
from hmsync_protocol.wire import Invalid

_DEFAULT_PORTS = {"http": 80, "https": 443}


def normal_address(url: str) -> str:
    """The one spelling of a relay's address: lower-case host, no default port, no final slash."""
    url = url.strip()
    try:
        parts = urlsplit(url)
        port, host = parts.port, (parts.hostname or "").encode("idna").decode()
    except ValueError:
        raise Invalid("its host or port is malformed") from None
    if parts.scheme not in _DEFAULT_PORTS or not host:
        raise Invalid("it must start with https:// or http:// and name a host")
    if parts.username is not None or parts.query or parts.fragment:
        raise Invalid("it must hold no user name, query or fragment")
    if len(url) > ADDRESS_CHARS_MAX or not url.isprintable() or " " in url:
        raise Invalid(f"it must be at most {ADDRESS_CHARS_MAX} characters, with no spaces")
    host = f"[{host}]" if ":" in host else host
    suffix = "" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}"
    return f"{parts.scheme}://{host}{suffix}{parts.path.rstrip('/')}"


def sign_login(key: Ed25519PrivateKey, address: str, challenge: bytes) -> Login:
    signature = wire.sign(key, "login", _statement(address, challenge))
    return Login(wire.public_key(key), address, challenge, signature)


def check_login(login: Login) -> None:
    """Checks the signature. The relay must also check that address and challenge are its own."""
    wire.verify(login.key, "login", _statement(login.address, login.challenge), login.signature)


def _statement(address: str, challenge: bytes) -> bytes:
    return wire.digest("address", address.encode()) + challenge
