"""Limits that keep one client from taking the share of the others."""

from collections import Counter, OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from math import ceil

from hmsync_relay.errors import Refused
from hmsync_relay.web.options import Limits

BURST_SECONDS = 10
CLIENTS_MAX = 100_000


class RateLimit:
    """A token bucket for each client, which holds ten seconds' worth."""

    def __init__(self, rate: float, clock: Callable[[], float]) -> None:
        self._rate = rate
        self._clock = clock
        self._paid_until: OrderedDict[Hashable, float] = OrderedDict()

    def wait(self, client: Hashable) -> float:
        """Seconds until the client is out of debt; 0 if it may go ahead."""
        now = self._clock()
        return max(0.0, self._paid_until.get(client, now) - now)

    def spend(self, client: Hashable, amount: float) -> None:
        """May run into debt, since a request's cost is known only once it has been read."""
        saved_from = self._clock() - BURST_SECONDS
        paid_until = max(self._paid_until.pop(client, saved_from), saved_from)
        self._paid_until[client] = paid_until + amount / self._rate
        if len(self._paid_until) > CLIENTS_MAX:
            self._paid_until.popitem(last=False)


class Slots:
    """How many of something each client has open."""

    def __init__(self, limit: int, code: str, message: str) -> None:
        self._limit = limit
        self._refusal = code, message
        self._taken: Counter[Hashable] = Counter()

    @contextmanager
    def taken(self, client: Hashable = None) -> Iterator[None]:
        if self._taken[client] >= self._limit:
            raise Refused(*self._refusal, retry_after=1)
        self._taken[client] += 1
        try:
            yield
        finally:
            self._taken[client] -= 1
            if not self._taken[client]:
                del self._taken[client]


class Fairness:
    """Keys cost nothing to make, so an address is limited as well as each device behind it.

    All that an address sends without a session counts as one more device, with an empty key.
    """

    def __init__(self, limits: Limits, clock: Callable[[], float]) -> None:
        self._device_rate = RateLimit(limits.device_rate, clock)
        self._address_rate = RateLimit(limits.address_rate, clock)
        busy, open = "has too many requests in progress.", "has too many sockets open."
        self._requests = Slots(limits.requests, "unavailable", f"The relay {busy}")
        self._address_requests = Slots(limits.address_requests, "rate", f"This address {busy}")
        self._device_requests = Slots(limits.device_requests, "rate", f"This device {busy}")
        self._address_sockets = Slots(limits.address_connections, "rate", f"This address {open}")
        self._device_sockets = Slots(limits.device_sockets, "rate", f"This device {open}")

    def admit(self, address: str, key: bytes) -> None:
        """Charges for one request, or refuses it at no charge."""
        if wait := max(self._device_rate.wait(key or address), self._address_rate.wait(address)):
            raise Refused("rate", "Too many requests. Slow down.", retry_after=ceil(wait))
        self.spend(address, key, 1)

    def spend(self, address: str, key: bytes, requests: float) -> None:
        self._device_rate.spend(key or address, requests)
        self._address_rate.spend(address, requests)

    @contextmanager
    def request(self, address: str, key: bytes) -> Iterator[None]:
        with (
            self._device_requests.taken(key or address),
            self._address_requests.taken(address),
            self._requests.taken(),
        ):
            yield

    @contextmanager
    def socket(self, address: str, key: bytes) -> Iterator[None]:
        with self._device_sockets.taken(key), self._address_sockets.taken(address):
            yield
