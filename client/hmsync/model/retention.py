"""The forgetting curve: FSRS's, with fractions of a day counted."""

from hmsync.model.times import MICROS_PER_DAY

DECAY = -0.1542
FACTOR: float = 0.9 ** (1 / DECAY) - 1


def retention(stability_days: float | None, used_at: int, now: int) -> float:
    """How much of a memory is left, from 0 to 1. One without a stability does not fade."""
    if stability_days is None:
        return 1.0
    idle_days = max(0, now - used_at) / MICROS_PER_DAY
    return float((1 + FACTOR * idle_days / stability_days) ** DECAY)
