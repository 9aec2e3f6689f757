"""Fits the judge's model to tests/lifecycle/data/corrections-fit-*.jsonl, and cross-validates it.

pip install --group fit; python -m tests.benchmarks.fit_corrections

The pairs are model-written and model-labelled. The model learns from those that the rules leave
open, and from the look-alikes among each file's unrelated notes, which sleep meets too. The figures
are of rules and model together. The rules were written with these pairs in view, so only the
model's share is truly cross-validated: `python -m tests.benchmarks.corrections` has held-out pairs.
"""

from pathlib import Path

import msgspec
import numpy as np

from hmsync.lifecycle.judge import model
from hmsync.lifecycle.judge.claims import Claim
from hmsync.lifecycle.judge.features import describe
from hmsync.lifecycle.judge.verdicts import by_rules, is_open, tells_another_thing
from tests.support.lifecycle import OWN_PAIRS, read_pairs

PRECISION_WANTED = 0.96  # a margin above the 0.95 that is promised
FOLDS = 10


def examples():
    """The old claim, the new one, the label, and the pair that the new one belongs to."""
    for path in sorted(OWN_PAIRS.glob("corrections-fit-*.jsonl")):
        pairs = read_pairs(path)
        olds = [Claim(pair["old"]) for pair in pairs]
        for number, pair in enumerate(pairs):
            new, group = Claim(pair["new"]), f"{path.name}:{number}"
            yield olds[number], new, pair["replaces"], group, True
            for old in olds:
                if old is not olds[number] and len(old.terms & new.terms) > 1:
                    yield old, new, False, group, False


def main():
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GroupKFold, cross_val_predict

    ruled, rows, stale = [], [], 0
    for old, new, label, group, is_own in examples():
        stale += label
        if by_rules(old, new).relation == "replaces":
            ruled += [label] * is_own
        elif is_open(old, new) and model.has_evidence(features := describe(old, new)):
            is_partial = model.leaves_something(features) or tells_another_thing(old, new)
            rows.append((features, label, group, is_partial))
    names = list(rows[0][0])
    values = np.minimum([[float(row[0][name]) for name in names] for row in rows], model.COUNT_MAX)
    labels, groups = np.array([row[1] for row in rows]), [row[2] for row in rows]

    regression = LogisticRegression(C=0.5, max_iter=2000)
    folds = GroupKFold(FOLDS, shuffle=True, random_state=0)
    held_out = cross_val_predict(
        regression, values, labels, groups=groups, cv=folds, method="predict_proba"
    )[:, 1]
    held_out[[row[3] for row in rows]] = 0
    print(f"rules alone: precision {np.mean(ruled):.3f}, recall {sum(ruled) / stale:.3f}")
    precise = []
    for threshold in np.arange(0.5, 0.96, 0.05).round(2):
        retired = [*ruled, *labels[held_out >= threshold]]
        print(
            f"from {threshold}: precision {np.mean(retired):.3f}, recall {sum(retired) / stale:.3f}"
        )
        precise += [float(threshold)] * (np.mean(retired) >= PRECISION_WANTED).item()

    regression.fit(values, labels)
    weights = dict(zip(names, regression.coef_[0].round(3).tolist(), strict=True))
    fitted = model.Model(round(float(regression.intercept_[0]), 3), weights, precise[0])
    target = Path(model.__file__).with_name("weights.json")
    target.write_bytes(msgspec.json.format(msgspec.json.encode(fitted)) + b"\n")
    print(f"{len(rows)} open pairs, {labels.sum()} of them corrections; sure from {fitted.sure}")


if __name__ == "__main__":
    main()
