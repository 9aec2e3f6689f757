"""Shortlists the memories that may answer a question, and gathers the evidence on each."""

from collections.abc import Iterator

import apsw
import numpy as np

from hmsync.model.filters import OWNER, Filters
from hmsync.model.times import MICROS_PER_DAY, to_micros
from hmsync.recall.index import postings
from hmsync.recall.index.catalog import Catalog
from hmsync.recall.index.columns import Array, Positions, greatest, later_first
from hmsync.recall.index.documents import ENTITY_MARK, Trait, name_code, term_prefix
from hmsync.recall.index.matrix import stored_cosines
from hmsync.recall.search.keywords import Keywords, present
from hmsync.recall.search.question import Question
from hmsync.recall.search.ranking import Evidence

# Sign bits rank roughly, so their shortlist is long, and grows with the store.
_BY_MEANING, _BY_MEANING_ONE_IN, _BY_MEANING_MORE_MAX = 500, 50, 3_000
# The part of it that sqlite-vec scores. Each costs a read from the database.
_SCORED_MIN, _SCORED_ONE_IN = 240, 3
_BY_WORDS = 150
_WEIGHED = 200
_WITH_NEIGHBOURS = 40
_NEAR_THE_DATE = 0.3

_MEANING_PER_WORDS = 0.6  # Stands in for a vector that is not made yet.
_MEANING_PER_PASSAGES = 0.015  # The best of many passages is high by chance.
# People tell of things afterwards, more than before.
_DAYS_BEFORE, _DAYS_AFTER = 1.5, 5.0


class Candidates:
    """Made by keywords alone, so that this can be done while the question is being embedded."""

    def __init__(
        self,
        connection: apsw.Connection,
        catalog: Catalog,
        filters: Filters,
        question: Question,
        allowed: Array,
        limit: int,
    ) -> None:
        self._connection = connection
        self._catalog = catalog
        self._question = question
        self._allowed = allowed
        self._limit = limit
        self._prefix = term_prefix(filters.scope or OWNER)
        self._keywords = Keywords(
            catalog, self._postings(), forgotten=filters.status in ("forgotten", "any")
        )
        self.holders = self._keywords.holders  # For each word, how many memories hold it.
        self._conversation_words = self._keywords.conversations()
        self._entities = self._share_held([ENTITY_MARK + key for key in question.entities])
        self._speaker_mentions = [self._share_held([word.term]) for word in question.speakers]
        self._groups = [allowed, *self._named_groups()]
        self._chosen = self._by_words()
        self._meaning = np.zeros(len(catalog), np.float32)
        self._has_vector = np.zeros(len(catalog), bool)
        self._query: tuple[Array, float] | None = None

    def add_nearest(self, vector: Array, distances: Array, floor: float) -> None:
        """`distances` are the matrix's, and `floor` is the model's cosine for unrelated texts."""
        matrix = self._catalog.matrix
        self._query = vector, floor
        count = _BY_MEANING + min(len(matrix) // _BY_MEANING_ONE_IN, _BY_MEANING_MORE_MAX)
        scored = max(_SCORED_MIN, count // _SCORED_ONE_IN)
        for group in self._groups:
            slots = matrix.nearest(distances, group, count + 2 * self._limit)
            self._chosen[matrix.best_owners(slots, vector, scored + 2 * self._limit)] = True

    def evidence(self) -> tuple[Positions, Evidence]:
        """For the most promising candidates, and the turns around the best of those."""
        catalog, places = self._catalog, np.flatnonzero(self._chosen)
        self._measure(places)
        promise = self._meaning[places] + self._keywords.scores[places] / 2
        promise = later_first(promise, catalog["at"][places])
        kept = np.zeros(len(catalog), bool)
        for group in self._groups:
            inside = group[places]
            kept[places[inside][greatest(promise[inside], _WEIGHED + 2 * self._limit)]] = True
        best = places[greatest(promise, _WITH_NEIGHBOURS)]
        after = catalog["later"][best]
        around = np.concatenate([catalog["earlier"][best], after, catalog["later"][after]])
        around = around[self._allowed[around]]
        self._measure(around[~self._chosen[around]])
        kept[around] = True
        places = np.flatnonzero(kept)
        return places, self._evidence(places)

    def _postings(self) -> list[postings.Postings]:
        connection, question = self._connection, self._question
        if not question.words:
            return [postings.of_literal(connection, self._catalog.scope, question.text)]
        return [postings.of_word(connection, self._prefix, word) for word in question.words]

    def _named_groups(self) -> Iterator[Array]:
        """The period and the speaker that the question names get shortlists of their own."""
        catalog, question = self._catalog, self._question
        if question.periods:
            yield self._allowed & (self._date(catalog["at"]) > _NEAR_THE_DATE)
        if question.speakers:
            yield self._allowed & (catalog["speaker"] == name_code(question.speakers[0].plain))

    def _by_words(self) -> Array:
        scores, times = self._keywords.scores, self._catalog["at"]
        chosen = np.zeros(len(scores), bool)
        for group in self._groups:
            # "What happened yesterday?" shares no word with its answers.
            places = np.flatnonzero(group & (scores > 0) if group is self._allowed else group)
            ranked = later_first(scores[places], times[places])
            chosen[places[greatest(ranked, _BY_WORDS + 2 * self._limit)]] = True
        return chosen

    def _measure(self, places: Positions) -> None:
        catalog = self._catalog
        self._meaning[places] = _MEANING_PER_WORDS * np.minimum(self._keywords.scores[places], 1)
        if self._query:
            vector, floor = self._query
            places = places[catalog["slots"][places] > 0]
            counts = catalog["slots"][places]
            cosines = stored_cosines(self._connection, vector, catalog["mark"][places], counts)
            chance = _MEANING_PER_PASSAGES * np.log(counts)
            self._meaning[places] = (cosines - floor) / (1 - floor) - chance
            self._has_vector[places] = True

    def _evidence(self, places: Positions) -> Evidence:
        catalog, scores, meaning = self._catalog, self._keywords.scores, self._meaning
        conversation, before = catalog["conversation"][places], catalog["earlier"][places]
        alone, two_before = conversation == 0, catalog["earlier"][before]
        best = np.full(len(self._conversation_words), -1, np.float32)
        np.maximum.at(best, conversation, meaning[places])
        asked = catalog["traits"][before] & Trait.ASKS > 0
        words_around, coverage = self._keywords.around(places)
        names = np.array(self._question.names, np.uint32)[:, None, None]
        origins = np.array([catalog["project"][places], catalog["source"][places]])
        return Evidence(
            meaning=meaning[places],
            has_vector=self._has_vector[places],
            words=scores[places],
            coverage=coverage,
            words_around=words_around,
            entities=self._entities[places],
            speaker=self._speaker(places),
            origin=(origins == names).any(axis=(0, 1)),
            date=self._date(catalog["at"][places]),
            length=catalog["length"][places],
            traits=catalog["traits"][places],
            alone=alone,
            conversation_meaning=np.where(alone, meaning[places], best[conversation]),
            conversation_words=np.where(
                alone, scores[places], self._conversation_words[conversation]
            ),
            opens=two_before == 0,
            asked_meaning=meaning[before] * asked,
            asked_words=scores[before] * asked,
            earlier_meaning=meaning[two_before],
            asks_when=self._question.asks_when,
        )

    def _speaker(self, places: Positions) -> Array:
        """Said by someone named, or a note about them. The first named counts double."""
        speakers = self._catalog["speaker"][places]
        is_note = self._catalog["traits"][places] & Trait.TURN == 0
        found = np.zeros(len(places))
        for number, word in enumerate(self._question.speakers):
            mentions = self._speaker_mentions[number][places] > 0
            theirs = (speakers == name_code(word.plain)) | (mentions & (is_note | (speakers == 0)))
            found = np.maximum(found, theirs * (0.5 if number else 1))
        return found

    def _date(self, times: Array) -> Array:
        """1 inside a named period, and fading with the days outside it."""
        nearness = np.zeros(len(times), np.float32)
        for period in self._question.periods:
            early = (to_micros(period.start) - times).astype(np.float32) / _DAYS_BEFORE
            late = (times - to_micros(period.end)).astype(np.float32) / _DAYS_AFTER
            days = (np.maximum(early, late) / np.float32(MICROS_PER_DAY)).clip(0, 20)
            nearness = np.maximum(nearness, np.where(days > 0, 0.9 * np.exp(-days), 1))
        return nearness

    def _share_held(self, terms: list[str]) -> Array:
        """For every memory, the share of `terms` that it holds."""
        held = np.zeros(len(self._catalog), np.float32)
        for term in terms:
            places, _ = present(
                self._catalog, postings.of_term(self._connection, self._prefix + term)
            )
            held[places] += 1 / len(terms)
        return held
