"""Fits when a prompt is given a session's record. `recall_fit` runs this as its last stage.

python -m tests.benchmarks.recall_fit PLAYED --cache vectors.db --only-context

Each labelled question is asked three times: as a session's first prompt, in the middle of another
session drawn at random, and straight after the exchange that is most like it but does not answer
it. Real prompts have no labels, and stand for those that need nothing, as most do.
"""

from contextlib import contextmanager
from copy import copy
from datetime import datetime, timedelta
from random import Random
from statistics import mean, stdev
from typing import NamedTuple
from unittest import mock

import numpy as np

from hmsync.model.filters import Filters
from hmsync.recall import context
from hmsync.recall.conversation import Conversation
from hmsync.recall.relevance import Judge
from hmsync.recall.results import is_record
from hmsync.recall.search import weights
from hmsync.recall.search.request import Request
from hmsync.transcripts.words import is_bare_command, own_words, plan_in
from tests.benchmarks.recall_cases import FOLDS

# The bar of relevance lies this many deviations under the mean question's best record.
_DEVIATIONS = 2.0
# Real prompts are given a record this often. Both were chosen by reading what that lets through.
_SHARES = {"first": 0.7, "later": 0.13}
_QUESTIONS = _OPENING, _MID_SESSION, _ON_TOPIC = "opening", "mid-session", "on the same topic"
_RERANKED = 8
_RECORDS_LEARNT_FROM = 4
_PENALTY, _STEPS = 0.002, 20


class Prompt(NamedTuple):
    kind: str  # One of `_QUESTIONS` or `_SHARES`, or "silent".
    fold: int
    judge: Judge
    found: dict  # Its contenders, by whether they are reranked.
    is_right: object = None

    def records(self, reranked):
        return [each for each in self.found[reranked] if is_record(each.hit.memory)]


def _read(store, text, session, at, *, until=None):
    """As `Recall.entries` would, in `session` as it was `at`, and on the store up to `until`."""
    recall = store._device.recall
    conversation = Conversation(store._device.core.reader, Filters(session=session, until=at))
    subject = conversation.subject_of(text)
    found = recall._find(Request(subject, Filters(until=until), _RERANKED, None, (), session))
    judge, plain = Judge(subject, conversation.stage_of(text), True), context.contenders(found)
    if judge.stage == "later":
        judge.known = conversation.known_terms(plain)
    copies = [each._replace(hit=copy(each.hit)) for each in plain]
    reranked = recall._reranked(recall.reranker.require(), subject, copies)
    return judge, {False: plain, True: reranked}


def _questions(store, rows, questions):
    random = Random(0)
    later = [row for row in rows if not row["id"].endswith("/0")]
    exchanges = {memory.session: memory for memory in store.list(kind="exchange", limit=None)}
    for case in questions:

        def asked(kind, session, at, case=case):
            read = _read(store, case.question, session, at)
            return Prompt(kind, case.fold, *read, case.evidence)

        yield (opening := asked(_OPENING, "new", None))
        others = [row for row in later if not _answers(case, exchanges.get(row["session"]))]
        for row in random.sample(others, 3):
            yield asked(_MID_SESSION, row["session"], datetime.fromisoformat(row["at"]))
        alike = (each.hit.memory for each in opening.records(False))
        if like := next((m for m in alike if m.kind == "exchange" and not case.evidence(m)), None):
            yield asked(_ON_TOPIC, like.session, like.at + timedelta(microseconds=1))


def _answers(case, memory):
    return memory is None or case.evidence(memory)


def prompts_of(store, rows, questions, silent):
    yield from _questions(store, rows, questions)
    begun = set()
    for row in rows:
        text = own_words(row["prompt"]) or plan_in(row["prompt"])
        if text and not is_bare_command(text):
            session, at = row["session"], datetime.fromisoformat(row["at"])
            kind = "silent" if row["id"] in silent else "later" if session in begun else "first"
            begun.add(session)
            yield Prompt(kind, int(session[1:]) % FOLDS, *_read(store, text, session, at, until=at))


def fit_relevance(asked, reranked):
    """A question's right records against its others and a silent prompt's."""
    labelled = [
        (prompt.judge.features(each), bool(prompt.is_right and prompt.is_right(each.hit.memory)))
        for prompt in asked
        if prompt.kind in (_OPENING, "silent")
        for each in prompt.records(reranked)[:_RECORDS_LEARNT_FROM]
    ]
    model = _fitted(labelled)
    best = [
        max(_odds(model, prompt.judge.features(each)) for each in prompt.records(reranked))
        for prompt in asked
        if prompt.kind == _OPENING and prompt.records(reranked)
    ]
    return model | {"bar": round(mean(best) - _DEVIATIONS * stdev(best), 2)}


def fit_need(asked):
    """Questions in the middle of a session against the real prompts there, by their best record."""

    def best(prompt):
        relevant = filter(prompt.judge.is_relevant, prompt.records(True))
        return max(map(prompt.judge.need_features, relevant), key=_relevance, default=None)

    rows = [(prompt.kind, best(prompt)) for prompt in asked]
    kinds = (_MID_SESSION, _ON_TOPIC, "later")
    model = _fitted([(row, kind != "later") for kind, row in rows if row and kind in kinds])
    bars = {}
    for stage, share in _SHARES.items():
        odds = [_odds(model, row) if row else -99 for kind, row in rows if kind == stage]
        bars[f"{stage} bar"] = round(float(np.quantile(odds, 1 - share)), 2)
    return model | bars


def _relevance(features):
    return features["relevance"]


def _odds(model, features):
    return sum(model[name] * value for name, value in features.items())


def _fitted(labelled):
    """Logistic regression, on pairs of features and truth."""
    names = list(max((features for features, _ in labelled), key=len))
    table = np.array([[features.get(name, 0) for name in names] for features, _ in labelled], float)
    fitted = _logistic(table, np.array([truth for _, truth in labelled]))
    return {name: round(float(value), 2) for name, value in zip(names, fitted, strict=True)}


def _logistic(table, truth):
    penalty = _PENALTY * len(table) * np.diag(table.var(axis=0))
    fitted = np.zeros(table.shape[1])
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-table @ fitted))
        curvature = (table.T * (chances * (1 - chances))) @ table + penalty
        fitted += np.linalg.solve(curvature, table.T @ (truth - chances) - penalty @ fitted)
    return fitted


@contextmanager
def _weights_from(asked):
    with (
        mock.patch.dict(weights.RELEVANCE, fit_relevance(asked, False)),
        mock.patch.dict(weights.RELEVANCE_RERANKED, fit_relevance(asked, True)),
        mock.patch.dict(weights.NEED, fit_need(asked)),
    ):
        yield


def _outcome(prompt, reranked):
    is_reranked = reranked and any(map(prompt.judge.may_pass_reranked, prompt.found[False]))
    shown = [entry.memory for entry in context.choose(prompt.judge, prompt.found[is_reranked])]
    if prompt.kind == "silent":
        return "quiet", not shown
    if prompt.is_right:
        return f"recalled, {prompt.kind}", any(map(prompt.is_right, shown))
    return f"{prompt.kind} prompts given text", bool(shown)


def report(asked):
    with _weights_from(asked):
        for name in ("RELEVANCE", "RELEVANCE_RERANKED", "NEED"):
            print(name, "=", getattr(weights, name))
    scores = {}
    for fold in range(FOLDS):
        with _weights_from([prompt for prompt in asked if prompt.fold != fold]):
            for prompt in (prompt for prompt in asked if prompt.fold == fold):
                for reranked in (False, True):
                    name, value = _outcome(prompt, reranked)
                    scores.setdefault(name, ([], []))[reranked].append(value)
    for name, (plain, reranked) in scores.items():
        figures = f"{mean(plain):.3f}, reranked {mean(reranked):.3f}"
        print(f"{name}, cross-validated ({len(plain)}): {figures}")
