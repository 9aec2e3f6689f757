"""Fits the numbers in `recall/search/weights.py` on all the development sets together.

python -m tests.benchmarks.sessions --cache vectors.db --keep PLAYED
python -m tests.benchmarks.recall_fit PLAYED --cache vectors.db

It prints the weights, and each set's figure from five-fold cross-validation: a question is
searched for, through `Store`, with weights that were fitted without it. LoCoMo's folds are its
conversations. Each stage learns from what the shipped weights shortlist, so after a large change,
copy the new weights in and run it again.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import mean
from typing import NamedTuple
from unittest import mock

import numpy as np

from hmsync.recall.search import ranking, reranking, weights
from hmsync.recall.search.candidates import Candidates
from tests.benchmarks import recall_cases, recall_data, recall_fit_context
from tests.benchmarks.recall_cache import cached_vectors
from tests.benchmarks.recall_cases import EITHER, FOLDS

_PENALTY = 0.02  # On the square of each weight, in units of its feature's deviation.
_STEPS = 14
_TURNS_OF_A_SESSION = 3  # Where sessions are ranked, the turns after their best hardly matter.


class Example(NamedTuple):
    set: str
    fold: int
    features: np.ndarray  # A row for each candidate.
    labels: np.ndarray  # Each candidate's piece of evidence.


@contextmanager
def recording(owner, name):
    """Yields a list that receives the arguments and the result of each call."""
    calls, original = [], getattr(owner, name)

    def record(*arguments):
        calls.append((arguments, original(*arguments)))
        return calls[-1][1]

    with mock.patch.object(owner, name, record):
        yield calls


def search(case, *, rerank=False):
    hits = case.store.search(case.question, limit=case.limit, reinforce=False, rerank=rerank)
    return [hit.memory for hit in hits]


def ranking_example(case):
    with recording(Candidates, "evidence") as calls:
        search(case)
    (((candidates,), (places, evidence)),) = calls
    rows = candidates._catalog["row"][places].tolist()
    memories = case.store._device.core.reader.memories(rows)
    features = ranking.features(evidence)
    table = np.array([features[name] for name in weights.RANKING], float).T
    order = np.argsort(-(table @ list(weights.RANKING.values())))
    return _example(case, table[order], [memories[rows[number]] for number in order])


def reranking_example(case):
    with recording(reranking, "rerank") as calls:
        search(case, rerank=True)
    read = [each for _, found in calls for each in found if each.logit is not None]
    table = np.array([[sum(each.match.why.values()), each.logit] for each in read]).reshape(-1, 2)
    return _example(case, table, [each.hit.memory for each in read])


def _example(case, table, memories):
    """Takes the candidates best first."""
    above, kept = Counter(), []
    for number, memory in enumerate(memories):
        above[memory.session] += 1
        if not case.ranks_sessions or above[memory.session] <= _TURNS_OF_A_SESSION:
            kept.append(number)
    labels = np.array([case.evidence(memories[number]) for number in kept], object)
    return Example(case.set, case.fold, table[kept], labels)


def fit(examples):
    """Weights under which each piece of evidence is likeliest to beat all the wrong candidates.

    It is softmax regression, by Newton's method. A set counts by the square root of its size.
    """
    sizes = Counter(example.set for example in examples)
    contests = []
    for example in examples:
        is_wrong = np.array([label is None for label in example.labels], bool)
        pieces = set(example.labels) - {None, EITHER}
        for piece in pieces if is_wrong.any() else ():
            is_right = example.labels == piece
            taking_part, share = is_right | is_wrong, sizes[example.set] ** -0.5 / len(pieces)
            contests.append((example.features[taking_part], is_right[taking_part], share))
    return _maximise(contests)


def _maximise(contests):
    total = sum(share for *_, share in contests)
    spread = np.vstack([each[0] for each in contests]).var(axis=0) + 1e-9
    penalty = _PENALTY * total * np.diag(spread)
    best, height, step = np.zeros(len(penalty)), -np.inf, 0
    for _ in range(_STEPS):
        trial = best + step
        reached, slope, curvature = -trial @ penalty @ trial / 2, -penalty @ trial, penalty.copy()
        for table, is_right, share in contests:
            scores = table @ trial
            chances = _softmax(scores)
            centred = table - chances @ table
            reached += share * np.log(chances[is_right].sum() + 1e-300)
            slope += share * _softmax(scores[is_right]) @ centred[is_right]
            curvature += share * (centred.T * chances) @ centred
        if reached > height:
            best, height, step = trial, reached, np.linalg.solve(curvature, slope)
        else:
            step = step / 4  # It went too far.
    return best


def _softmax(scores):
    powers = np.exp(scores - scores.max())
    return powers / powers.sum()


def ranking_weights(examples):
    fitted = dict(zip(weights.RANKING, fit(examples), strict=True))
    scale = weights.RANKING["meaning"] / fitted["meaning"]
    return {name: round(float(value * scale), 3) for name, value in fitted.items()}


def reranking_weights(examples):
    first, *rest = fit(examples)
    return {
        n: round(float(value / first), 3) for n, value in zip(weights.RERANKING, rest, strict=True)
    }


def fit_search(cases):
    stages = (
        (weights.RANKING, ranking_weights, list(map(ranking_example, cases))),
        (weights.RERANKING, reranking_weights, list(map(reranking_example, cases))),
    )
    for name, (_, fitter, examples) in zip(("RANKING", "RERANKING"), stages, strict=True):
        print(name, "=", fitter(examples), flush=True)
    scores = defaultdict(list)
    for fold in range(FOLDS):
        with ExitStack() as stack:
            for table, fitter, examples in stages:
                others = [example for example in examples if example.fold != fold]
                stack.enter_context(mock.patch.dict(table, fitter(others)))
            for case in (case for case in cases if case.fold == fold):
                scores[case.set].append([case.score(search(case, rerank=r)) for r in (False, True)])
    for name, pairs in scores.items():
        plain, reranked = map(mean, zip(*pairs, strict=True))
        print(f"{name}, cross-validated ({len(pairs)}): {plain:.3f}, reranked {reranked:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("played", type=Path, help="the folder that the sessions benchmark kept")
    parser.add_argument("--data", type=Path, default=recall_data.DATA, help="the sets' folder")
    parser.add_argument("--cache", type=Path, help="a file that keeps the models' outputs")
    parser.add_argument("--work", type=Path, help="a folder that keeps the stores between runs")
    parser.add_argument("--only-context", action="store_true", help="leave out the ranker")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        work = arguments.work or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(cached_vectors(arguments.cache))
        labels = recall_data.coding_sessions(arguments.data)[1]
        store, rows = recall_cases.played(arguments.played, work, stack)
        questions = list(recall_cases.sessions(store, rows, labels["questions"]))
        if not arguments.only_context:
            sets = (recall_cases.notes, recall_cases.locomo, recall_cases.longmemeval)
            others = [case for read in sets for case in read(arguments.data, work, stack)]
            fit_search(questions + others)
        asked = recall_fit_context.prompts_of(store, rows, questions, set(labels["silent"]))
        recall_fit_context.report(list(asked))


if __name__ == "__main__":
    main()
