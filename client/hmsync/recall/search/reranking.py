"""Has the reranker read the best passage of each of a search's first hits, and reorders them."""

from collections.abc import Callable

from hmsync.recall import excerpts, results
from hmsync.recall.results import Found
from hmsync.recall.search import weights
from hmsync.recall.search.request import abridged

MEMORIES_MAX = 40
# The reranker takes about 15 µs of processor a character, so these bound a search's time.
_CHARS_MAX = 16_000
_QUESTION_CHARS_MAX = 300
_UNRELATED = -12.0  # Below any score, so that a hit never loses by having been read.

Scorer = Callable[[str, list[str]], list[float]]


def rerank(score: Scorer, question: str, found: list[Found]) -> list[Found]:
    """`found` in a new order. Those that were read have a `logit`."""
    question, room = abridged(question, _QUESTION_CHARS_MAX), _CHARS_MAX
    read, texts = [], []
    for each in map(Found.with_passage, found[:MEMORIES_MAX]):
        assert each.passage
        read.append(each)
        texts.append(excerpts.introduction(each.hit.memory, each.passage) + each.passage.text)
        if (room := room - len(question) - len(texts[-1])) <= 0:
            break
    for number, logit in enumerate(score(question, texts)):
        read[number] = each = read[number]._replace(logit=logit)
        worth = weights.RERANKING["reranker"] * max(logit - _UNRELATED, 0)
        results.set_part(each.hit, "reranker", each.weight * worth)
    return results.spread(read + found[len(read) :])
