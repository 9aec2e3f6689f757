"""Says in sentences what sleep has learned and changed."""

from collections.abc import Iterator, Mapping, Sequence

from hmsync.lifecycle.reports import Change

# The reasons that mark a kind of change, where its action does not.
UNSURE = "it may be a"
STATES = "it states a"
FOLDED = "its session was folded under it"
PASSED = "the command has passed"
STILL_FAILING = "the command was still failing"
RETIRED = "an earlier version extracted it, and it does not last"
DOUBTED = "an earlier version extracted it, and it waits to be confirmed"
SAME_FIX = "the same fix worked in three sessions"

_QUOTED_MAX = 6
_OF_A_SORT_MAX = {"noticed": 2}
# What to say of changes that are only counted, by reason or else by action.
_COUNTED = {
    UNSURE: "Set aside {} that may last.",
    RETIRED: "Retired {} that an earlier version should not have kept.",
    DOUBTED: "Set aside {} that an earlier version was too sure of.",
    FOLDED: "Folded {} under a summary.",
    "extracted": "Learned {}.",
    "promoted": "Promoted {}.",
    "described": "Gave a title to {}.",
    "merged": "Merged {}.",
    "superseded": "Retired {} that a newer one corrects.",
    "archived": "Moved {} to the archive.",
    "forgotten": "Forgot {}.",
    "ended": "Ended {} that no longer applied.",
    "noticed": "Noticed {}.",
}
_NOUNS = {
    UNSURE: "statement",
    RETIRED: "statement",
    DOUBTED: "statement",
    FOLDED: "old session",
    "extracted": "statement",
    "merged": "duplicate",
    "noticed": "pattern",
}


def sentences(changes: Sequence[Change], counts: Mapping[tuple[str, str], int]) -> Iterator[str]:
    """The weightiest of `changes` in full, then the rest of `counts` (by action and reason)."""
    left: dict[str, int] = {}
    for (action, reason), count in counts.items():
        left[_sort(action, reason)] = left.get(_sort(action, reason), 0) + count
    told: list[str] = []
    for change in sorted(changes, key=lambda change: change.action == "noticed"):
        sort, sentence = _sort(change.action, change.reason), _in_full(change)
        has_room = len(told) < _QUOTED_MAX and told.count(sort) < _OF_A_SORT_MAX.get(
            sort, _QUOTED_MAX
        )
        if sentence and has_room and not change.undone and left.get(sort):
            told.append(sort)
            left[sort] -= 1
            yield sentence
    for sort, wording in _COUNTED.items():
        if count := left.get(sort, 0):
            noun = _NOUNS.get(sort, "memory")
            plural = "memories" if noun == "memory" else f"{noun}s"
            yield wording.format(
                f"{count:,} {'more ' * (sort in told)}{plural if count > 1 else noun}"
            )


def _sort(action: str, reason: str) -> str:
    return UNSURE if reason.startswith(UNSURE) else reason if reason in _COUNTED else action


def _in_full(change: Change) -> str | None:
    title, reason = f"“{change.title.rstrip('.')}”", change.reason
    if reason.startswith(STATES):
        return f"Learned a{reason.removeprefix(STATES)}: {title}."
    if change.action == "noticed" and reason != SAME_FIX:
        return f"Noticed that {change.title}"
    by_action = {
        "promoted": f"Promoted {title}, since {reason}.",
        "superseded": f"Retired {title}, which a newer memory corrects.",
    }
    by_reason = {
        STILL_FAILING: f"Recorded an open error: {title}.",
        PASSED: f"Closed an error, since its command passes: {title}.",
        SAME_FIX: f"Proposed a skill, since {reason}: {title}.",
    }
    return by_reason.get(reason) or by_action.get(change.action)
