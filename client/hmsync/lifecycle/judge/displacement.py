"""Reads what a clause says has gone: "switched from npm", "instead of npm", "dropped npm"."""

from collections.abc import Sequence
from itertools import takewhile

from hmsync.lifecycle.judge.claims import Clause, terms_in
from hmsync.lifecycle.judge.words import SCOPES, Word

# An old note with more words than this, beyond those that the new one names, says other things too.
UNMENTIONED_MAX = 4
_SWAPS = ("replaced", "superseded", "renamed", "rebranded")


def displacement(old: Clause, new: Clause, signalled: bool) -> str | None:
    """As in "We use npm", then "Switched from npm to pnpm" or "Dropped npm"."""
    if old.denies or new.denies or new.has("modal") or old.has("removal"):
        return None
    displaced, subject = displaced_and_subject(new)
    named = terms_in(displaced)
    if not named or not named <= old.terms:
        return None
    if any(word.role == "light" for word in displaced[-1:]) and not _has_stem(old, displaced[-1]):
        return None
    about = terms_in(subject) - named
    if not about <= old.terms or len(old.terms - new.terms) > UNMENTIONED_MAX:
        return None
    if (old.terms - new.terms) & SCOPES and about & SCOPES:
        return None
    if _after(old.words, "with") and not named & terms_in(_after(old.words, "with")):
        return None
    distinctive = len(named) > 1 or any(word.role == "name" for word in displaced)
    if about or old.terms == named or (distinctive and not _only_amounts(displaced)):
        return "it names what was replaced or removed"
    return None


def displaced_and_subject(clause: Clause) -> tuple[list[Word], list[Word]]:
    """The words that a clause says have gone, and those that say where they have gone from."""
    words = clause.words
    for place, word in enumerate(words):
        before, after = words[:place], words[place + 1 :]
        if word.role == "instead":
            gone = _phrase(after)
            return gone, [*_without_last_phrase(before), *_scope(after)]
        if word.role == "change" and (source := _after(after, "from")):
            moved = list(takewhile(lambda w: w.text not in ("from", "to"), after))
            taker = word.text == "took_over"
            return _phrase(source), [*(() if taker else before), *moved, *_scope(source)]
        if word.text in ("handed", "passed") and _after(after, "to") and _phrase(before):
            return _phrase(before), list(takewhile(lambda w: w.text != "to", after))
        if word.text == "replaced" and (role := _phrase(_after(after, "as"))):
            return _phrase(after), [*role, *_scope(after)]
        if word.text == "swapped":
            return _phrase(after), list(before)
        if word.role == "removal" or word.text in _SWAPS:
            passive = not _phrase(after) or (after[0].role == "prep" and after[0].text != "using")
            passive = passive or (word.text == "renamed" and not _after(after, "to"))
            if passive:
                return _phrase(before), _scope(after)
            where = _phrase(_after(after, "from") or _after(after, "of"))
            return _phrase(after), [*before, *where, *_scope(after)]
    return [], []


def _phrase(words: Sequence[Word]) -> list[Word]:
    """The first run of words, up to a preposition or a verb."""
    phrase: list[Word] = []
    for word in words:
        if word.says_something or (word.role == "light" and phrase):
            phrase.append(word)
        elif phrase:
            break
    return [word for word in phrase if word.text not in ("has", "have", "got")]


def _after(words: Sequence[Word], marker: str) -> Sequence[Word]:
    return next((words[at + 1 :] for at, word in enumerate(words) if word.text == marker), ())


def _scope(words: Sequence[Word]) -> list[Word]:
    """Later words that narrow a change: "... for sessions", "... in staging"."""
    places = [word for marker in ("in", "on") for word in _phrase(_after(words, marker))]
    if any(word.role == "amount" for word in places):
        places = []
    return [*_phrase(_after(words, "for")), *places]


def _without_last_phrase(words: Sequence[Word]) -> list[Word]:
    """What comes before the replacement in "... with libvips instead of ..."."""
    scope = _phrase(_after(words, "for"))
    rest = list(takewhile(lambda word: word.text != "for", words))
    while rest and not rest[-1].says_something:
        rest.pop()
    role = rest[-1].role if rest else ""
    while rest and rest[-1].role == role:
        rest.pop()
    return [*rest, *scope]


def _has_stem(clause: Clause, word: Word) -> bool:
    return any(other.stem == word.stem for other in clause.words)


def _only_amounts(words: Sequence[Word]) -> bool:
    return all(word.role == "amount" for word in words)
