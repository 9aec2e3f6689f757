"""The ways in which one clause surely overturns another. Each rule returns its reason, or None.

All of them ask that the new clause account for the whole of the old one, and bring no subject of
its own: "production's port" never replaces "staging's port".
"""

from hmsync.lifecycle.judge.claims import Clause
from hmsync.lifecycle.judge.contrasts import are_contrasting
from hmsync.lifecycle.judge.displacement import UNMENTIONED_MAX, displacement
from hmsync.lifecycle.judge.slots import Slot, differences, takes_one_value
from hmsync.lifecycle.judge.words import SCOPES, Word, stem


def new_value(old: Clause, new: Clause, signalled: bool) -> str | None:
    """As in "The port is 80", then "The port is 81" or "Moved the port to 81"."""
    gone, came = differences(old, new), differences(new, old)
    if signalled and len(gone) == 2 and len(old.terms & new.terms) > 1 and _is_modifier(gone[0]):
        del gone[0]
    if len(gone) != 1 or not came or old.denies != new.denies or new.has("removal"):
        return None
    if not all(_is_detail(slot, new) for slot in came[1:]):
        return None
    if not old.terms & new.terms and not (gone[0].sort and gone[0].sort == came[0].sort):
        return None
    only_the_person = old.terms & new.terms == {"user"}
    if only_the_person and new.has("change") and not _same_pursuit(gone[0], came[0]):
        return None
    if takes_one_value(gone[0], came[0], signalled):
        return "it gives the same thing a new value"
    return None


def denial(old: Clause, new: Clause, signalled: bool) -> str | None:
    """As in "Guests can comment", then "Guests can no longer comment"."""
    if old.denies == new.denies or not new.terms or new.has("instead"):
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
    """As in "The repo is private", then "The repo is public"."""
    if old.denies != new.denies or len(old.terms ^ new.terms) > 2:
        return None
    for was in _predicates(old):
        for now in _predicates(new):
            if are_contrasting(was.text, now.text):
                rest_old, rest_new = old.terms - {was.stem}, new.terms - {now.stem}
                if rest_old == rest_new and rest_old and now.stem not in old.terms:
                    return "it says the opposite"
    return None


def reversal(old: Clause, new: Clause, signalled: bool) -> str | None:
    """As in "Prefers tabs over spaces", then "Prefers spaces over tabs"."""
    if old.terms != new.terms or old.denies or new.denies:
        return None
    before, after = _ranked(old), _ranked(new)
    if before and after and before == after[::-1]:
        return "it reverses the choice"
    return None


RULES = (displacement, denial, opposite, reversal, new_value)


def _is_modifier(slot: Slot) -> bool:
    """Whether one plain word of a subject was left out, as in "minimum [supported] Python"."""
    [word, *more] = slot.words
    inside = bool(slot.before) and slot.before[-1].says_something
    in_subject = any(later.role == "be" for later in slot.after)
    return inside and in_subject and not more and word.role == "word" and word.stem not in SCOPES


def _is_detail(slot: Slot, clause: Clause) -> bool:
    """Whether further words only describe a new place, as in "to testdata/ at the repo root"."""
    narrowing = any(word.stem in SCOPES or word.role == "amount" for word in slot.words)
    return clause.has("change", "now") and slot.lead in ("at", "under") and not narrowing


def _same_pursuit(old: Slot, new: Slot) -> bool:
    """A person can switch many things, so "User moved to X" must be shown to concern this one."""
    if any(word.text in ("moved", "relocated") for word in new.before):
        return old.lead == "in" and old.before[-2].stem in (stem("live"), stem("based"))
    return old.sort != "" and old.sort == new.sort


def _meaning(clause: Clause) -> frozenset[str]:
    light = {word.stem for word in clause.words if word.role in ("light", "change", "removal")}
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
