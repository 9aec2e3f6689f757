"""Finds the few memories that each new one could repeat or replace, by the words they share."""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from hmsync.lifecycle.judge.claims import Claim
from hmsync.lifecycle.judge.rules import UNMENTIONED_MAX
from hmsync.lifecycle.pacing import yielding

# These bound the work for one memory, so that a sleep's time grows with the store and no faster.
POSTINGS_READ_MAX = 300
SHORTLIST = 10
PARTNERS_MAX = 4

_SAME_WORDING, _SAME_FRAME = "=", "~"

Terms = tuple[str, ...]


def terms_of(claim: Claim) -> Terms:
    """A mark for the wording, a mark for the sentence without its values, and then the words."""
    frame = claim.terms - {word.stem for word in claim.words if word.role == "amount"}
    return (
        _SAME_WORDING + _digest(claim.wording),
        _SAME_FRAME + _digest(sorted(frame)),
        *sorted([term.replace(" ", "_") for term in claim.terms]),
    )


class Shelf:
    """The terms of a group's live memories, oldest first. A memory is known by its position."""

    def __init__(self, terms: Sequence[Terms], asked_about: Iterable[int]) -> None:
        self._terms = terms
        self._postings: dict[str, list[int]] = {
            term: [] for position in yielding(asked_about) for term in terms[position]
        }
        for position, held in enumerate(yielding(terms)):
            for term in held:
                if (postings := self._postings.get(term)) is not None:
                    postings.append(position)

    def partners(self, position: int) -> set[int]:
        wording, frame, *words = self._terms[position]
        found = {*self._around(wording, position, 1), *self._around(frame, position, 1)}
        found.update(self._most_alike(position, words))
        return found - {position}

    def series_length(self, position: int) -> int:
        """How many memories differ from this one only in their numbers."""
        return len(self._postings.get(self._terms[position][1], ()))

    def _most_alike(self, position: int, words: Sequence[str]) -> list[int]:
        counts: Counter[int] = Counter()
        budget = POSTINGS_READ_MAX
        for word in sorted(words, key=lambda word: len(self._postings[word])):
            postings = self._postings[word]
            if len(postings) > budget:
                counts.update(self._around(word, position, SHORTLIST))
                break
            counts.update(postings)
            budget -= len(postings)
        del counts[position]
        # Ties go to the memory that shares the rarest word, since that one was counted first.
        shortlist = sorted(counts, key=counts.__getitem__, reverse=True)[:SHORTLIST]
        return _best(frozenset(words), {other: self._terms[other] for other in shortlist})

    def _around(self, term: str, position: int, reach: int) -> list[int]:
        postings = self._postings[term]
        middle = bisect_left(postings, position)
        return postings[max(0, middle - reach) : middle + reach + 1]


def _best(words: frozenset[str], others: Mapping[int, Terms]) -> list[int]:
    scored = []
    for other, terms in others.items():
        shared, size = len(words.intersection(terms)), len(terms) - 2
        if min(size, len(words)) - shared <= max(UNMENTIONED_MAX, shared):
            scored.append((shared / (size + len(words) - shared), other))
    return [other for _, other in sorted(scored, reverse=True)[:PARTNERS_MAX]]


def _digest(words: Iterable[str]) -> str:
    return hashlib.blake2b(" ".join(words).encode(), digest_size=6).hexdigest()
