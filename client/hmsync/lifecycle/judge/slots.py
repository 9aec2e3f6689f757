"""The places where two clauses differ, and whether such a place holds one value at a time."""

from msgspec import Struct

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.claims import Clause
from hmsync.lifecycle.judge.words import SCOPES, Word, stem

_ADDITIVE = frozenset(map(stem, lexicon.ADDITIVE))
_DESCRIBING = ("ed", "able", "ible", "ing", "ive", "ous", "ful", "al", "ly")
_SKIPPED = ("filler", "a", "now", "not")
_MAKING = ("written", "made", "called", "named")
_MEANS = {"with", "through", "via", "by", "using", "on"}


class Slot(Struct, frozen=True, gc=False):
    """A run of words that only one of two clauses has, with the words on each side of it."""

    before: tuple[Word, ...]
    words: tuple[Word, ...]
    after: tuple[Word, ...]

    @property
    def lead(self) -> str:
        """The word that introduces the slot."""
        return next((w.text for w in reversed(self.before) if w.role not in _SKIPPED), "")

    @property
    def role(self) -> str:
        """The kind of value that fills it: an amount, a name or a word."""
        roles = {word.role for word in self.words}
        if self.words[0].role == "amount":
            return "amount"
        return "name" if "name" in roles else "word"

    @property
    def sort(self) -> str:
        return next((word.sort for word in self.words if word.role == self.role), "")


def differences(clause: Clause, other: Clause) -> list[Slot]:
    """The runs of meaningful words in `clause` that `other` lacks."""
    words = clause.words
    known = {word.stem for word in other.words}
    slots, start = [], None
    for place, word in enumerate((*words, None)):
        if word is not None and word.says_something and word.stem not in known:
            start = place if start is None else start
        elif start is not None:
            slots.append(Slot(words[:start], words[start:place], words[place:]))
            start = None
    return slots


def is_value(slot: Slot) -> bool:
    """Whether the slot holds what is said of the subject, and not which subject is meant."""
    if any(word.stem in SCOPES for word in slot.words):
        return False
    if _names_the_holder(slot):
        return True
    if any(word.role in ("be", "modal", "change") for word in slot.after):
        return False
    if slot.role == "amount" and slot.sort != "number":
        return bool(slot.before)
    return any(is_verb(word) for word in slot.before) or _follows_setting(slot)


def is_additive(slot: Slot) -> bool:
    """Whether the verb before the slot takes many values at once, like "supports"."""
    if _exclusive(slot) or slot.lead in ("is", "are", "=", ":"):
        return False
    verbs = [word for word in slot.before[1:] or slot.before if word.stem in _ADDITIVE]
    return any(is_verb(word) or word.text == slot.lead for word in verbs)


def takes_one_value(old: Slot, new: Slot, signalled: bool) -> bool:
    """Whether `new` must push out `old`. `signalled` means that the note speaks of a change."""
    if not (is_value(old) and is_value(new)) or not _same_verb(old, new, signalled):
        return False
    if _refines(old, new):
        return False
    if "amount" in (old.role, new.role):
        return old.role == new.role and _amount_replaces(old, new, signalled)
    if is_additive(old) or any(word.role == "not" for word in old.before):
        return False
    if old.sort and new.sort and old.sort != new.sort:
        return False
    if _names_the_holder(old) or _names_the_holder(new):
        return all(_names_the_holder(slot) or slot.role == "name" for slot in (old, new))
    if signalled and _alike(old, new):
        return _has_purpose(old) or not _merely_uses(old) or bool(old.sort and new.sort)
    if _exclusive(old) and _exclusive(old) == _exclusive(new):
        all_names = not any(word.role == "word" for word in (*old.words, *new.words))
        return all_names or _exclusive(old).endswith(("_to", "_by"))
    if old.sort and old.sort == new.sort and _merely_uses(old):
        return _has_purpose(old) and old.sort != "language"
    return _is_attribute(old, new)


def _amount_replaces(old: Slot, new: Slot, signalled: bool) -> bool:
    if old.sort != new.sort or _is_label(old) or _is_label(new):
        return False
    if len(old.words) > 1 or len(new.words) > 1:
        return False
    if signalled and _moves_to(new):
        return not is_additive(old) or not _follows_setting(old)
    if any(word.role == "change" for word in new.before):
        return False
    if old.sort in ("date", "clock") and any(word.role in ("not", "a") for word in old.before):
        return False
    if any(word.text in ("can", "may") for word in old.before) and not old.after:
        return False
    listens = any(word.stem == "listen" for word in old.before)
    return listens or not (is_additive(old) and _follows_setting(old))


def _is_label(slot: Slot) -> bool:
    """Whether a bare number tells things apart, as in "room 4", and measures nothing."""
    if slot.sort != "number":
        return False
    previous = slot.before[-1]
    counts = bool(slot.after) and slot.after[0].text.endswith("s")
    if previous.role == "name":
        return not any(is_verb(word) for word in slot.before)
    return previous.role in ("word", "light") and not (
        counts or is_verb(previous) or previous.text in lexicon.MEASURES
    )


def _follows_setting(slot: Slot) -> bool:
    """Whether a number follows what it is a setting or version of: "port 80", "Kafka 3.7"."""
    previous = slot.before[-1] if slot.before else None
    return (
        previous is not None
        and slot.role == "amount"
        and (previous.role == "name" or previous.text in lexicon.MEASURES)
    )


def is_verb(word: Word) -> bool:
    if word.role in ("be", "modal", "change") or word.text in lexicon.DECIDING:
        return True
    if word.role not in ("word", "light"):
        return False
    inflected = word.text.endswith("s") and not word.text.endswith(("ss", "us"))
    return inflected or word.text in _BARE_VERBS


_BARE_VERBS = frozenset(
    {"use", "run", "live", "keep", "store", "set", "have", "get", "last", "need", "require"}
    | {"prefer", "return", "take", "work", "report", "indent", "retry", "wrap", "expire", "allow"}
)


def _same_verb(old: Slot, new: Slot, signalled: bool) -> bool:
    """Light words are ignored elsewhere, but "reads 5" says nothing of "writes 9"."""
    was, now = (
        {w.stem for w in (*slot.before, *slot.after) if w.role == "light"} - {"has", "hav"}
        for slot in (old, new)
    )
    if was - now and now - was and not (signalled and _moves_to(new)):
        return False
    bounds = [
        {w.text for w in slot.before} & {"before", "after", "above", "below", "from", "to"}
        for slot in (old, new)
    ]
    return _moves_to(new) or _moves_to(old) or bounds[0] == bounds[1]


def _moves_to(slot: Slot) -> bool:
    """Whether the slot is where a change leads: "moved the docs to ...", "rewrote it in ..."."""
    texts = [word.text for word in slot.before]
    changed = any(word.role == "change" for word in slot.before)
    return changed and (
        "to" in texts or "into" in texts or bool({"rewrote", "rewritten"} & {*texts})
    )


def _alike(old: Slot, new: Slot) -> bool:
    """Whether a note that tells of a change tells of it in this very respect."""
    names = old.role == new.role == "name"
    same_family = old.sort != "" and old.sort == new.sort
    if any(word.role == "change" for word in new.before):
        # Moving a thing says where it is, and not what it is made of.
        elsewhere = any(word.text == "moved" for word in new.before)
        made_of = old.lead == "with" or any(word.text in _MAKING for word in old.before)
        return _moves_to(new) and names and (same_family or not (elsewhere and made_of))
    if _exclusive(new):
        return old.lead == new.lead or _exclusive(old) != ""
    # "Now talks to Twilio" may be an addition. "Now runs on Fly" is not.
    verb = next((w for w in reversed(new.before) if w.role not in (*_SKIPPED, "prep")), None)
    plain_verb = verb is not None and (verb.role in ("light", "be") or _has_purpose(new))
    same_frame = old.lead == new.lead or {old.lead, new.lead} <= _MEANS or _exclusive(old) != ""
    return names and same_frame and (plain_verb or same_family)


def _refines(old: Slot, new: Slot) -> bool:
    """Whether one is the other in more detail: 20 and 20.11, or Sam and Samantha."""
    short, long = sorted((old.words[0].text, new.words[0].text), key=len)
    return long.startswith(short + ".") or (long.isalpha() and long.startswith(short))


def _exclusive(slot: Slot) -> str:
    texts = [word.text for word in slot.before if word.role not in _SKIPPED]
    endings = ("_".join(texts[-2:]), *texts[-1:])
    return next((ending for ending in endings if ending in lexicon.EXCLUSIVE), "")


def _merely_uses(slot: Slot) -> bool:
    return slot.lead in ("use", "uses", "using", "run", "runs")


def _has_purpose(slot: Slot) -> bool:
    return any(word.text in ("for", "as", "to") for word in slot.after)


def _names_the_holder(slot: Slot) -> bool:
    """As in "Noor is the lead", "Noor owns billing"."""
    following = [word.text for word in slot.after if word.role != "now"]
    holds = following[:2] == ["is", "the"] or following[:1] in (["owns"], ["leads"])
    return holds and not slot.before and len(slot.words) <= 2


def _is_attribute(old: Slot, new: Slot) -> bool:
    """As in "The font is Inter": a definite thing, and a value that is not a description of it."""
    if any(slot.before[-1].role == "a" for slot in (old, new)) or old.after != new.after:
        return False
    if old.sort in ("weekday", "month") and old.sort == new.sort:
        return any(word.role == "be" for word in old.before[-2:])
    if old.lead == new.lead == "=":
        return True
    if not {old.lead, new.lead} <= {"is", ":"}:
        return False
    subject = [word for word in old.before if word.says_something or word.role == "light"]
    singular = any(word.text in lexicon.SINGULAR for word in subject)
    if old.role == new.role == "name":
        definite = old.before[0].text == "the" or len(subject) > 1
        return singular or (definite and old.lead == "is")
    describes = any(slot.words[-1].text.endswith(_DESCRIBING) for slot in (old, new))
    single_words = old.role == new.role and len(old.words) == len(new.words) == 1
    return singular and single_words and not describes
