"""Which address a request came from, and which addresses are this relay's own."""

from collections.abc import Sequence
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address
from urllib.parse import urlsplit

from hmsync_protocol.login import normal_address
from hmsync_protocol.wire import Invalid
from hmsync_relay.errors import Refused

Proxies = Sequence[IPv4Network | IPv6Network]


def url_of(scheme: str, host: str, port: int) -> str:
    return normal_address(
        f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"
    )


def check_dialled(address: str, public_urls: Sequence[str], socket_url: str) -> None:
    """Checks a login's address. Not by the Host header, which a forwarding relay could set."""
    try:
        dialled = normal_address(address)
    except Invalid:
        raise Refused("address", "The login does not name a relay's address.") from None
    if dialled in (public_urls or [socket_url]) or (not public_urls and _is_loopback(dialled)):
        return
    advice = f"Use {public_urls[0]}, or ask" if public_urls else "Ask"
    raise Refused(
        "address",
        f"This relay does not go by {dialled}. {advice} its operator to add --public-url {dialled}",
    )


def is_proxy(peer: str, proxies: Proxies) -> bool:
    ip = _parsed(peer)
    return ip is not None and any(ip in network for network in proxies)


def client_address(peer: str, forwarded_for: Sequence[str], proxies: Proxies) -> str:
    """The nearest hop that is not a trusted proxy. Whatever precedes it, the client wrote."""
    hops = [hop.strip() for header in forwarded_for for hop in header.split(",")]
    while hops and is_proxy(peer, proxies):
        peer = hops.pop()
    return _customer(peer)


@lru_cache(maxsize=4096)
def _customer(peer: str) -> str:
    ip = _parsed(peer)
    # One IPv6 customer has a whole /64.
    return ip.packed[:8].hex() if isinstance(ip, IPv6Address) else str(ip)


def _is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    ip = _parsed(host)
    return ip.is_loopback if ip else host == "localhost"


@lru_cache(maxsize=4096)
def _parsed(text: str) -> IPv4Address | IPv6Address | None:
    try:
        ip = ip_address(text)
    except ValueError:
        return None
    return (ip.ipv4_mapped or ip) if isinstance(ip, IPv6Address) else ip
