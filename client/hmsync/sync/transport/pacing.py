"""When to try a relay again."""

from collections.abc import Callable
from dataclasses import dataclass

_FIRST_SECONDS = 0.1
_LONGEST_SECONDS = 60.0


@dataclass
class Backoff:
    """Times are on a monotonic clock."""

    jitter: Callable[[float, float], float]
    failures: int = 0
    failed_at: float = 0.0
    until: float = 0.0  # the device's own choice, which a user's request overrides
    held_until: float = 0.0  # the relay's, from Retry-After, which nothing overrides

    def fail(self, now: float, retry_after: float = 0) -> None:
        longest = min(_FIRST_SECONDS * 2 ** min(self.failures, 20), _LONGEST_SECONDS)
        self.failures += 1
        self.failed_at = now
        self.held_until = now + retry_after
        # Spread out, so that a relay's devices do not all come back in the same instant.
        self.until = self.held_until + self.jitter(longest / 2, longest)

    def succeed(self) -> None:
        self.failures, self.until, self.held_until = 0, 0.0, 0.0
