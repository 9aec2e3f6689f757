"""What a note asserts: its clauses, and whether it is a definite statement at all."""

import re
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.people import Attribute, attribute_in
from hmsync.lifecycle.judge.words import Word, read_words

# A longer note makes many claims, and no short one can replace it.
CLAIM_CHARS_MAX = 600

_LABEL = re.compile(
    r"^\W*(?:(?P<corrects>correction|actually|(?:it )?turn(?:s|ed) out(?: that)?|i was wrong"
    r"|scratch that|my (?:mistake|bad)|oops|erratum|in fact)\b\W*"
    r"|(?P<updates>update[d]?|reverted|changed?|change of plans?|new (?:rule|policy)|edit)\s*[:,]"
    r"|(?:note|decision|rule|fact|fyi|reminder|heads[- ]up|ok(?:ay)?|remember)\s*[:,])\s*",
    re.IGNORECASE,
)
# Questions, wishes, plans, hearsay, refusals, passing states and code overturn nothing.
_TENTATIVE = re.compile(
    r"[?？{}]|<[a-z/]|\b(?:maybe|perhaps|might|could|would|possibly|probably|if|unless|whether|wonder\w*"
    r"|consider\w*|thinking|propos\w+|suggest\w*|idea|todo|tbd|hop(?:e|ing)"
    r"|(?:(?:we|i|the|no) plan|plans|planning|planned) to"
    r"|wants? to|wish|eventually|someday|soon|next (?:week|month|quarter|year|sprint)|evaluat\w+"
    r"|tried|trying|experiment(?:s|ed|ing)?|prototyp\w+|spike|rumou?r\w*|claim(?:s|ed)"
    r"|unconfirmed|thinks?|apparently|allegedly|recommends|looked (?:at|into)|talk of"
    r"|declined|rejected|vetoed|(?:decid|vot|argu|rul)\w+ against|staying|sticking|nobody has"
    r"|temporar\w+|for (?:now|today)|(?:today|this week) only|until|used to|back then|originally"
    r"|almost|nearly|not yet|undecided|ask(?:ed|ing)?|pretend|hypothetical\w*|in theory"
    r"|we should|should we|then (?:reverted|rolled|undid)|(?:switched|moved|changed) (?:it )?back"
    r"(?! to))\b|'d\b|^need to\b",
)
_ADDS = re.compile(
    r"\b(?:also|as well|additional\w*|in addition|another|added|adding|alongside|one more|extra"
    r"|a second|(?<!that )both|still|remains?|no change|unchanged|on top of"
    r"|fallback|except|too(?=\W*$|[,.;]))\b"
)
_WHEN = re.compile(r"\b(?:before|earlier|once|ago|yesterday|(?:19|20)\d\d)\b")
_STATE_VERBS = ("use", "require", "need", "prefer", "want", "like")
_CHATTER = re.compile(
    r"\b(?:I|[Ww]e)(?:['’]ll|(?:['’]m|['’]re| am| are|['’]ve been)(?: \w+)? \w+ing)\b"
    r"|\b[Yy]our?\b|\n\S|:\W*$"
)
# What is done to a process, as against giving a tool up: "stopped Docker", not "stopped using".
_HALTS = re.compile(r"^(?:(?:I|we) )?(?:stopped|killed) (?!\w+ing\b)", re.IGNORECASE)
_PLACES = (["in"], ["under"])
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me)\b")
_CUES = frozenset(("now", "ended", "instead", "change", "removal"))


class Clause(Struct, frozen=True, gc=False):
    words: tuple[Word, ...]
    # Stems of the words that say something.
    terms: frozenset[str]
    roles: frozenset[str]
    denies: bool
    # A reason supports a claim and is not one.
    is_reason: bool

    @classmethod
    def of(cls, words: Sequence[Word], is_reason: bool = False) -> "Clause":
        roles = [word.role for word in words]
        denies = (roles.count("not") + roles.count("ended")) % 2 == 1
        return cls(tuple(words), terms_in(words), frozenset(roles), denies, is_reason)

    @property
    def signals_change(self) -> bool:
        return not self.roles.isdisjoint(_CUES)

    def has(self, *roles: str) -> bool:
        return not self.roles.isdisjoint(roles)


class Claim:
    """Most notes are never compared with another, so all but their words are read on demand."""

    def __init__(self, text: str) -> None:
        self._is_long = len(text) > CLAIM_CHARS_MAX
        self._text = text[:CLAIM_CHARS_MAX]
        self._label = label = _LABEL.match(self._text)
        self.words = read_words(self._text[label.end() if label else 0 :])
        self.terms = terms_in(self.words)
        # Equal for two notes that say the same thing in the same order.
        self.wording = (not self._is_long and _wording(self.words)) or (text.strip(),)

    @cached_property
    def clauses(self) -> tuple[Clause, ...]:
        return _clauses(self.words)

    @cached_property
    def is_definite(self) -> bool:
        return not self._is_long and not _TENTATIVE.search(self._text.lower().replace("’", "'"))

    @cached_property
    def adds(self) -> bool:
        return bool(_ADDS.search(self._text.lower()))

    @cached_property
    def attribute(self) -> Attribute | None:
        return attribute_in(self._text[self._label.end() if self._label else 0 :])

    @property
    def corrects(self) -> bool:
        return bool(self._label and self._label["corrects"])

    @property
    def announces_change(self) -> bool:
        return self.corrects or bool(self._label and self._label["updates"])

    @cached_property
    def signals_change(self) -> bool:
        return self.announces_change or not _CUES.isdisjoint([word.role for word in self.words])

    @cached_property
    def is_event(self) -> bool:
        return bool(self.clauses) and is_event(self.clauses[0])

    @property
    def looks_back(self) -> bool:
        """Whether it tells of something that happened at a time, and of no change."""
        return self.is_event and not self.signals_change and bool(_WHEN.search(self._text))

    @property
    def may_be_routine(self) -> bool:
        return bool(_HALTS.match(self._text))

    @property
    def is_chatter(self) -> bool:
        """Whether it addresses someone, tells what its writer is at, or is a fragment."""
        return bool(_CHATTER.search(self._text))

    @property
    def is_compound(self) -> bool:
        return self._is_long or sum(not clause.is_reason for clause in self.clauses) > 1

    @property
    def is_one_sentence(self) -> bool:
        return all(word.text not in (".", "!", "\n") for word in self.words[:-1])

    @property
    def is_personal(self) -> bool:
        return bool(_PERSONAL.search(self._text))


def terms_in(words: Sequence[Word]) -> frozenset[str]:
    return frozenset([word.stem for word in words if word.says_something])


def _clauses(words: list[Word]) -> tuple[Clause, ...]:
    clauses: list[Clause] = []
    run: list[Word] = []
    in_reason = False
    for place, word in enumerate([*words, Word(".", ".", "stop")]):
        if word.role not in ("stop", "and", "reason"):
            if word.role != "filler" or word.text == "the":
                run.append(word)
        elif place + 1 >= len(words) or words[place + 1].role != "instead":
            if any(member.role not in ("filler", "a") for member in run):
                clauses.append(Clause.of(run, in_reason and bool(clauses)))
            run, in_reason = [], word.role == "reason"
    return tuple(clauses)


def _wording(words: list[Word]) -> tuple[str, ...]:
    """The words that tell two notes apart, in order. A verb's tense is one of them."""
    texts = [word.text for word in words]
    if words and words[0].role == "prep" and texts.count(",") == 1 and "." not in texts[:-1]:
        # "Before a release, run the tests" is "Run the tests before a release".
        comma = texts.index(",")
        words, texts = words[comma:] + words[:comma], texts[comma:] + texts[:comma]
    wording = []
    for place, word in enumerate(words):
        unspoken = word.text in lexicon.UNSPOKEN and word.role != "name"
        placing = word.text in lexicon.PLACING and texts[place + 1 : place + 2] in _PLACES
        serving = word.stem in ("run", "listen") and texts[place + 1 : place + 3] == ["on", "port"]
        if not (unspoken or placing or serving):
            stem = lexicon.SAID_ALIKE.get(word.text, word.stem)
            wording.append(stem + "ed" if word.text[-2:] == "ed" else stem)
    return tuple(wording)


def is_event(clause: Clause) -> bool:
    """Whether the clause tells what happened once, which stays true whatever happens next."""
    words = clause.words
    if clause.has("change") and any(word.text in ("to", "with", "by") for word in words):
        return False
    for place, word in enumerate(words):
        if word.text in lexicon.DECIDING:
            return False
        if word.text in lexicon.IRREGULAR_PAST:
            return True
        if word.role in ("be", "modal") or word.text.rstrip("s") in _STATE_VERBS:
            return False
        if word.role == "removal" or (_looks_past(word) and not _qualifies(words, place)):
            return True
    return False


def _looks_past(word: Word) -> bool:
    return word.text.endswith("ed") and not word.text.endswith("eed") and word.role != "name"


def _qualifies(words: tuple[Word, ...], place: int) -> bool:
    """Whether a past form is an adjective, as in "shared fixtures are ..."."""
    following = words[place + 1 : place + 2]
    if not following or following[0].role not in ("word", "light", "name"):
        return False
    if place > 0 and words[place - 1].role in ("filler", "a", "prep"):
        return True
    return any(word.text in ("is", "are") or word.role == "modal" for word in words[place:]) or (
        any(word.role == "light" for word in words[place + 2 : -1]) and place == 0
    )
