"""Has the reranker read the best passage of each of a search's first hits, and reorders them."""

from collections.abc import Callable

from hmsync.model.memory import Memory
from hmsync.recall import results
from hmsync.recall.results import Found
from hmsync.recall.search import weights
from hmsync.recall.search.request import abridged
from hmsync.storage.reader import Reader

MEMORIES_MAX = 40
# The reranker takes about 15 µs of processor a character, so these bound a search's time.
_CHARS_MAX = 16_000
_QUESTION_CHARS_MAX = 300
_OPENING_CHARS, _EARLIER_CHARS = 120, 150
_UNRELATED = -12.0  # Below any score, so that a hit never loses by having been read.

Scorer = Callable[[str, list[str]], list[float]]


def rerank(reader: Reader, score: Scorer, question: str, found: list[Found]) -> list[Found]:
    """`found` in a new order. Those that were read have a `logit`."""
    question, room = abridged(question, _QUESTION_CHARS_MAX), _CHARS_MAX
    first = found[:MEMORIES_MAX]
    messages = [each for each in first if not results.is_record(each.hit.memory)]
    earlier = reader.memories([row for each in messages if (row := each.match.earlier_row)])
    read, texts = [], []
    for each in map(Found.with_passage, first):
        read.append(each)
        texts.append(_text(each, earlier.get(each.match.earlier_row)))
        if (room := room - len(question) - len(texts[-1])) <= 0:
            break
    for number, logit in enumerate(score(question, texts)):
        read[number] = each = read[number]._replace(logit=logit)
        worth = weights.RERANKING["reranker"] * max(logit - _UNRELATED, 0)
        results.set_part(each.hit, "reranker", each.weight * worth)
    return results.spread(read + found[len(read) :])


def _text(found: Found, earlier: Memory | None) -> str:
    """The passage, after what makes sense of it: how its memory opens, or what it replies to."""
    memory, passage = found.hit.memory, found.passage
    assert passage
    if not passage.is_opening:
        opening = " ".join(memory.text[:_OPENING_CHARS].split())
        return _said(memory, f"{opening} … {passage.text}")
    before = f"{_said(earlier, earlier.text[-_EARLIER_CHARS:])} " if earlier else ""
    return before + _said(memory, passage.text)


def _said(memory: Memory, text: str) -> str:
    return f"{memory.speaker}: {text}" if memory.speaker else text
