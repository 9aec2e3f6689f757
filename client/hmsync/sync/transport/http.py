"""The real transport: HTTP with keep-alive, through the system's proxy if it has one."""

import re
import ssl
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from urllib3.exceptions import HTTPError, InvalidHeader, NewConnectionError, ProxyError, SSLError

from hmsync.settings.sync import SyncSettings
from hmsync.sync.client import Response, is_loopback, printable
from hmsync.sync.errors import RelayUnreachable
from hmsync_protocol.limits import REPLY_BYTES_MAX
from hmsync_protocol.messages import CONTENT_TYPE

_CONNECT_SECONDS_MAX = 5
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")  # as OpenSSL 3.0 and 3.2 put it


def proxy_for(url: str) -> str | None:
    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxy = getproxies().get(parts.scheme)
    return proxy if not proxy or "://" in proxy else f"http://{proxy}"


class Http:
    def __init__(self, settings: SyncSettings) -> None:
        self._settings = settings
        self._pools: dict[str, urllib3.PoolManager] = {}

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """The system's own trust: on macOS, Python's default knows no authority at all."""
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if path := self._settings.ca_file:
            try:
                context.load_verify_locations(Path(path).expanduser())
            except OSError as error:
                raise RelayUnreachable(
                    f"The certificates in {path} cannot be loaded: {error.strerror}.",
                    "Correct `ca_file` under [sync] in settings.toml.",
                ) from None
        return context

    def post(self, url: str, route: str, session: str, body: bytes) -> Response:
        headers = {"Content-Type": CONTENT_TYPE}
        if session:
            headers["Authorization"] = f"Bearer {session}"
        try:
            try:
                return self._post(url, route, headers, body)
            except urllib3.exceptions.ProtocolError:
                # A kept connection may have been closed meanwhile. Any request is safe to repeat.
                return self._post(url, route, headers, body)
        except HTTPError as error:
            raise _unreachable(url, error) from None

    def close(self) -> None:
        for pool in list(self._pools.values()):
            pool.clear()

    def _post(self, url: str, route: str, headers: dict[str, str], body: bytes) -> Response:
        seconds = self._settings.timeout_seconds
        response = self._pool(url).request(
            "POST",
            url + route,
            body=body,
            headers=headers,
            timeout=urllib3.Timeout(connect=min(seconds, _CONNECT_SECONDS_MAX), read=seconds),
            retries=False,
            redirect=False,
            preload_content=False,
            decode_content=False,
        )
        data = response.read(REPLY_BYTES_MAX + 1)
        if len(data) > REPLY_BYTES_MAX:
            response.close()
            raise RelayUnreachable(f"{url} sent an oversized reply.", "Check the address.")
        # A sized read does not notice a body that was cut short. Reading to the end does.
        response.read(1)
        response.release_conn()
        try:
            wait = urllib3.Retry().get_retry_after(response) or 0
        except InvalidHeader:
            wait = 0
        return Response(response.status, data, round(wait))

    def _pool(self, url: str) -> urllib3.PoolManager:
        if url not in self._pools:
            tls = self.tls if url.startswith("https:") else None
            if proxy := proxy_for(url):
                self._pools[url] = _through(proxy, tls)
            else:
                self._pools[url] = urllib3.PoolManager(ssl_context=tls)
        return self._pools[url]


def _through(proxy: str, tls: ssl.SSLContext | None) -> urllib3.ProxyManager:
    try:
        login = urllib3.util.parse_url(proxy).auth
        headers = urllib3.make_headers(proxy_basic_auth=login and unquote(login))
        return urllib3.ProxyManager(proxy, proxy_headers=headers, ssl_context=tls)
    except ValueError:  # Its message may quote the proxy's password.
        raise RelayUnreachable(
            "The proxy's address is malformed, or is not an HTTP proxy's.",
            "Set HTTPS_PROXY like http://USER:PASSWORD@HOST:PORT, or put the relay in NO_PROXY.",
        ) from None


def _unreachable(url: str, error: HTTPError) -> RelayUnreachable:
    if isinstance(error, SSLError):
        cause = error.args[0]
        reason = getattr(cause, "verify_message", None) or getattr(cause, "reason", "it broke off")
        if reason in _NOT_TLS:
            return RelayUnreachable(f"{url} does not speak TLS.", "Check the port, or use http://.")
        return RelayUnreachable(
            f"TLS with {url} failed: {printable(str(reason))}.",
            "For a private authority, set `ca_file` under [sync] in settings.toml.",
        )
    if isinstance(error, ProxyError):
        status = re.match(r"Tunnel connection failed: (\d{3})", str(error.original_error))
        answer = f": it answered HTTP {status[1]}" if status else ""
        return RelayUnreachable(
            f"Cannot reach {url} through the proxy{answer}.", "Check HTTPS_PROXY and NO_PROXY."
        )
    if isinstance(error, NewConnectionError):
        reason = getattr(error.__cause__, "strerror", None) or "no connection"
    elif isinstance(error, urllib3.exceptions.TimeoutError):
        reason = "it did not answer in time"
    else:
        reason = "the connection broke"
    return RelayUnreachable(
        f"Cannot reach {url}: {reason}.", "Check the address, the network and that the relay runs."
    )
