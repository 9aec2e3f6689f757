"""BM25 over a catalog, for each memory, for the turns around it, and for whole conversations."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmsync.recall.index.catalog import Catalog
from hmsync.recall.index.columns import Array, Positions
from hmsync.recall.index.documents import Trait
from hmsync.recall.index.postings import Postings

# Memories are short, so repeats and length count for less than in the usual BM25.
_SATURATION, _LENGTH_EFFECT = 0.6, 0.3
_CONVERSATION_SATURATION, _CONVERSATION_LENGTH_EFFECT = 1.2, 0.75
_LENGTH_RATIO_MAX = 4  # Or a word at the end of a huge text would count for nothing.
# A word's worth two turns back, one back, in the memory itself, one on and two on.
_AROUND = np.array([0.7, 0.9, 1.0, 0.6, 0.5], np.float32)[:, None]


class _Term(NamedTuple):
    places: Positions
    mentions: Array
    strength: Array
    share: float  # Of the question.


class Keywords:
    def __init__(self, catalog: Catalog, postings: Sequence[Postings], *, forgotten: bool) -> None:
        self._catalog = catalog
        found = [present(catalog, each, forgotten=forgotten) for each in postings]
        self.holders = [len(places) for places, _ in found]
        rarities = [rarity(holders, len(catalog) - 1) for holders in self.holders]
        self._terms = [
            _Term(places, mentions, self._strength(places, mentions), weight / sum(rarities))
            for (places, mentions), weight in zip(found, rarities, strict=True)
        ]
        self.scores = np.zeros(len(catalog), np.float32)
        for term in self._terms:
            self.scores[term.places] += term.share * term.strength

    def around(self, places: Positions) -> tuple[Array, Array]:
        """The score of each place with its neighbours, and the share that it holds itself."""
        earlier, later = self._catalog["earlier"], self._catalog["later"]
        before, after = earlier[places], later[places]
        window = np.stack([earlier[before], before, places, after, later[after]])
        scores, coverage = np.zeros((2, len(places)), np.float32)
        scratch = np.zeros(len(self._catalog), np.float32)
        for term in self._terms:
            scratch[term.places] = term.strength
            scores += term.share * (scratch.take(window) * _AROUND).max(axis=0)
            scratch[term.places] = np.minimum(term.mentions, 1)
            coverage += term.share * scratch.take(places)
            scratch[term.places] = 0
        return scores, coverage

    def conversations(self) -> Array:
        """A score for each conversation, as though it were one text."""
        lengths = self._catalog.conversation_lengths
        scores, total = np.zeros(len(lengths)), 0.0
        count = int(np.count_nonzero(lengths[1:]))
        if not count:
            return scores
        effect = _CONVERSATION_LENGTH_EFFECT
        damping = _CONVERSATION_SATURATION * (
            1 - effect + effect * lengths * count / lengths[1:].sum()
        )
        for term in self._terms:
            mentions = np.bincount(
                self._catalog["conversation"][term.places], term.mentions, len(lengths)
            )
            weight = rarity(min(count, int(np.count_nonzero(mentions[1:]))), count)
            scores += weight * mentions * (_CONVERSATION_SATURATION + 1) / (mentions + damping)
            total += weight
        return scores / (total or 1)

    def _strength(self, places: Positions, mentions: Array) -> Array:
        ratio = np.minimum(
            self._catalog["length"][places] / self._catalog.mean_length, _LENGTH_RATIO_MAX
        )
        damping = _SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * ratio)
        return np.asarray(mentions * (_SATURATION + 1) / (mentions + damping), np.float32)


def present(
    catalog: Catalog, postings: Postings, *, forgotten: bool = False
) -> tuple[Positions, Array]:
    """The positions and mention counts of `postings`, with forgotten memories only if asked."""
    places = catalog.positions(postings.rows)
    keep = (places > 0) & (forgotten | (catalog["traits"][places] & Trait.FORGOTTEN == 0))
    return places[keep], postings.mentions[keep]


def rarity(holders: int, among: int) -> float:
    return math.log(1 + (among - holders + 0.5) / (holders + 0.5))
