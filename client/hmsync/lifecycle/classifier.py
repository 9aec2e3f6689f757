"""Scores a clause: linear models over its embedding, its common words, its shape and its context.

`tests/lifecycle/training/fit.py` writes the weights. They include models that need no embedding,
which serve where the embedder is not the one that the others were fitted to, or there is none.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache
from importlib.resources import files
from itertools import pairwise
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

from hmsync.lifecycle.instructions import is_standing_order

if TYPE_CHECKING:
    from hmsync.recall.embeddings.embedder import Vector

WEIGHTS_FILE = "classifier.json"
# The feature of a message that seems to hold someone else's words: a log, or a reviewer's comments.
PASTED = "PASTED message"
_LONG_MESSAGE_CHARS, _PASTED_CHARS = 450, 1_000
_REVIEW = re.compile(r"\b(?:Consider \w+ing|this feedback|[Ll]ines? \d+|[Ee]rror:)")
# An agent that opens like this has just been corrected.
_CONCEDES = re.compile(
    r"you['’]re (?:\w+ )?right|good (?:point|catch|call)|got it|understood|makes sense|noted"
    r"|apolog|my mistake|agreed",
    re.IGNORECASE,
)

_TOKEN = re.compile(r"`[^`]*`|\"[^\"]*\"|[\u3040-\u9fff]|\w+(?:['./_-]\w+)*|[?:,(]")
_POLITE_QUESTION = re.compile(r"^(?:can|could|will) you |\?$", re.IGNORECASE)
# How a team says what is not done, as against what it lacks: "we don't commit that folder".
_CUSTOM = re.compile(r"we (?:don'?t|do not) (?!have|need|want|know|see|get|care)", re.IGNORECASE)
_IDENTIFIER = re.compile(r"`|\w[./_]\w|[a-z][A-Z]")
CODE, _NUMBER, _RARE = "CODE", "NUMBER", "_"
# Words that do one job, so that what is learned of one holds for the others.
_CLASSES = {
    "ALWAYS": "always never whenever everywhere anywhere wherever ever consistently henceforth",
    "EVERY": "all every each any everything anything",
    "MUST": "must should shouldn't mustn't ought required mandatory forbidden",
    "NOT": "not don't dont doesn't no never avoid stop won't shouldn't without",
    "RATHER": "prefer prefers rather instead favour favor preference",
    "POINTER": "it this that these those them it's that's here there",
    "NOW": "now just again still yet currently today first next then already last until while",
    "UNSURE": "maybe wonder wondering guess perhaps might probably could seems",
    "ASKS": "what why how where which who can could does did is are",
    "WAS": "was were did didn't had got",
    "CHOSE": "decided decision chose chosen went agreed settled opted switched migrated picked 决",
    "SETUP": "listens runs hosted deployed lives written requires stored located expires depends",
    "WHY": "because since cause caused due why so",
}
_CLASS_OF: dict[str, list[str]] = {}
for _name, _words in _CLASSES.items():
    for _word in _words.split():
        _CLASS_OF.setdefault(_word, []).append(_name)


class Linear(Struct):
    bias: float
    features: dict[str, float]
    embedding: list[float] = []

    def score(self, features: Collection[str], vector: "Vector | None" = None) -> float:
        """The log of the odds."""
        total = self.bias + sum(self.features.get(name, 0.0) for name in features)
        return total if vector is None else total + float(vector @ self.embedding)


class Models(Struct):
    """Each is shifted so that a score above 0 means yes."""

    lasts: Linear  # a person's clause is worth keeping
    general: Linear  # it holds beyond the task in hand
    cause: Linear  # an agent's sentence explains why something failed


class Weights(Struct):
    embedder: str  # the id of the one that `with_embedding` was fitted to
    vocabulary: frozenset[str]
    with_embedding: Models
    words_only: Models
    kinds: dict[str, Linear]


@cache
def weights() -> Weights:
    data = files("hmsync.lifecycle").joinpath(WEIGHTS_FILE).read_bytes()
    return msgspec.json.decode(data, type=Weights)


def tokens(text: str) -> list[str]:
    return [
        CODE if _IDENTIFIER.search(token) else _NUMBER if token[0].isdigit() else token.lower()
        for token in _TOKEN.findall(text.replace("’", "'"))
    ]


def features(clause: str, vocabulary: Collection[str], context: Collection[str] = ()) -> set[str]:
    """Words outside `vocabulary` all look alike, so that no project's own terms are learned."""
    is_order = is_standing_order(clause)
    found = tokens(_POLITE_QUESTION.sub("", clause) if is_order else clause)
    words = [word if word in vocabulary else _RARE for word in found]
    is_formal = clause[0].isupper() and clause.endswith(".") and CODE in found
    return {
        *words,
        *(f"{first} {second}" for first, second in pairwise(["^", *words, "$"])),
        "^ " + " ".join(words[:2]),
        *_shape(found),
        *context,
        *(["STANDING order"] if is_order else []),
        *(["CUSTOM"] if _CUSTOM.match(clause.replace("’", "'")) else []),
        *(["FORMAL about code"] if is_formal else []),
    }


def context_of(message: str, reply: str) -> set[str]:
    """The features that every clause of a message shares."""
    found = {
        "LONG message": len(message) > _LONG_MESSAGE_CHARS,
        PASTED: len(message) > _PASTED_CHARS or _REVIEW.search(message[:_PASTED_CHARS]),
        "ENDS asking": message.rstrip().endswith("?") and not is_standing_order(message[-400:]),
        "CONCEDED": _CONCEDES.search(reply[:200]),
    }
    return {name for name, holds in found.items() if holds}


def _shape(words: list[str]) -> Iterator[str]:
    for place, word in enumerate(words):
        for name in _CLASS_OF.get(word, ()):
            yield name
            if place < 3:
                yield f"{name} early" if place else f"{name} first"
    yield from (f"over {count} words" for count in (4, 7, 12, 20, 35) if len(words) > count)
    plurals = sum(len(word) > 4 and word[-1] == "s" and word[-2] not in "su'i" for word in words)
    yield from (f"over {count} plurals" for count in (0, 1) if plurals > count)
    if words.count("the") > 1:
        yield "several the"
    if any(len(word) > 4 and word.endswith("ed") for word in words):
        yield "past tense"
