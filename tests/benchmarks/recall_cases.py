"""The development sets as open stores and labelled questions, for fitting."""

import json
import shutil
from collections.abc import Callable
from dataclasses import dataclass

from hmsync import Store
from tests.benchmarks import recall_data
from tests.benchmarks.sessions import gold_sessions

FOLDS = 5


@dataclass
class Case:
    set: str
    fold: int
    store: Store
    question: str
    # Which piece of evidence a memory is: None for none, and `EITHER` if it is neither right nor
    # wrong. A good ranking has one memory of each piece near the top.
    evidence: Callable
    limit: int
    score: Callable  # The set's own measure, of the memories found.
    ranks_sessions: bool = False


EITHER = "either"


def _filled(folder, stack, items, clock=None):
    """A store of `items`. One that an earlier run filled is used again."""
    store = stack.enter_context(Store(folder, clock))
    if not store.count():
        store.add_many(items)
    store.index()
    return store


def locomo(data, work, stack):
    for number, (turns, questions) in enumerate(recall_data.locomo(data / "locomo-dev.json")):
        store = _filled(work / f"locomo-{number}", stack, turns)
        for question, gold in questions:

            def evidence(memory, gold=gold):
                return memory.meta["turn"] if memory.meta["turn"] in gold else None

            def score(found, gold=gold):
                return len({memory.meta["turn"] for memory in found} & gold) / len(gold)

            yield Case("LoCoMo", number % FOLDS, store, question, evidence, 10, score)


def longmemeval(data, work, stack):
    items = recall_data.longmemeval(data / "longmemeval-s-dev.json.xz")
    for number, (turns, question, asked, gold) in enumerate(items):
        store = _filled(work / f"longmemeval-{number}", stack, turns, lambda asked=asked: asked)

        def evidence(memory, gold=gold):
            return memory.session if memory.session in gold else None

        def score(found, gold=gold):
            return gold <= set(list(dict.fromkeys(memory.session for memory in found))[:5])

        yield Case("LongMemEval", number % FOLDS, store, question, evidence, 100, score, True)


def notes(data, work, stack):
    texts, queries = recall_data.notes(data / "notes-dev.json")
    store = _filled(work / "notes", stack, [{"text": text} for text in texts])
    for number, (kind, query, gold) in enumerate(query for query in queries if query[2]):

        def evidence(memory, gold=gold):
            return "answer" if memory.text in gold else None

        def score(found, gold=gold):
            return any(memory.text in gold for memory in found)

        limit = 5 if kind == "paraphrase" else 1
        yield Case("notes", number % FOLDS, store, query, evidence, limit, score)


def played(folder, work, stack):
    """A copy of the store that the sessions benchmark kept, and its row for each prompt."""
    if not (work / "sessions").exists():
        shutil.copytree(folder / "home", work / "sessions")
    rows = json.loads((folder / "shown.json").read_bytes())
    return stack.enter_context(Store(work / "sessions")), rows


def sessions(store, rows, questions):
    asked_at = {}
    for row in rows:
        asked_at.setdefault(row["session"], []).append((row["at"], row["id"]))

    def exchange_of(memory):
        """The id of the last prompt of its session before it."""
        earlier = [id for at, id in asked_at[memory.session] if at <= memory.at.isoformat()]
        return earlier[-1] if earlier else None

    for number, question in enumerate(questions):
        gold = gold_sessions(question)

        def evidence(memory, question=question, gold=gold):
            if memory.session not in gold:
                return None
            is_answer = memory.kind == "exchange" and exchange_of(memory) in question["gold"]
            return "answer" if is_answer else EITHER

        def score(found, gold=gold):
            return any(memory.session in gold for memory in found)

        yield Case("sessions", number % FOLDS, store, question["prompt"], evidence, 5, score)
