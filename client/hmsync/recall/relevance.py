"""Judges whether a hit would tell an agent something. Most would not.

A *statement* is a note, rule or the like, written to be recalled: it passes if it is related to
the prompt. A *record* is a whole exchange or a handoff. Some record resembles almost any prompt,
so it passes only on evidence that it is about the same particular thing. In a coding session the
prompt must also be likely to need the past: most only carry on with what the agent has before it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from hmsync.model.exchanges import split_exchange
from hmsync.recall import prompts
from hmsync.recall.analysis import terms
from hmsync.recall.conversation import Stage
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
    stage: Stage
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

    def wants_detail(self, found: Found) -> bool:
        """False where a record that passes may be merely on the same topic."""
        if self._has_meaning(found):
            return self._need(found) >= weights.DETAIL.get(self.stage, -math.inf)
        return self.stage != "later" or self._looks_back

    def features(self, found: Found) -> dict[str, float]:
        """What `weights.RELEVANCE` multiplies, for a record."""
        coverage, shared = self._shared(found)
        features = {
            "constant": 1.0,
            "meaning": found.match.meaning,
            "coverage": coverage,
            "rare words": min(_rarity(found, shared), _RARE_WORDS_MAX),
        }
        return features if found.logit is None else features | {"reranker": found.logit}

    def need_features(self, found: Found) -> dict[str, float]:
        """What `weights.NEED` multiplies, for a record."""
        return {
            "constant": 1.0,
            "relevance": self._margin(found),
            "looks back": self._looks_back,
            "points at the present": prompts.points_at_present(self.prompt),
            "known words": _rarity(found, self.known) / (_rarity(found, found.match.rarities) or 1),
        }

    def is_relevant(self, found: Found, allowance: float = 0) -> bool:
        """Whether the models find a record to be about the prompt's subject."""
        if self._is_order(found):
            return False
        coverage, _ = self._shared(found)
        is_by_chance = coverage < _RECORD_COVERAGE_MIN and found.match.meaning < _SAME_MEANING
        if is_by_chance or (found.logit is not None and found.logit < _RECORD_LOGIT_MIN):
            return False
        return self._margin(found) + allowance >= 0

    def _margin(self, found: Found) -> float:
        """How far a record is above the bar of relevance, in log odds."""
        model = weights.RELEVANCE if found.logit is None else weights.RELEVANCE_RERANKED
        return _odds(model, self.features(found)) - model["bar"]

    def _need(self, found: Found) -> float:
        return _odds(weights.NEED, self.need_features(found))

    def _of_record(self, found: Found, allowance: float) -> str | None:
        if not self._has_meaning(found):
            return _WORDS if self._is_obvious(found) else None
        if not self.is_relevant(found, allowance):
            return None
        bar = weights.NEED.get(f"{self.stage} bar", -math.inf)
        return _SUBJECT if self._need(found) + allowance >= bar else None

    def _is_obvious(self, found: Found) -> bool:
        """By keywords alone."""
        shared = self._shared(found)[1]
        new, known = _rarity(found, shared - self.known), _rarity(found, shared & self.known)
        carries_on = self.stage == "later" and not self._looks_back
        needed = _RARE_WORDS_LATER if carries_on else _RARE_WORDS_FIRST
        is_particular = new + _KNOWN_WORD_WORTH * known >= needed
        return is_particular and self._has_words(found) and not self._is_order(found)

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

    def _is_order(self, found: Found) -> bool:
        """Routine, or a few words that someone has typed before and no question: "ship it"."""
        if self._is_routine:
            return True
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
    def _looks_back(self) -> bool:
        return prompts.looks_back(self.prompt)

    @cached_property
    def _names(self) -> set[str]:
        return {each.name for each in entities(self.prompt) if each.kind in ("file", "identifier")}


def _odds(model: dict[str, float], features: dict[str, float]) -> float:
    return sum(model[name] * value for name, value in features.items())


def _rarity(found: Found, words: Iterable[str]) -> float:
    """How particular those words of the prompt are. One that a single memory holds counts 1."""
    return sum(found.match.rarities[term] for term in filter(prompts.names_a_subject, words))


def _is_short(term: str) -> bool:
    return len(term) <= _SHORT_WORD and term.isalpha() and term < "\u0590"  # Up to Armenian.


def _bar(among: int, length: int) -> float:
    """The likeness that a statement of `length` terms needs."""
    rise = _BAR_RISE + _RISE_PER_MISSING_TERM * max(0, _SHORT_TERMS - length)
    return min(_BAR_FOR_ONE + rise * math.log(among), _BAR_MAX)
