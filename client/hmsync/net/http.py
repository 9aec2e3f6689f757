"""POST requests with keep-alive, the system's certificates and its proxy, and bounded replies."""

import re
import ssl
import time
from functools import cached_property
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import (
    HTTPError,
    InvalidHeader,
    LocationValueError,
    NewConnectionError,
    ProtocolError,
    ProxyError,
    SSLError,
)

from hmsync.model.errors import HmsyncError

# Some providers' firewalls refuse the names of Python's own clients.
USER_AGENT = "hmsync"
_CONNECT_SECONDS_MAX = 5
_READ_BYTES = 256 * 1024
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # as OpenSSL 3.0 and 3.2 put it


class Peer(NamedTuple):
    """What differs between a relay and a model's API."""

    name: str  # in messages
    section: str  # of settings.toml
    error: type[HmsyncError]  # raised when there is no whole reply
    reply_bytes_max: int
    # Whether a request may be sent again when a kept connection turns out to be closed.
    idempotent: bool
    # Whether plain HTTP may pass through a proxy, which can read it.
    proxy_plain_http: bool


class Reply(NamedTuple):
    status: int
    body: bytes
    retry_after: float


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxy = getproxies().get(parts.scheme)
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


class HttpClient:
    """Follows no redirect, so that a key or token goes only to the address that was named."""

    def __init__(self, peer: Peer, timeout_seconds: float, ca_file: str = "") -> None:
        self._peer, self._timeout_seconds, self._ca_file = peer, timeout_seconds, ca_file
        self._pools: dict[str, urllib3.PoolManager] = {}

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """The system's own trust: on macOS, Python's default knows no authority at all."""
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if path := self._ca_file:
            try:
                context.load_verify_locations(Path(path).expanduser())
            except OSError as error:
                raise self._peer.error(
                    f"The certificates in {path} cannot be loaded: {error.strerror}.",
                    f"Correct `ca_file` under [{self._peer.section}] in settings.toml.",
                ) from None
        return context

    def post(
        self,
        url: str,
        route: str,
        headers: dict[str, str],
        body: bytes,
        deadline: float | None = None,
    ) -> Reply:
        """A reply of any status.

        The timeout bounds each silence. `deadline`, by `time.monotonic`, also ends a reply that
        keeps trickling in.
        """
        try:
            try:
                return self._post(url, route, headers, body, deadline)
            except ProtocolError:
                if not self._peer.idempotent:
                    raise
                return self._post(url, route, headers, body, deadline)
        except HTTPError as error:
            raise self._peer.error(*_explain(self._peer, url, error)) from None

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.clear()

    def _post(
        self, url: str, route: str, headers: dict[str, str], body: bytes, deadline: float | None
    ) -> Reply:
        seconds = self._timeout_seconds
        if deadline is not None:
            seconds = min(seconds, max(deadline - time.monotonic(), 0.001))
        response = self._pool(url).request(
            "POST",
            url + route,
            body=body,
            headers={"User-Agent": USER_AGENT, **headers},
            timeout=urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS_MAX), read=seconds),
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content=False,
        )
        data = bytearray()
        try:
            while part := response.read1(_READ_BYTES):
                data += part
                if len(data) > self._peer.reply_bytes_max:
                    raise self._peer.error(f"{url} sent an oversized reply.", "Check the address.")
                if deadline is not None and time.monotonic() > deadline:
                    raise urllib3.exceptions.TimeoutError
        except BaseException:
            response.close()
            raise
        response.release_conn()
        try:
            wait = urllib3.Retry().get_retry_after(response) or 0
        except InvalidHeader:
            wait = 0
        return Reply(response.status, bytes(data), wait)

    def _pool(self, url: str) -> urllib3.PoolManager:
        if url not in self._pools:
            tls = self.tls if url.startswith("https:") else None
            if (tls or self._peer.proxy_plain_http) and (proxy := proxy_for(url)):
                self._pools[url] = self._through(proxy, tls)
            else:
                self._pools[url] = urllib3.PoolManager(ssl_context=tls)
        return self._pools[url]

    def _through(self, proxy: str, tls: ssl.SSLContext | None) -> urllib3.ProxyManager:
        try:
            login = urllib3.util.parse_url(proxy).auth
            headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
            return urllib3.ProxyManager(proxy, proxy_headers=headers, ssl_context=tls)
        except ValueError:  # Its message may quote the proxy's password.
            raise self._peer.error(
                "The proxy's address is malformed, or is not an HTTP proxy's.",
                "Set HTTPS_PROXY like http://USER:PASSWORD@HOST:PORT, "
                f"or put the {self._peer.name} in NO_PROXY.",
            ) from None


def _explain(peer: Peer, url: str, error: HTTPError) -> tuple[str, str]:
    """The problem and the next step."""
    if isinstance(error, SSLError):
        cause = error.args[0]
        reason = getattr(cause, "verify_message", None) or getattr(cause, "reason", "it broke off")
        if reason in _NOT_TLS:
            return f"{url} does not speak TLS.", "Check the port, or use http://."
        return (
            f"TLS with {url} failed: {printable(str(reason))}.",
            f"For a private authority, set `ca_file` under [{peer.section}] in settings.toml.",
        )
    if isinstance(error, ProxyError):
        status = re.match(r"Tunnel connection failed: (\d{3})", str(error.original_error))
        answer = f": it answered HTTP {status[1]}" if status else ""
        return f"Cannot reach {url} through the proxy{answer}.", "Check HTTPS_PROXY and NO_PROXY."
    if isinstance(error, NewConnectionError):
        reason = getattr(error.__cause__, "strerror", None) or "no connection"
    elif isinstance(error, urllib3.exceptions.TimeoutError):
        reason = "it did not answer in time"
    elif isinstance(error, LocationValueError):
        reason = "the address is malformed"
    else:
        reason = "the connection broke"
    return (
        f"Cannot reach {url}: {reason}.",
        f"Check the address, the network and that the {peer.name} runs.",
    )


def printable(text: str) -> str:
    """Replaces control characters, so that a peer's words cannot drive the terminal."""
    return "".join(c if c.isprintable() else " " for c in text)
