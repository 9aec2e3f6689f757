"""How firmly a memory is held: a pure function of its edits, by the FSRS model."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from hmsync.model.kinds import Layer
from hmsync.model.retention import DECAY, FACTOR
from hmsync.model.state import State, Usage
from hmsync.model.times import MICROS_MAX, MICROS_PER_DAY, from_micros

if TYPE_CHECKING:
    from fsrs import Scheduler

RECALLED = "recalled"
# Put before an agent. That was recall's own choice, so it restarts the clock and adds no strength.
SHOWN = "shown"
# On the summary of a session whose exchanges have all faded. It lies in the archive with them.
FOLDED_TAG = "folded"
ANSWERS = ("again", "hard", "good", "easy")

# Retention falls to this after about 27 times the stability.
ARCHIVE_BELOW = 0.6
_STABILITY_DAYS_MAX = 36_500.0
_UNFADING_KINDS = ("rule", "convention", "decision")
_STARTING_DAYS = {
    "exchange": 1.0,
    "note": 1.5,
    "error": 2.0,
    "task": 3.0,
    "milestone": 4.0,
    "lesson": 15.0,
    "preference": 30.0,
    "navigator": 30.0,
    "project": 30.0,
    "skill": 30.0,
}
_OTHER_KINDS_DAYS = 12.0
# Each preset scales the starting stability of some kinds.
PRESETS: dict[str, dict[str, float]] = {
    "coding": {},
    "chat": {"exchange": 0.5, "note": 0.7, "fact": 2, "person": 4, "preference": 2},
    "research": {"exchange": 2, "note": 4, "fact": 4, "lesson": 3, "milestone": 3, "task": 2},
}


class Strength(NamedTuple):
    """As the `memories` view holds it. A memory without a stability does not fade."""

    stability: float | None
    used_at: int
    fades_at: int | None


def strength(state: State, preset: str, local_uses: Sequence[Usage] = ()) -> Strength:
    usage = (*state.usage, *local_uses)
    uses = list(filter(_answer, usage))
    kind, start = state.kind, state.created_at
    if kind == "milestone" and FOLDED_TAG in state.tags:
        kind, start = "exchange", min(start, state.at)
    used_at = max([start, *(u.time for u in usage if _answer(u) or SHOWN in u.counters)])
    if _never_fades(state):
        return Strength(None, used_at, None)
    days = _STARTING_DAYS.get(kind, _OTHER_KINDS_DAYS) * PRESETS[preset].get(kind, 1)
    days *= 16 ** (state.importance - 0.5)
    if uses:
        days = _after_uses(days, start, sorted(uses, key=lambda use: use.time))
    return Strength(days, used_at, time_of_retention(ARCHIVE_BELOW, days, used_at))


def time_of_retention(level: float, stability: float, used_at: int) -> int:
    """When a memory that is not used again will have faded to `level`."""
    stabilities: float = (level ** (1 / DECAY) - 1) / FACTOR
    return min(used_at + round(stability * stabilities * MICROS_PER_DAY), MICROS_MAX)


def _never_fades(state: State) -> bool:
    if state.pinned or state.layer == Layer.META:
        return True
    # "Let's use X", lifted from one session of hundreds, has to earn its place by being used.
    overheard = state.kind == "decision" and bool(state.derived_from)
    return state.kind in _UNFADING_KINDS and not overheard


def _answer(use: Usage) -> str | None:
    return next((name for name in (*ANSWERS, RECALLED) if use.counters.get(name, 0) > 0), None)


def _after_uses(days: float, last: int, uses: Sequence[Usage]) -> float:
    from fsrs import Card, Rating, State

    card = Card(0, State.Review, None, days, 5.0, from_micros(last), from_micros(last))
    for use in uses:
        answer = _answer(use)
        if answer == RECALLED:
            # FSRS gives a "good" on the same day no weight, but being wanted at once is a sign.
            answer = "easy" if use.time - last < MICROS_PER_DAY else "good"
        last = max(last, use.time)
        card, _ = _scheduler().review_card(card, Rating[str(answer).title()], from_micros(last))
    return min(card.stability or days, _STABILITY_DAYS_MAX)


@cache
def _scheduler() -> "Scheduler":
    from fsrs import Scheduler

    # Only stability is read. The short interval keeps due dates inside datetime's range.
    return Scheduler(
        learning_steps=(), relearning_steps=(), maximum_interval=1, enable_fuzzing=False
    )
