"""Shortlists the memories that may answer a question, and gathers the evidence on each."""

import apsw
import numpy as np

from hmsync.model.filters import OWNER, Filters
from hmsync.model.times import MICROS_PER_DAY, to_micros
from hmsync.recall import postings
from hmsync.recall.catalog import Catalog
from hmsync.recall.columns import Array, Positions, greatest
from hmsync.recall.documents import ENTITY_MARK, Trait, name_code, term_prefix
from hmsync.recall.keywords import Keywords, present
from hmsync.recall.question import Question
from hmsync.recall.ranking import Evidence

_BY_MEANING = 1_200
_BY_WORDS = 300
_WITH_REPLIES = 50

_MEANING_PER_WORDS = 0.6  # Stands in for a vector that is not made yet.
_MEANING_PER_PASSAGES = 0.015  # The best of many passages is high by chance.
# People tell of things afterwards, more than before.
_DAYS_BEFORE, _DAYS_AFTER = 1.5, 5.0


class Candidates:
    """The work of one search."""

    def __init__(
        self, connection: apsw.Connection, catalog: Catalog, filters: Filters, question: Question
    ) -> None:
        self._connection = connection
        self._catalog = catalog
        self._question = question
        self._prefix = term_prefix(filters.scope or OWNER)
        lists = [postings.of_word(connection, self._prefix, word) for word in question.words]
        self._keywords = Keywords(
            catalog,
            lists or [postings.of_literal(connection, catalog.scope, question.text)],
            forgotten=filters.status in ("forgotten", "any"),
        )
        self._conversation_words = self._keywords.conversations()
        self._entity_holders = [self._holders(ENTITY_MARK + key) for key in question.entities]
        self._speaker_mentions = [self._holders(word.term) for word in question.speakers]
        self._meaning = np.zeros(len(catalog), np.float32)
        self._has_vector = np.zeros(len(catalog), bool)

    def gather(
        self, allowed: Array, vector: Array | None, floor: float, limit: int
    ) -> tuple[Positions, Evidence]:
        """`floor` is the cosine that the model gives unrelated texts."""
        chosen = self._shortlist(allowed, vector, limit)
        places = np.flatnonzero(chosen)
        self._measure(places, vector, floor)
        own = self._meaning[places] + self._keywords.scores[places] / 2
        replies = self._replies(places[greatest(own, _WITH_REPLIES)])
        replies = replies[allowed[replies] & ~chosen[replies]]
        self._measure(replies, vector, floor)
        places = np.concatenate([places, replies])
        return places, self._evidence(places)

    def _shortlist(self, allowed: Array, vector: Array | None, limit: int) -> Array:
        catalog, scores = self._catalog, self._keywords.scores
        chosen = np.zeros(len(catalog), bool)
        distances = None if vector is None else catalog.matrix.distances(vector)
        for among in (allowed, *self._named(allowed)):
            matching = np.flatnonzero(among & (scores > 0))
            chosen[self._best(matching, scores[matching], _BY_WORDS + 2 * limit)] = True
            if distances is not None:
                chosen[catalog.matrix.nearest(distances, among, _BY_MEANING + 2 * limit)] = True
            if among is not allowed:  # "What happened yesterday?" shares nothing with its answers.
                places = np.flatnonzero(among)
                chosen[self._best(places, np.zeros(len(places)), _WITH_REPLIES + limit)] = True
        return chosen

    def _named(self, allowed: Array) -> list[Array]:
        """The periods and speakers that the question names get shortlists of their own."""
        catalog, question = self._catalog, self._question
        groups = []
        if question.periods:
            groups.append(allowed & (self._date(catalog["at"]) > 0.3))
        if question.speakers:
            groups.append(allowed & (catalog["speaker"] == name_code(question.speakers[0].plain)))
        return groups

    def _best(self, places: Positions, scores: Array, count: int) -> Positions:
        """Of equals, the latest."""
        return places[greatest(scores + self._catalog["at"][places] * 1e-22, count)]

    def _replies(self, places: Positions) -> Positions:
        earlier, later = self._catalog["earlier"], self._catalog["later"]
        return np.unique([earlier[places], later[places], later[later[places]]])

    def _measure(self, places: Positions, vector: Array | None, floor: float) -> None:
        catalog = self._catalog
        self._meaning[places] = _MEANING_PER_WORDS * np.minimum(self._keywords.scores[places], 1)
        if vector is not None:
            places = places[catalog["slots"][places] > 0]
            rows, firsts, counts = (
                catalog[name][places] for name in ("row", "first_slot", "slots")
            )
            cosines = catalog.matrix.cosines(self._connection, vector, rows, firsts, counts)
            chance = _MEANING_PER_PASSAGES * np.log(counts)
            self._meaning[places] = (cosines - floor) / (1 - floor) - chance
            self._has_vector[places] = True

    def _evidence(self, places: Positions) -> Evidence:
        catalog, scores, meaning = self._catalog, self._keywords.scores, self._meaning
        conversation, before = catalog["conversation"][places], catalog["earlier"][places]
        alone, two_before = conversation == 0, catalog["earlier"][before]
        best = np.full(len(self._conversation_words), -1, np.float32)
        np.maximum.at(best, conversation, meaning[places])
        asked = catalog["traits"][before] & Trait.ASKS.value > 0
        words_around, coverage = self._keywords.around(places)
        names = self._question.names
        return Evidence(
            meaning=meaning[places],
            has_vector=self._has_vector[places],
            words=scores[places],
            coverage=coverage,
            words_around=words_around,
            entities=self._share_held(places, self._entity_holders),
            speaker=self._speaker(places),
            origin=np.isin(catalog["project"][places], names)
            | np.isin(catalog["source"][places], names),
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
        is_note = self._catalog["traits"][places] & Trait.TURN.value == 0
        found = np.zeros(len(places))
        for number, word in enumerate(self._question.speakers):
            mentions = self._share_held(places, [self._speaker_mentions[number]]) > 0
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

    def _holders(self, term: str) -> Positions:
        return present(self._catalog, postings.of_term(self._connection, self._prefix + term))[0]

    def _share_held(self, places: Positions, holders: list[Positions]) -> Array:
        held = np.zeros(len(self._catalog), np.uint8)
        for each in holders:
            held[each] += 1
        return np.asarray(held[places] / max(len(holders), 1))
