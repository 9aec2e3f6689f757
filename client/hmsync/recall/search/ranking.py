"""The ranker: a weighted sum of named evidence. Pure, and the same on every device.

The weights are in `weights.py`. See docs/recall.md for what each piece of evidence means.
"""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from hmsync.recall.index.columns import Array
from hmsync.recall.index.documents import Trait
from hmsync.recall.search import weights

# Set by hand, since the development sets have few searches for an exact word or name.
_EVERY_WORD = 0.1
_ENTITIES = 0.01
_ORIGIN = 0.02

# A turn borrows at most this much from the best turn of its conversation, so that one good turn
# does not lift all the others over a memory that is itself relevant.
_BORROWED_MEANING_MAX = 0.25
_CHANCE_MEANING = 0.2  # Neighbours pass on only what exceeds this.

_FULL_LENGTH = 40  # Words that carry meaning. A turn that is longer than this rambles.
_LONG_LENGTH = 4 * _FULL_LENGTH


@dataclass
class Evidence:
    """An entry for each candidate. Shares are of the question's words, weighted by rarity."""

    meaning: Array  # Similarity: 0 is unrelated and 1 is the same.
    has_vector: Array  # Where it has none, `meaning` is a guess from its words.
    words: Array  # BM25, as a share.
    coverage: Array  # The share that it holds at all.
    words_around: Array  # `words`, with credit for those in the turns around it.
    entities: Array
    speaker: Array
    origin: Array
    date: Array
    length: Array
    traits: Array
    # A memory that is in no conversation is its own, and has no neighbours.
    alone: Array
    conversation_meaning: Array
    conversation_words: Array
    opens: Array
    asked_meaning: Array  # Of the turn before, if that asks something.
    asked_words: Array
    earlier_meaning: Array  # Of the turn before that, which is usually the same speaker's.
    asks_when: bool


def weigh(evidence: Evidence) -> dict[str, Array]:
    """What each kind of evidence adds to each candidate's score, under the names of `Hit.why`."""
    e = evidence
    worth = {name: weights.RANKING[name] * value for name, value in features(e).items()}

    def total(*names: str) -> Array:
        return np.asarray(reduce(add, (worth[name] for name in names)))

    around = weights.RANKING["words"] * _trust(e) * (e.words_around - e.words)
    shared = worth["conversation's words"]
    return {
        "meaning": worth["meaning"] * e.has_vector,
        "words": total("words", "words of a long text")
        + _EVERY_WORD * e.coverage**4
        - around
        + shared * e.alone
        + worth["meaning"] * ~e.has_vector,
        "entities": _ENTITIES * e.entities,
        "neighbours": around + total("answer", "follow-up"),
        "conversation": worth["conversation's meaning"] + shared * ~e.alone,
        "speaker": worth["speaker"],
        "origin": _ORIGIN * e.origin,
        "time": total("date", "tells when"),
        "substance": total(
            "length", "rambling", "ends asking", "impersonal", "timeless", "opening"
        ),
    }


def features(evidence: Evidence) -> dict[str, Array]:
    """What the fitted weights multiply."""
    e = evidence
    # The longer a text, the less of it one vector describes, and the more its words count.
    excess = np.log(np.minimum(np.maximum(e.length, _FULL_LENGTH), _LONG_LENGTH) / _FULL_LENGTH)
    # An exchange with both sides and the work is whole, and nothing like a line of chat.
    is_message = e.traits & (Trait.TURN | Trait.BOTH_SIDES) == Trait.TURN
    trust, tells_time = _trust(e), _has(e, Trait.TELLS_TIME)
    asked = np.maximum(e.asked_meaning - _CHANCE_MEANING + trust * e.asked_words / 2, 0)
    borrowed = np.minimum(e.conversation_meaning - e.meaning, _BORROWED_MEANING_MAX)
    return {
        "meaning": e.meaning,
        "words": trust * e.words_around,
        "words of a long text": e.words * excess * ~is_message,
        "answer": asked,
        "follow-up": np.maximum(e.earlier_meaning - _CHANCE_MEANING, 0) * is_message,
        "conversation's meaning": borrowed,
        "conversation's words": e.conversation_words,
        "speaker": e.speaker,
        "date": e.date,
        "tells when": e.asks_when * tells_time,
        "length": np.log(np.minimum(np.maximum(e.length, 1), _FULL_LENGTH) / (_FULL_LENGTH / 2)),
        # In chat, people bring their news early, briefly and in the first person, and say when.
        "rambling": excess * is_message,
        "ends asking": _has(e, Trait.ENDS_ASKING) & is_message,
        "impersonal": ~_has(e, Trait.FIRST_PERSON) & is_message,
        "timeless": ~tells_time & is_message,
        "opening": (e.opens - 0.5) * is_message,
    }


def _trust(e: Evidence) -> float:
    """If no memory holds much of the question, it is a paraphrase and shared words are chance."""
    return min(1.0, float(e.words_around.max(initial=0)))


def _has(evidence: Evidence, trait: int) -> Array:
    return np.asarray(evidence.traits & trait > 0)
