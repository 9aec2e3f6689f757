"""Who may use the server: those with its token, under a name and from a page that it knows."""

import hmac
import os
import re
from collections.abc import Iterable
from pathlib import Path

from hmsync.api.services.tokens import checked_token, kept_token, new_token
from hmsync.model.errors import InvalidInput
from hmsync.web.errors import ForeignRequest, Unauthorized

TOKEN_FILE = "api-token"
TOKEN_VARIABLE = "HMSYNC_API_TOKEN"
LOOPBACK_NAMES = ("127.0.0.1", "localhost", "::1")

_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::\d+)?")


class Access:
    def __init__(self, token: str, hosts: Iterable[str] = (), origins: Iterable[str] = ()) -> None:
        self.token = token
        self.origins = {_parse_origin(origin) for origin in origins}
        self._hosts = {*LOOPBACK_NAMES, *(_host_name(host) or host.lower() for host in hosts)}
        self._tickets: set[str] = set()

    def check_source(self, host: str | None, origin: str | None) -> None:
        """A web page elsewhere can make a browser send requests here, even under its own name."""
        if host is None or _host_name(host) not in self._hosts:
            raise ForeignRequest(
                "The header `Host` is not a name of this server.",
                "Use its address, or start it with --allow-host NAME.",
                "Host",
            )
        if origin is not None and origin not in {
            *self.origins,
            f"http://{host}",
            f"https://{host}",
        }:
            raise ForeignRequest(
                "The header `Origin` names another site.",
                "To let that site in, start the server with --allow-origin URL.",
                "Origin",
            )

    def check_token(self, authorization: str) -> None:
        shown = _bearer(authorization)
        if not (shown.isascii() and hmac.compare_digest(shown, self.token)):
            raise Unauthorized(
                "The header `Authorization` is missing or holds the wrong token.",
                'Send "Bearer TOKEN", with the token that the server was started with.',
                "Authorization",
            )

    def issue_ticket(self) -> str:
        """Good for the token, once. Other users of a machine can read a browser's command line."""
        ticket = new_token()
        self._tickets.add(ticket)
        return ticket

    def redeem(self, authorization: str) -> str:
        ticket = _bearer(authorization)
        if ticket not in self._tickets:
            raise Unauthorized(
                "The header `Authorization` holds no unused ticket.",
                "Open the address that `hmsync ui` printed.",
                "Authorization",
            )
        self._tickets.remove(ticket)
        return self.token


def lasting_token(home: Path) -> str:
    """The token in the environment, or else the home's, which is made on first use."""
    if token := os.environ.get(TOKEN_VARIABLE):
        return checked_token(token, TOKEN_VARIABLE)
    return kept_token(home / TOKEN_FILE)


def token_place(home: Path) -> str:
    return TOKEN_VARIABLE if os.environ.get(TOKEN_VARIABLE) else str(home / TOKEN_FILE)


def _bearer(authorization: str) -> str:
    scheme, _, credentials = authorization.partition(" ")
    return credentials.strip() if scheme.lower() == "bearer" else ""


def _host_name(host: str) -> str | None:
    found = _HOST.fullmatch(host.lower())
    return (found["address"] or found["name"]) if found else None


def _parse_origin(url: str) -> str:
    origin = url.lower().removesuffix("/")
    scheme, _, host = origin.partition("://")
    if not (scheme and _host_name(host)):
        raise InvalidInput(f"{url!r} is not an origin.", "Write it as http://localhost:5173.")
    return origin
