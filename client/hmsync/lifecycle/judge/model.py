"""The fitted model: how likely it is that a note replaces another, where no rule is sure.

It is a logistic regression over `features`. tests/benchmarks/fit_corrections.py writes its weights.
"""

import math
from functools import cache
from importlib.resources import files

import msgspec

from hmsync.lifecycle.judge.features import Features

COUNT_MAX = 3  # One long clause must not outweigh everything else.
_GONE_MAX = 3
_CHANGES = (
    *("says_now", "says_change", "says_removal", "announces"),
    *("displaced_known", "old_value_dismissed"),
)
_OTHER_VALUES = ("amounts_differ", "time_changes", "name_changes", "contrast", "denial_differs")


class Model(msgspec.Struct):
    bias: float
    weights: dict[str, float]
    sure: float  # the probability from which the older note is retired


@cache
def fitted() -> Model:
    return msgspec.json.decode((files(__package__) / "weights.json").read_bytes(), type=Model)


def probability(features: Features) -> float:
    model = fitted()
    score = model.bias + sum(
        model.weights.get(name, 0) * min(value, COUNT_MAX)
        for name, value in features.items()
        if value
    )
    return 1 / (1 + math.exp(-score))


def has_evidence(features: Features) -> bool:
    """Whether something in the pair speaks of a correction. Mere likeness does not.

    The model was fitted to notes, and would take any two sentences of like chatter for one.
    """
    if features["gone"] > _GONE_MAX or (features["subjects_differ"] and features["gone"] > 2):
        return False
    if any(features[name] for name in _CHANGES):
        return True
    is_close = features["gone"] <= 2 and features["come"] <= 3 and not features["verbs_differ"]
    fills_a_slot = features["swap"] and (features["definite"] or features["passive"])
    return bool(is_close and (fills_a_slot or any(features[name] for name in _OTHER_VALUES)))


def leaves_something(features: Features) -> bool:
    """Whether some of the older note may still hold, however alike the two are."""
    says_more = features["old_says_more"] and features["runs_gone"] > 1
    changes_another_thing = features["changed_thing_unknown"] > 1
    keeps_its_value = features["last_amount_stays"] and not features["denial_differs"]
    names_it = features["displaced_known"] or features["old_value_dismissed"]
    return bool((says_more or changes_another_thing or keeps_its_value) and not names_it)
