"""Finds the few memories that each new one could repeat or replace, by the words they share."""

import hashlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence

from hmsync.lifecycle.judge.claims import Claim
from hmsync.lifecycle.judge.verdicts import could_bear_on
from hmsync.lifecycle.pacing import yielding

# These bound the work for one memory, so that a sleep's time grows with the store and no faster.
POSTINGS_READ_MAX = 250
SHORTLIST = 10
PARTNERS_MAX = 4

_SAME_WORDING, _SAME_FRAME, _SIGNALS_CHANGE = "=", "~", "!"
_ATTRIBUTE = "^"
_MARKS = 2

Terms = tuple[str, ...]


def terms_of(claim: Claim) -> Terms:
    """A mark for the wording, a mark for the sentence without its values, and then the words."""
    frame = claim.terms - {word.stem for word in claim.words if word.role == "amount"}
    terms = set(claim.terms)
    if claim.attribute:  # "I moved to Bergen" has to meet "I live in Oslo".
        terms.add(_ATTRIBUTE + _digest(claim.attribute[:2]))
    return (
        _SAME_WORDING + _digest(claim.wording),
        (_SIGNALS_CHANGE if claim.signals_change else _SAME_FRAME) + _digest(sorted(frame)),
        *sorted([term.replace(" ", "_") for term in terms]),
    )


class TermIndex:
    """The terms of a group's live memories, oldest first. A memory is known by its position."""

    def __init__(self, terms: Sequence[Terms], asked_about: Iterable[int]) -> None:
        self._terms = terms
        wanted: set[str] = set()
        for position in yielding(asked_about):
            wanted.update(terms[position])
        self._postings: dict[str, list[int]] = {term: [] for term in wanted}
        for position, held in enumerate(yielding(terms)):
            for term in wanted.intersection(held):
                self._postings[term].append(position)

    def partners(self, position: int) -> set[int]:
        wording, frame, *words = self._terms[position]
        found = {*self._around(wording, position, 1), *self._around(frame, position, 1)}
        found.update(self._best(position, self._shortlist(position, words)))
        for term in words:
            if term[0] == _ATTRIBUTE:
                found.update(self._around(term, position, 1))
        return found - {position}

    def series_length(self, position: int) -> int:
        """How many memories differ from this one only in their numbers."""
        return len(self._postings.get(self._terms[position][1], ()))

    def _shortlist(self, position: int, words: Sequence[str]) -> list[int]:
        """Those that share the most of its rarer words."""
        read: list[int] = []
        for word in sorted(words, key=lambda word: len(self._postings[word])):
            if len(read) + len(self._postings[word]) > POSTINGS_READ_MAX:
                read += self._around(word, position, SHORTLIST)
                break
            read += self._postings[word]
        counts = Counter(read)
        del counts[position]
        # Ties go to the memory that shares the rarest word, since that one was counted first.
        return sorted(counts, key=counts.__getitem__, reverse=True)[:SHORTLIST]

    def _best(self, position: int, others: Sequence[int]) -> list[int]:
        words = frozenset(self._terms[position][_MARKS:])
        scored = []
        for other in others:
            old, new = self._terms[min(position, other)], self._terms[max(position, other)]
            shared = len(words.intersection(self._terms[other]))
            sizes = len(old) - _MARKS, len(new) - _MARKS
            if could_bear_on(*sizes, shared, new[1][0] == _SIGNALS_CHANGE):
                scored.append((shared / (sum(sizes) - shared), other))
        return [other for _, other in sorted(scored, reverse=True)[:PARTNERS_MAX]]

    def _around(self, term: str, position: int, reach: int) -> list[int]:
        postings = self._postings[term]
        middle = bisect_left(postings, position)
        return postings[max(0, middle - reach) : middle + reach + 1]


def _digest(words: Iterable[str]) -> str:
    return hashlib.blake2b(" ".join(words).encode(), digest_size=6).hexdigest()
