"""The ways in which one clause surely overturns another. Each rule returns its reason, or None.

All of them ask that the new clause account for the whole of the old one, and bring no subject of
its own: "production's port" never replaces "staging's port".
"""

from collections.abc import Sequence
from itertools import takewhile

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.claims import Clause
from hmsync.lifecycle.judge.slots import Slot, differences, takes_one_value
from hmsync.lifecycle.judge.words import Word, stem

# An old note with more words than this, beyond those that the new one names, says other things too.
UNMENTIONED_MAX = 4
_SWAPS = ("replaced", "swapped", "superseded", "renamed")


def new_value(old: Clause, new: Clause, signalled: bool) -> str | None:
    """ "The port is 80", then "The port is 81" or "Moved the port to 81"."""
    gone, came = differences(old, new), differences(new, old)
    if len(gone) != 1 or not came or old.denies != new.denies or new.has("removal"):
        return None
    if not all(_is_detail(slot, new) for slot in came[1:]):
        return None
    if not old.terms & new.terms and not (gone[0].sort and gone[0].sort == came[0].sort):
        return None
    if (
        old.terms & new.terms == {"user"}
        and new.has("change")
        and not _same_pursuit(gone[0], came[0])
    ):
        return None
    if takes_one_value(gone[0], came[0], signalled):
        return "it gives the same thing a new value"
    return None


def denial(old: Clause, new: Clause, signalled: bool) -> str | None:
    """ "Guests can comment", then "Guests can no longer comment"."""
    if old.denies == new.denies or not new.terms or new.has("change", "removal", "instead"):
        return None
    said, unsaid = _meaning(old), _meaning(new)
    narrowed = {word.text for word in new.words} & {"always", "only", "must"}
    if narrowed - {word.text for word in old.words} and new.denies and not signalled:
        return None
    if said == unsaid and _order(old, new) == _order(new, old):
        return "it says the opposite"
    if new.denies and len(unsaid) > 1 and unsaid < said and len(said - unsaid) <= UNMENTIONED_MAX:
        return "it says that this has ended" if signalled else None
    return None


def opposite(old: Clause, new: Clause, signalled: bool) -> str | None:
    """ "The repo is private", then "The repo is public"."""
    if old.denies != new.denies or len(old.terms ^ new.terms) > 2:
        return None
    for was in _predicates(old):
        for now in _predicates(new):
            if frozenset((was.text, now.text)) in lexicon.OPPOSITES:
                rest_old, rest_new = old.terms - {was.stem}, new.terms - {now.stem}
                if rest_old == rest_new and rest_old and now.stem not in old.terms:
                    return "it says the opposite"
    return None


def reversal(old: Clause, new: Clause, signalled: bool) -> str | None:
    """ "Prefers tabs over spaces", then "Prefers spaces over tabs"."""
    if old.terms != new.terms or old.denies or new.denies:
        return None
    before, after = _ranked(old), _ranked(new)
    if before and after and before == after[::-1]:
        return "it reverses the choice"
    return None


def displacement(old: Clause, new: Clause, signalled: bool) -> str | None:
    """ "We use npm", then "Switched from npm to pnpm" or "Dropped npm"."""
    if old.denies or new.denies or new.has("modal") or old.has("removal"):
        return None
    displaced, subject = displaced_and_subject(new)
    named = {word.stem for word in displaced if word.says_something}
    if not named or not named <= old.terms:
        return None
    if any(word.role == "light" for word in displaced[-1:]) and not _has_stem(old, displaced[-1]):
        return None
    about = {word.stem for word in subject if word.says_something} - named
    if not about <= old.terms or len(old.terms - new.terms) > UNMENTIONED_MAX:
        return None
    if (old.terms - new.terms) & _SCOPES and about & _SCOPES:
        return None
    distinctive = len(named) > 1 or any(word.role == "name" for word in displaced)
    if about or old.terms == named or (distinctive and not _only_amounts(displaced)):
        return "it names what was replaced or removed"
    return None


RULES = (displacement, denial, opposite, reversal, new_value)
_SCOPES = lexicon.SCOPES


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
        if word.role == "removal" or word.text in _SWAPS:
            passive = not _phrase(after) or (after[0].role == "prep" and after[0].text != "using")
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


def _is_detail(slot: Slot, clause: Clause) -> bool:
    """Whether further words only describe a new place, as in "to testdata/ at the repo root"."""
    narrowing = any(word.text in lexicon.SCOPES or word.role == "amount" for word in slot.words)
    return clause.has("change", "now") and slot.lead in ("at", "under") and not narrowing


def _same_pursuit(old: Slot, new: Slot) -> bool:
    """A person can switch many things, so "User moved to X" must be shown to concern this one."""
    if any(word.text in ("moved", "relocated") for word in new.before):
        return old.lead == "in" and old.before[-2].stem in (stem("live"), stem("based"))
    return old.sort != "" and old.sort == new.sort


def _meaning(clause: Clause) -> frozenset[str]:
    light = {word.stem for word in clause.words if word.role == "light"}
    return (clause.terms | light) - {"use", "hav", "has", stem("always")}


def _order(clause: Clause, other: Clause) -> list[str]:
    """Shared words and directions in order: "A calls B" is not denied by "B does not call A"."""
    return [
        word.stem
        for word in clause.words
        if (word.says_something and word.stem in other.terms) or word.text in ("before", "after")
    ]


def _predicates(clause: Clause) -> list[Word]:
    """Words that say how the subject is, as against those that say which subject is meant."""
    words = [word for word in clause.words if word.role != "now"]
    found = []
    for place, word in enumerate(words):
        previous = words[place - 1] if place else None
        is_verb = word.text.rstrip("sd") in ("enable", "disable", "like", "dislike", "love", "hate")
        follows_verb = previous is not None and (
            previous.role in ("be", "change") or previous.stem == "prefer"
        )
        if is_verb or follows_verb or place == len(words) - 1:
            found.append(word)
    return found


def _ranked(clause: Clause) -> tuple[str, str] | None:
    words = [word for word in clause.words if word.role not in ("filler", "a", "now")]
    for place, word in enumerate(words[1:-1], 1):
        prefers = word.text == "to" and "prefer" in clause.terms
        if prefers or word.text in ("over", "than", "instead_of", "before"):
            return words[place - 1].stem, words[place + 1].stem
    return None


def _has_stem(clause: Clause, word: Word) -> bool:
    return any(other.stem == word.stem for other in clause.words)


def _only_amounts(words: Sequence[Word]) -> bool:
    return all(word.role == "amount" for word in words)
