"""Judges whether a hit would tell an agent something. Most would not.

A *statement* is a note, rule or the like, written to be recalled: it passes if it is related to
the prompt. A *record* is a whole exchange or a handoff. Some record resembles almost any prompt,
so it passes only on evidence that it is about the same particular thing, and needs more of that
in the middle of a session, when the agent has its own context to go by.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from hmsync.model.exchanges import split_exchange
from hmsync.recall import prompts
from hmsync.recall.analysis import terms
from hmsync.recall.entities import entities
from hmsync.recall.results import Found, is_record
from hmsync.recall.search import weights

# The best of many unrelated statements is closer than the best of a few, so the bar rises with
# their number. It lies near the 95th percentile of that chance likeness.
_BAR_FOR_ONE, _BAR_RISE, _BAR_MAX = 0.22, 0.04, 0.5
_SHORT_TERMS, _RISE_PER_MISSING_TERM = 6, 0.003  # Very short texts lie near everything.
_COVERAGE_WORTH, _COVERAGE_BY_CHANCE = 0.4, 0.3
_ANSWERS = -2.0  # The reranker's score from which a statement needs nothing else.

# By keywords alone: the share of the prompt that is enough, and enough in two or more words.
_COVERAGE_ENOUGH, _COVERAGE_OF_SEVERAL = 0.6, 0.4
_SHORT_WORD, _SHORT_WORD_WORTH = 3, 0.3  # In any language, most short words are grammar.
_RARE_WORDS_FIRST, _RARE_WORDS_LATER = 0.9, 2.0  # What a record must share with the prompt.
_RARE_WORDS_MAX = 2.0  # More only says that the prompt is long.
_KNOWN_WORD_WORTH = 0.3  # The agent has just been working on that.
_COMMAND_TERMS_MAX = 4

# Whatever its odds, a record must meet these. A long paste shares a few rare words with anything.
_RECORD_COVERAGE_MIN, _SAME_MEANING = 0.2, 0.6
_RECORD_LOGIT_MIN = -5.0

_WORDS = "has the prompt's words"
_NAME = "names the same file or identifier"
_MEANING = "is close in meaning"
_SUBJECT = "is earlier work on the same subject"
_ANSWER = "reads as an answer"


@dataclass
class Judge:
    prompt: str
    lacks_context: bool  # The session has only begun, or the prompt asks about the past.
    is_understood: bool  # There is a model, and the prompt is in its language.
    known: frozenset[str] = frozenset()  # The prompt's terms that its session has used lately.

    def reason(self, found: Found, allowance: float = 0) -> str | None:
        """Why the hit is worth showing, if it is. `allowance` lowers the bar for a record."""
        if is_record(found.hit.memory):
            return self._of_record(found, allowance)
        return self._of_statement(found)

    def may_pass_reranked(self, found: Found) -> bool:
        """False where the reranker's opinion is not worth waiting for."""
        if is_record(found.hit.memory):
            return bool(self._of_record(found, weights.DOUBT))
        return found.match.meaning >= _BAR_FOR_ONE or bool(self._of_statement(found))

    def features(self, found: Found) -> dict[str, float]:
        """What `weights.RELEVANCE` multiplies, for a record."""
        coverage, shared = self._shared(found)
        features = {
            "constant": 1.0,
            "meaning": found.match.meaning,
            "coverage": coverage,
            "rare words": min(self._rare_words(found, shared), _RARE_WORDS_MAX),
        }
        return features if found.logit is None else features | {"reranker": found.logit}

    def margin(self, found: Found) -> float:
        """How far a record is above its bar, in log odds."""
        model = weights.RELEVANCE if found.logit is None else weights.RELEVANCE_RERANKED
        odds = sum(model[name] * value for name, value in self.features(found).items())
        return odds - model["first bar" if self.lacks_context else "later bar"]

    def _of_record(self, found: Found, allowance: float) -> str | None:
        if self._is_routine or self._repeats_command(found):
            return None
        coverage, shared = self._shared(found)
        if not self._has_meaning(found):
            needed = _RARE_WORDS_FIRST if self.lacks_context else _RARE_WORDS_LATER
            is_obvious = self._has_words(found) and self._rare_words(found, shared) >= needed
            return _WORDS if is_obvious else None
        is_by_chance = coverage < _RECORD_COVERAGE_MIN and found.match.meaning < _SAME_MEANING
        if is_by_chance or (found.logit is not None and found.logit < _RECORD_LOGIT_MIN):
            return None
        return _SUBJECT if self.margin(found) + allowance >= 0 else None

    def _of_statement(self, found: Found) -> str | None:
        """On its own merits: a turn does not get in because its conversation would."""
        match = found.match
        if match.coverage >= _COVERAGE_ENOUGH:
            return _WORDS
        if self._has_name(found):
            return _NAME
        if not self._has_meaning(found):
            return _WORDS if self._has_words(found) else None
        if found.logit is not None and found.logit >= _ANSWERS:
            return _ANSWER
        likeness = match.meaning + _COVERAGE_WORTH * max(0, match.coverage - _COVERAGE_BY_CHANCE)
        is_close = likeness >= _bar(match.among, _SHORT_TERMS) and likeness >= _bar(
            match.among, len(terms(found.hit.memory.text[:200]))
        )
        return _MEANING if is_close else None

    def _has_meaning(self, found: Found) -> bool:
        return self.is_understood and bool(found.match.why["meaning"])

    def _has_name(self, found: Found) -> bool:
        """A file or identifier is enough, however long the prompt around it."""
        text = found.hit.memory.text
        return bool(found.match.why["entities"]) and any(name in text for name in self._names)

    def _has_words(self, found: Found) -> bool:
        coverage, shared = self._shared(found)
        long_words = sum(not _is_short(term) for term in shared)
        return coverage >= (_COVERAGE_OF_SEVERAL if long_words > 1 else _COVERAGE_ENOUGH)

    def _shared(self, found: Found) -> tuple[float, frozenset[str]]:
        """The share of the prompt's telling words that one passage holds, and those words."""
        worth = {
            term: rarity * (_SHORT_WORD_WORTH if _is_short(term) and not self.is_understood else 1)
            for term, rarity in found.match.rarities.items()
            if prompts.is_telling(term)
        }
        passage = found.with_passage().passage
        assert passage
        shared = passage.terms.intersection(worth)
        return sum(worth[term] for term in shared) / (sum(worth.values()) or 1), shared

    def _rare_words(self, found: Found, shared: frozenset[str]) -> float:
        """How particular the shared words are, where one that no other memory holds counts 1."""
        return sum(
            found.match.rarities[term] * (_KNOWN_WORD_WORTH if term in self.known else 1)
            for term in filter(prompts.names_a_subject, shared)
        )

    def _repeats_command(self, found: Found) -> bool:
        """A few words that someone has typed before, and no question, are an order: "ship it"."""
        if len(self._terms) > _COMMAND_TERMS_MAX or prompts.is_question(self.prompt):
            return False
        before = set(terms(split_exchange(found.hit.memory.text)[0][:200]))
        return 2 * len(self._terms & before) > len(self._terms | before)

    @cached_property
    def _terms(self) -> set[str]:
        return set(terms(self.prompt))

    @cached_property
    def _is_routine(self) -> bool:
        return prompts.is_routine(self.prompt)

    @cached_property
    def _names(self) -> set[str]:
        return {each.name for each in entities(self.prompt) if each.kind in ("file", "identifier")}


def _is_short(term: str) -> bool:
    return len(term) <= _SHORT_WORD and term.isalpha() and term < "\u0590"  # Up to Armenian.


def _bar(among: int, length: int) -> float:
    """The likeness that a statement of `length` terms needs."""
    rise = _BAR_RISE + _RISE_PER_MISSING_TERM * max(0, _SHORT_TERMS - length)
    return min(_BAR_FOR_ONE + rise * math.log(among), _BAR_MAX)
