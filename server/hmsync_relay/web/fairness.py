"""Limits that keep one client from taking the share of the others."""

import asyncio
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager
from math import ceil
from typing import NamedTuple
from weakref import WeakValueDictionary

from hmsync_relay.errors import Refused
from hmsync_relay.web.options import Limits

BURST_SECONDS = 10
CLIENTS_MAX = 100_000
# The devices heard from in the last second share about what one core can serve, but each is left
# at least 20 requests a second.
SHARED_RATE = 1000
SHARERS_MAX = 50
SHARE_BURST_SECONDS = 0.5
# The rate limits are lenient with large requests. A share counts them at the time that they take.
BULK_WEIGHT = 3
# A client that ignores Retry-After waits this long for each of its refusals that is under way.
REFUSAL_PAUSE_SECONDS = 0.1
REFUSAL_PAUSES_MAX = 20

_BUSY = "has too many requests in progress."
_EVERYONE = None


class RateLimit:
    """A token bucket for each client, which holds `burst_seconds`' worth."""

    def __init__(self, rate: float, burst_seconds: float, clock: Callable[[], float]) -> None:
        self._rate = rate
        self._burst_seconds = burst_seconds
        self._clock = clock
        self._paid_until: OrderedDict[Hashable, float] = OrderedDict()

    def wait(self, client: Hashable) -> float:
        """Seconds until the client is out of debt; 0 if it may go ahead."""
        now = self._clock()
        return max(0.0, self._paid_until.get(client, now) - now)

    def spend(self, client: Hashable, amount: float) -> None:
        """May run into debt, since a request's cost is known only once it has been read."""
        saved_from = self._clock() - self._burst_seconds
        paid_until = max(self._paid_until.pop(client, saved_from), saved_from)
        self._paid_until[client] = paid_until + amount / self._rate
        if len(self._paid_until) > CLIENTS_MAX:
            self._paid_until.popitem(last=False)


class Tally:
    """How many of something each client has open."""

    def __init__(self) -> None:
        self._open: dict[Hashable, int] = {}

    def of(self, client: Hashable) -> int:
        return self._open.get(client, 0)

    @contextmanager
    def counting(self, *clients: Hashable) -> Iterator[None]:
        for client in clients:
            self._open[client] = self._open.get(client, 0) + 1
        try:
            yield
        finally:
            for client in clients:
                if others := self._open.pop(client) - 1:
                    self._open[client] = others


class Turns:
    """Each device is served one request at a time, and waits once it has had its share."""

    def __init__(self, rate: float, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._share = RateLimit(rate, SHARE_BURST_SECONDS, clock)
        self._heard: OrderedDict[Hashable, float] = OrderedDict()
        self._queues: WeakValueDictionary[Hashable, asyncio.Lock] = WeakValueDictionary()

    def wait(self, device: Hashable) -> float:
        return self._share.wait(device)

    def spend(self, device: Hashable, requests: float) -> None:
        now = self._heard[device] = self._clock()
        self._heard.move_to_end(device)
        while len(self._heard) > SHARERS_MAX or next(iter(self._heard.values())) < now - 1:
            self._heard.popitem(last=False)
        self._share.spend(device, requests * len(self._heard))

    def queue(self, device: Hashable) -> asyncio.Lock:
        return self._queues.setdefault(device, asyncio.Lock())

    async def rest(self, device: Hashable) -> None:
        if wait := self.wait(device):
            await asyncio.sleep(wait)


class Client(NamedTuple):
    """All that an address sends without a session counts as one more device, with no key."""

    address: str
    key: bytes = b""

    @property
    def device(self) -> Hashable:
        return self.key or self


class Fairness:
    """Keys cost nothing to make, so an address is limited as well as each device behind it."""

    def __init__(self, limits: Limits, clock: Callable[[], float]) -> None:
        self.turns = Turns(max(SHARED_RATE, limits.device_rate), clock)
        self._limits = limits
        self._device_rate = RateLimit(limits.device_rate, BURST_SECONDS, clock)
        self._address_rate = RateLimit(limits.address_rate, BURST_SECONDS, clock)
        self._requests, self._sockets, self._refusals = Tally(), Tally(), Tally()

    def admit(self, client: Client) -> None:
        """Refuses a client that is in debt, and otherwise charges it for one request."""
        wait = max(self._device_rate.wait(client.device), self._address_rate.wait(client.address))
        if wait:
            raise Refused("rate", "Too many requests. Slow down.", retry_after=ceil(wait))
        self._device_rate.spend(client.device, 1)
        self._address_rate.spend(client.address, 1)

    def add_surcharge(self, client: Client, surcharge: float) -> None:
        """Charges for a large request's extra work, once it has been served."""
        if surcharge:
            self._device_rate.spend(client.device, surcharge)
            self._address_rate.spend(client.address, surcharge)
        self.turns.spend(client.device, 1 + BULK_WEIGHT * surcharge)

    def request(self, client: Client) -> AbstractContextManager[None]:
        count, limits = self._requests.of, self._limits
        if count(client.device) >= limits.device_requests:
            raise Refused("rate", f"This device {_BUSY}", retry_after=1)
        if count(client.address) >= limits.address_requests:
            raise Refused("rate", f"This address {_BUSY}", retry_after=1)
        if count(_EVERYONE) >= limits.requests:
            raise Refused("unavailable", f"The relay {_BUSY}", retry_after=1)
        return self._requests.counting(client.device, client.address, _EVERYONE)

    def socket(self, client: Client) -> AbstractContextManager[None]:
        if self._sockets.of(client.key) >= self._limits.device_sockets:
            raise Refused("rate", "This device has too many sockets open.", retry_after=1)
        if self._sockets.of(client.address) >= self._limits.address_connections:
            raise Refused("rate", "This address has too many sockets open.", retry_after=1)
        return self._sockets.counting(client.key, client.address)

    async def pause(self, client: Client) -> None:
        """Keeps a refused client that comes straight back from spinning the event loop."""
        with self._refusals.counting(client.device):
            pauses = min(self._refusals.of(client.device), REFUSAL_PAUSES_MAX)
            await asyncio.sleep(pauses * REFUSAL_PAUSE_SECONDS)
