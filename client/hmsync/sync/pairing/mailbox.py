"""One side's use of a relay's mailbox."""

import time
from collections.abc import Iterator
from contextlib import suppress

from hmsync.sync.client import RelayClient
from hmsync.sync.errors import RelayRefused, RelayUnreachable
from hmsync_protocol import pairing
from hmsync_protocol.pairing import Ending, Mailbox, Step

POLL_SECONDS = 0.25
# A relay that is restarted, or briefly out of reach, does not end a pairing.
OUTAGE_SECONDS_MAX = 20.0


class MailboxClient:
    def __init__(self, relay: RelayClient) -> None:
        self.url, self._relay = relay.url, relay
        self.number = 0

    def open(self, space: bytes, offer: bytes) -> None:
        self.number = self._step(pairing.Open(space, offer)).number

    def claim(self, number: int) -> Mailbox:
        self.number = number
        return self._step(pairing.Claim(number))

    def send(self, turn: int, message: bytes) -> None:
        self._step(pairing.Send(self.number, turn, message))

    def end(self, why: Ending) -> None:
        with suppress(RelayRefused, RelayUnreachable):  # it expires by itself
            self._step(pairing.End(self.number, why))

    def watch(self, seconds: float) -> Iterator[Mailbox]:
        """Its state, again and again for that long."""
        started = answered = time.monotonic()
        while time.monotonic() - started < seconds:
            try:
                found = self._step(pairing.Read(self.number))
            except (RelayRefused, RelayUnreachable):
                if time.monotonic() - answered > OUTAGE_SECONDS_MAX:
                    raise
            else:
                yield found
                answered = time.monotonic()
            time.sleep(POLL_SECONDS)

    def wait_for(self, turn: int, seconds: float) -> Mailbox:
        """Until that turn has been taken, or it has ended. After `seconds` it counts as gone."""
        changed = (m for m in self.watch(seconds) if m.turn >= turn or m.state != "open")
        return next(changed, Mailbox(self.number, "gone"))

    def _step(self, step: Step) -> Mailbox:
        try:
            return self._relay.call(pairing.ROUTE, pairing.Request(step), Mailbox)
        except RelayRefused as refused:
            if refused.code == "outdated":
                problem = f"{self.url} runs hmsync 0.1.0, which cannot pair by a short code."
                next_step = "Use a long code from `hmsync invite`, or have the relay upgraded."
            elif refused.code == "rate":
                problem = f"{self.url} has had too many pairings or attempts lately."
                next_step = "Wait five minutes, or use a long code from `hmsync invite`."
            else:
                raise
            raise RelayRefused(problem, next_step, refused.code, refused.retry_after) from None
