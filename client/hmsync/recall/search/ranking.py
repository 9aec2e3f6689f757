"""The ranker: a weighted sum of named evidence. Pure, and the same on every device.

The weights were fitted together on conversations and on notes, then rounded. A good match scores
about 0.5. See docs/recall.md for what each piece of evidence means.
"""

from dataclasses import dataclass

import numpy as np

from hmsync.recall.index.columns import Array
from hmsync.recall.index.documents import Trait

MEANING = 0.65
CONVERSATION_MEANING = 0.325
WORDS = 0.22
CONVERSATION_WORDS = 0.085
EVERY_WORD = 0.1
ENTITIES = 0.01
ANSWER = 0.07
FOLLOW_UP = 0.16
SPEAKER = 0.11
ORIGIN = 0.02
DATE = 0.18
TELLS_WHEN = 0.1

# A turn borrows at most this much from the best turn of its conversation, so that one good turn
# does not lift all the others over a memory that is itself relevant.
_BORROWED_MEANING_MAX = 0.25
_CHANCE_MEANING = 0.2  # Neighbours pass on only what exceeds this.

_LENGTH = 0.028
_RAMBLING = -0.09
_ENDS_ASKING = -0.027
_IMPERSONAL = -0.033
_TIMELESS = -0.013
_OPENING = 0.045
_FULL_LENGTH = 40  # Words that carry meaning. A turn that is longer than this rambles.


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
    """What each kind of evidence adds to each candidate's score."""
    e = evidence
    # Where no memory holds much of the question, it is a paraphrase and shared words are chance.
    trust = min(1.0, float(e.words_around.max(initial=0)))
    borrowed = np.minimum(e.conversation_meaning - e.meaning, _BORROWED_MEANING_MAX)
    asked = np.maximum(e.asked_meaning - _CHANCE_MEANING + trust * e.asked_words / 2, 0)
    meaning = MEANING * e.meaning
    shared = CONVERSATION_WORDS * e.conversation_words
    return {
        "meaning": meaning * e.has_vector,
        "words": trust * WORDS * e.words
        + EVERY_WORD * e.coverage**4
        + shared * e.alone
        + meaning * ~e.has_vector,
        "entities": ENTITIES * e.entities,
        "neighbours": trust * WORDS * (e.words_around - e.words)
        + ANSWER * asked
        + FOLLOW_UP * np.maximum(e.earlier_meaning - _CHANCE_MEANING, 0),
        "conversation": CONVERSATION_MEANING * borrowed + shared * ~e.alone,
        "speaker": SPEAKER * e.speaker,
        "origin": ORIGIN * e.origin,
        "time": DATE * e.date + TELLS_WHEN * e.asks_when * _has(e, Trait.TELLS_TIME),
        "substance": _substance(e),
    }


def _substance(e: Evidence) -> Array:
    """How likely a memory is to say something, whatever the question.

    People bring their news at the start of a conversation, in the first person, and say when.
    """
    of_a_turn = (
        _RAMBLING * np.log(np.clip(e.length / _FULL_LENGTH, 1, 4))
        + _ENDS_ASKING * _has(e, Trait.ENDS_ASKING)
        + _IMPERSONAL * ~_has(e, Trait.FIRST_PERSON)
        + _TIMELESS * ~_has(e, Trait.TELLS_TIME)
        + _OPENING * (e.opens - 0.5)
    )
    length = _LENGTH * np.log(np.clip(e.length, 1, _FULL_LENGTH) / (_FULL_LENGTH / 2))
    return np.asarray(length + of_a_turn * _has(e, Trait.TURN))


def _has(evidence: Evidence, trait: int) -> Array:
    return np.asarray(evidence.traits & trait > 0)
