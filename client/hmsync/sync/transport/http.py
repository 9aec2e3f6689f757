"""The real transport: requests to a relay, through the shared HTTP client."""

import ssl

from hmsync.net.http import HttpClient, Peer
from hmsync.settings.sync import SyncSettings
from hmsync.sync.client import Response
from hmsync.sync.errors import RelayUnreachable
from hmsync_protocol.limits import REPLY_BYTES_MAX
from hmsync_protocol.messages import CONTENT_TYPE

_RELAY = Peer(
    "relay", "sync", RelayUnreachable, REPLY_BYTES_MAX, idempotent=True, proxy_plain_http=True
)


class Http:
    def __init__(self, settings: SyncSettings) -> None:
        self._client = HttpClient(_RELAY, settings.timeout_seconds, settings.ca_file)

    @property
    def tls(self) -> ssl.SSLContext:
        return self._client.tls

    def post(self, url: str, route: str, session: str, body: bytes) -> Response:
        headers = {"Content-Type": CONTENT_TYPE}
        if session:
            headers["Authorization"] = f"Bearer {session}"
        reply = self._client.post(url, route, headers, body)
        return Response(reply.status, reply.body, round(reply.retry_after))

    def close(self) -> None:
        self._client.close()
