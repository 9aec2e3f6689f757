"""Fits when `context` shows a session's record. `recall_fit` runs this as its last stage."""

from copy import copy
from datetime import datetime
from random import Random
from statistics import mean, stdev
from typing import NamedTuple
from unittest import mock

import numpy as np

from hmsync.model.filters import Filters
from hmsync.recall import context, prompts
from hmsync.recall.relevance import Judge
from hmsync.recall.results import is_record
from hmsync.recall.search import weights
from hmsync.recall.search.request import Request, abridged
from hmsync.transcripts.words import is_bare_command, own_words, plan_in
from tests.benchmarks.recall_cases import FOLDS

# A first prompt's bar lies this many deviations under the mean question's best record.
_DEVIATIONS = 2.0
# Unlabelled later prompts are given text this often, which is what a session's budget allows.
_LATER_SHARE = 0.17
_LATER_ONE_IN = 3  # A sample of them is enough to place that bar.
_RERANKED = 8
_RECORDS_LEARNT_FROM = 4
_PENALTY, _STEPS = 0.002, 20


class Prompt(NamedTuple):
    kind: str  # "question", "silent" or "later"
    fold: int
    judge: Judge
    found: dict  # Its contenders, by whether they are reranked.
    is_right: object = None
    mid_session: Judge | None = None  # For a question, were it asked during other work.

    def records(self, reranked):
        return [each for each in self.found[reranked] if is_record(each.hit.memory)]


def _read(store, text, *, is_first=True, session=None, until=None):
    """As `Recall.context` would, on the store as it was at `until`."""
    recall, subject = store._device.recall, prompts.subject_of(abridged(text))
    found = recall._find(Request(subject, Filters(until=until), _RERANKED, None, (), session))
    judge = Judge(subject, is_first or prompts.asks_about_the_past(text), True)
    plain = context.contenders(found)
    if not judge.lacks_context:
        own = Filters(session=session, until=until)
        judge.known = context.known_terms(store._device.core.reader, own, plain)
    copies = [each._replace(hit=copy(each.hit)) for each in plain]
    reranked = recall._reranked(recall.reranker.require(), subject, copies)
    return judge, {False: plain, True: reranked}


def prompts_of(store, rows, questions, silent):
    for case, row in zip(questions, Random(0).choices(rows, k=len(questions)), strict=True):
        later, _ = _read(store, case.question, is_first=False, session=row["session"])
        yield Prompt("question", case.fold, *_read(store, case.question), case.evidence, later)
    begun = set()
    for number, row in enumerate(rows):
        text = own_words(row["prompt"]) or plan_in(row["prompt"])
        if not text or is_bare_command(text):
            continue
        session, is_silent = row["session"], row["id"] in silent
        is_first = session not in begun
        begun.add(session)
        if is_silent or (not is_first and number % _LATER_ONE_IN == 0):
            until = datetime.fromisoformat(row["at"])
            read = _read(store, text, is_first=is_first, session=session, until=until)
            yield Prompt("silent" if is_silent else "later", int(session[1:]) % FOLDS, *read)


def fit(asked, reranked):
    """Logistic regression: a question's right records against its others and a silent prompt's."""
    names = [name for name in _table(reranked) if not name.endswith("bar")]

    def rows(prompt):
        features = map(prompt.judge.features, prompt.records(reranked))
        return np.array([[each.get(name, 0) for name in names] for each in features])

    labelled = [
        (row, bool(prompt.is_right and prompt.is_right(each.hit.memory)))
        for prompt in asked
        if prompt.kind != "later"
        for row, each in zip(
            rows(prompt)[:_RECORDS_LEARNT_FROM], prompt.records(reranked), strict=False
        )
    ]
    fitted = _logistic(*map(np.array, zip(*labelled, strict=True)))

    def best(kind):
        tables = [rows(prompt) for prompt in asked if prompt.kind == kind]
        return [float((table @ fitted).max()) if len(table) else -99 for table in tables]

    questions = [odds for odds in best("question") if odds > -99]
    bars = {
        "first bar": mean(questions) - _DEVIATIONS * stdev(questions),
        "later bar": np.quantile(best("later"), 1 - _LATER_SHARE),
    }
    return {n: round(float(v), 2) for n, v in [*zip(names, fitted, strict=True), *bars.items()]}


def _logistic(table, truth):
    penalty = _PENALTY * len(table) * np.diag(table.var(axis=0))
    fitted = np.zeros(table.shape[1])
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-table @ fitted))
        curvature = (table.T * (chances * (1 - chances))) @ table + penalty
        fitted += np.linalg.solve(curvature, table.T @ (truth - chances) - penalty @ fitted)
    return fitted


def _table(reranked):
    return weights.RELEVANCE_RERANKED if reranked else weights.RELEVANCE


def _outcomes(prompt, reranked):
    def shown(judge):
        is_reranked = reranked and any(map(judge.may_pass_reranked, prompt.found[False]))
        return [entry.memory for entry in context.choose(judge, prompt.found[is_reranked])]

    if prompt.kind == "silent":
        yield "quiet", not shown(prompt.judge)
    elif prompt.kind == "later":
        yield "later prompts given text", bool(shown(prompt.judge))
    else:
        yield "recalled", any(map(prompt.is_right, shown(prompt.judge)))
        yield "recalled mid-session", any(map(prompt.is_right, shown(prompt.mid_session)))


def report(asked):
    print("RELEVANCE =", fit(asked, False))
    print("RELEVANCE_RERANKED =", fit(asked, True))
    scores = {}
    for fold in range(FOLDS):
        others = [prompt for prompt in asked if prompt.fold != fold]
        with (
            mock.patch.dict(_table(False), fit(others, False)),
            mock.patch.dict(_table(True), fit(others, True)),
        ):
            for prompt in (prompt for prompt in asked if prompt.fold == fold):
                for reranked in (False, True):
                    for name, value in _outcomes(prompt, reranked):
                        scores.setdefault(name, ([], []))[reranked].append(value)
    for name, (plain, reranked) in scores.items():
        figures = f"{mean(plain):.3f}, reranked {mean(reranked):.3f}"
        print(f"{name}, cross-validated ({len(plain)}): {figures}")
