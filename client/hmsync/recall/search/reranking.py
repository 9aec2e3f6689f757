"""Has the reranker read the best passage of a search's first hits, and reorders them."""

from collections.abc import Callable

from hmsync.recall.analysis import terms
from hmsync.recall.meaning.passages import cut
from hmsync.recall.results import Found

MEMORIES_MAX = 20
_WEIGHT = 0.015
_UNRELATED = -12.0

Scorer = Callable[[str, list[str]], list[float]]


def rerank(score: Scorer, question: str, found: list[Found]) -> list[Found]:
    wanted, first = set(terms(question)), found[:MEMORIES_MAX]
    passages = [
        max(cut(each.hit.memory.text), key=lambda text: len(wanted.intersection(terms(text))))
        for each in first
    ]
    for each, logit in zip(first, score(question, passages), strict=True):
        each.hit.why["reranker"] = round(_WEIGHT * max(logit - _UNRELATED, 0), 4)
        each.hit.score += each.hit.why["reranker"]
    return sorted(found, key=lambda each: -each.hit.score)
