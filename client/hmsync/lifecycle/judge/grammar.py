"""A rough reading of a clause: its subject and its verb, and which of its words another lacks."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.claims import Clause
from hmsync.lifecycle.judge.slots import is_verb
from hmsync.lifecycle.judge.words import Word, stem

TIMES = ("weekday", "month")
_KEY_CHARS = 5
_EMPTY = ("new", "has", "have", "had", "got", "set", "only", "over")
_PLAIN = re.compile(r"[a-z-]+")


class Parts(NamedTuple):
    """A clause, cut at its verb."""

    subject: list[Word]
    verb: list[Word]  # with its auxiliaries and its preposition
    rest: list[Word]


def parts_of(clause: Clause) -> Parts:
    words = list(clause.words)
    auxiliaries = [place for place, word in enumerate(words) if word.role in ("be", "modal")]
    start = next(iter(auxiliaries or _plural_verbs(words) or _other_verbs(words)), 0)
    end = start + 1
    if auxiliaries:
        while end < len(words) and words[end].role in ("be", "not", "now", "ended"):
            end += 1
        roles = [word.role for word in words[end : end + 2]]
        is_participle = roles[1:] == ["prep"] and roles[0] not in ("name", "amount")
        end += is_participle or words[start].role == "modal"
    end += end < len(words) and words[end].role == "prep"
    return Parts(words[:start], words[start:end], words[end:])


def changed_thing(clause: Clause) -> list[Word]:
    """What a verb of change acts on: "fixtures" in "moved the fixtures to ..."."""
    for place, word in enumerate(clause.words):
        if word.role in ("change", "removal"):
            after = clause.words[place + 1 :]
            stop = next((at for at, each in enumerate(after) if each.role == "prep"), len(after))
            return content(after[:stop]) or content(clause.words[:place])
    return []


def content(words: Sequence[Word]) -> list[Word]:
    """The words of substance."""
    return [w for w in words if (w.says_something or w.role == "light") and w.text not in _EMPTY]


def missing(words: Sequence[Word], other: Sequence[Word]) -> list[Word]:
    """The words of substance that `other` lacks, in any form."""
    known = {key for word in other for key in _keys(word)}
    return [word for word in content(words) if known.isdisjoint(_keys(word))]


def sorts_in(words: Sequence[Word]) -> set[str]:
    """The sorts of value among them: "name", "word", or that of an amount or a time."""
    strong = [word for word in words if word.says_something]
    return {w.sort if w.role == "amount" or w.sort in TIMES else w.role for w in strong}


def _plural_verbs(words: Sequence[Word]) -> list[int]:
    """Verbs with no ending to tell them by, as in "builds soak for"."""
    found = []
    for place in range(1, min(3, len(words) - 1)):
        noun, word, after = words[place - 1 : place + 2]
        are_plain = {noun.role, word.role} <= {"word", "light"}
        agree = noun.text.endswith("s") and not word.text.endswith(("s", "ed", "ing"))
        if are_plain and agree and after.role in ("prep", "amount"):
            found.append(place)
    return found


def _other_verbs(words: Sequence[Word]) -> list[int]:
    """A word that ends in "s" is a plural noun after an article, or before another verb."""
    places = [
        place
        for place, word in enumerate(words)
        if word.role in ("change", "removal")
        or (is_verb(word) and place and words[place - 1].role not in ("filler", "a", "prep"))
    ]
    return [place for place in places if place + 1 not in places or words[place].role != "word"]


@lru_cache(maxsize=16_384)
def _keys(word: Word) -> tuple[str, ...]:
    """Looser than a stem: "rotated" meets "rotation", and "meeting-free" meets "meetings"."""
    if word.role in ("amount", "name") or not _PLAIN.fullmatch(word.text):
        return (word.stem.lower(),)
    pieces = [stem(lexicon.BASE_FORMS.get(piece, piece)) for piece in word.text.split("-")]
    return word.stem, *(p[:_KEY_CHARS] for p in pieces if p not in ("bas", "only", "side"))
