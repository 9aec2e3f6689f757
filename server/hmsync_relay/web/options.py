"""How a relay process is set up."""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network
from ssl import SSLContext


@dataclass(frozen=True)
class Limits:
    """Of one process. Rates are in requests a second; a large request counts as several."""

    device_rate: float = 200
    address_rate: float = 2000
    connections: int = 20_000
    address_connections: int = 8000
    device_sockets: int = 32
    # Requests in progress. Each may hold 1 MB of body and 3 MB of reply.
    requests: int = 1024
    address_requests: int = 256
    device_requests: int = 32
    # To send a body or read a reply: the largest reply at 25 kB a second.
    transfer_seconds: float = 120
    # Longer than a proxy keeps an idle connection, so that it is the proxy that closes it.
    idle_seconds: float = 130
    ping_seconds: float = 30
    drain_seconds: float = 10


@dataclass(frozen=True)
class Options:
    host: str = "127.0.0.1"
    port: int = 8750
    public_urls: tuple[str, ...] = ()
    trusted_proxies: tuple[IPv4Network | IPv6Network, ...] = ()
    tls: SSLContext | None = None
    metrics_token: str | None = None
    limits: Limits = Limits()
