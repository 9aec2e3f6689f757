"""Chooses what is worth putting before a prompt. Usually that is nothing."""

import math
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import islice

from hmsync.model.memory import Memory
from hmsync.model.sessions import WRONG_TAG
from hmsync.model.statements import is_unconfirmed
from hmsync.recall.analysis import terms
from hmsync.recall.blocks import Block, Entry, write_block
from hmsync.recall.entities import entities
from hmsync.recall.lexicon import FILLER_WORDS, VAGUE_WORDS
from hmsync.recall.meaning.passages import cut
from hmsync.recall.results import Found
from hmsync.recall.simhash import is_near, simhash

BUDGET = 1_000
HITS_CONSIDERED = 12
_MEMORIES_MAX = 6
_ENTRY_TOKENS_MAX = 300
_EXCERPT_CHARS = 700
_SIMHASH_CHARS = 1_000

# The best of many unrelated memories is closer than the best of a few, so the bar rises with
# their number. It lies near the 95th percentile of that chance likeness.
_BAR_FOR_ONE, _BAR_RISE, _BAR_MAX = 0.22, 0.04, 0.5
_SHORT_TERMS, _RISE_PER_MISSING_TERM = 6, 0.003  # Very short texts lie near everything.
_COVERAGE_WORTH = 0.4
_COVERAGE_BY_CHANCE = 0.3
_COVERAGE_ENOUGH = 0.6
_COVERAGE_WITHOUT_MEANING = 0.35
_SHARE_OF_BEST_MIN = 0.6
_LATIN = re.compile(r"[A-Za-z\u00c0-\u024f]")


def has_subject(prompt: str) -> bool:
    """False for "ok, go ahead" and its kind."""
    telling = set(terms(prompt)) - _vague_terms()
    return any(len(term) > 1 or not term.isascii() for term in telling)


def context_block(prompt: str, found: Iterable[Found], budget: int, *, every_script: bool) -> Block:
    """`every_script` says whether the model can judge a prompt that is not in Latin letters."""
    letters = sum(map(str.isalpha, prompt))
    trust_meaning = every_script or 2 * len(_LATIN.findall(prompt)) >= letters
    code = {e.name for e in entities(prompt) if e.kind in ("file", "identifier")}
    relevant = [each.hit for each in found if _is_relevant(each, code, trust_meaning)]
    close = (
        hit.memory
        for hit in relevant
        if hit.score >= _SHARE_OF_BEST_MIN * max(relevant[0].score, 0)
    )
    wanted = set(terms(prompt))
    entries = [
        Entry(memory, _excerpt(memory.text, wanted), "matches the prompt")
        for memory in islice(_distinct(close), _MEMORIES_MAX)
    ]
    return write_block("context", entries, budget, _ENTRY_TOKENS_MAX)


@cache
def _vague_terms() -> set[str]:
    return set(terms(" ".join(FILLER_WORDS | VAGUE_WORDS)))


def _is_relevant(found: Found, code: set[str], trust_meaning: bool) -> bool:
    """On its own merits: a turn does not get in because its conversation would."""
    hit, _, match = found
    if WRONG_TAG in hit.memory.tags or is_unconfirmed(hit.memory):
        return False
    if match.coverage >= _COVERAGE_ENOUGH:
        return True
    # A file or identifier settles it, however long the prompt around it.
    if match.why["entities"] and any(name in hit.memory.text for name in code):
        return True
    if not (trust_meaning and match.why["meaning"]):
        return match.coverage >= _COVERAGE_WITHOUT_MEANING
    relevance = match.meaning + _COVERAGE_WORTH * max(0, match.coverage - _COVERAGE_BY_CHANCE)
    return relevance >= _bar(match.among, _SHORT_TERMS) and (
        relevance >= _bar(match.among, 0)
        or relevance >= _bar(match.among, len(terms(hit.memory.text[:200])))  # The slow test last.
    )


def _bar(among: int, length: int) -> float:
    """The relevance that a memory of `length` terms needs."""
    rise = _BAR_RISE + _RISE_PER_MISSING_TERM * max(0, _SHORT_TERMS - length)
    return min(_BAR_FOR_ONE + rise * math.log(among), _BAR_MAX)


def _distinct(memories: Iterable[Memory]) -> Iterator[Memory]:
    seen: list[int] = []
    for memory in memories:
        fingerprint = simhash(memory.text[:_SIMHASH_CHARS])
        if not any(is_near(fingerprint, other) for other in seen):
            seen.append(fingerprint)
            yield memory


def _excerpt(text: str, wanted: set[str]) -> str:
    """A short text whole. Of a long one, from the passage that has most of the prompt's words."""
    if len(text) <= _EXCERPT_CHARS:
        return text
    pieces = cut(text)
    best = max(range(len(pieces)), key=lambda n: len(wanted.intersection(terms(pieces[n]))))
    return ("…" if best else "") + "".join(pieces[best : best + 4])
