"""What a note asserts: its clauses, and whether it is a settled statement at all."""

import re

from msgspec import Struct

from hmsync.lifecycle.judge import lexicon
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
# Questions, wishes, plans, hearsay, refusals and passing states overturn nothing.
_UNSETTLED = re.compile(
    r"[?？]|\b(?:maybe|perhaps|might|could|would|possibly|probably|if|unless|whether|wonder\w*"
    r"|consider\w*|thinking|propos\w+|suggest\w*|idea|todo|tbd|plan(?:s|ning|ned)? to|hop(?:e|ing)"
    r"|wants? to|wish|eventually|someday|soon|next (?:week|month|quarter|year|sprint)|evaluat\w+"
    r"|tried|trying|experiment\w*|prototyp\w+|spike|rumou?r\w*|claim(?:s|ed)|unconfirmed|thinks?"
    r"|apparently|allegedly|declined|rejected|vetoed|against|staying|sticking|nobody has"
    r"|temporar\w+|for (?:now|today)|(?:today|this week) only|until|used to|back then|originally"
    r"|almost|nearly|not yet|undecided|ask(?:ed|ing)?|pretend|hypothetical\w*|in theory"
    r"|we should|should we|then (?:reverted|rolled|undid)|(?:switched|moved|changed) (?:it )?back"
    r"(?! to))\b|'d\b|^need to\b",
    re.IGNORECASE,
)
_ADDS = re.compile(
    r"\b(?:also|as well|additional\w*|in addition|another|added|adding|alongside|one more|extra"
    r"|a second|both|still|fallback|except|too(?=\W*$|[,.;]))\b",
    re.IGNORECASE,
)
_PERSONAL = re.compile(r"\b(?:I|[Mm]y|me)\b")
_CUES = ("now", "ended", "instead", "change", "removal")


class Clause(Struct, frozen=True, gc=False):
    words: tuple[Word, ...]
    # Stems of the words that say something.
    terms: frozenset[str]
    # A reason supports a claim and is not one.
    is_reason: bool

    def has(self, *roles: str) -> bool:
        return any(word.role in roles for word in self.words)

    @property
    def denies(self) -> bool:
        return sum(word.role in ("not", "ended") for word in self.words) % 2 == 1


class Claim(Struct, frozen=True, gc=False):
    clauses: tuple[Clause, ...]
    terms: frozenset[str]
    # Equal for two notes that say the same thing in the same order.
    wording: tuple[str, ...]
    settled: bool
    adds: bool
    corrects: bool
    signals_change: bool
    is_event: bool
    is_compound: bool
    is_personal: bool


def read_claim(text: str) -> Claim:
    if len(text) > CLAIM_CHARS_MAX:
        return _long_claim(text)
    label = _LABEL.match(text)
    words = read_words(text[label.end() :] if label else text)
    clauses = _clauses(words)
    corrects = bool(label and label["corrects"])
    announced = corrects or bool(label and label["updates"])
    return Claim(
        clauses=clauses,
        terms=frozenset(word.stem for word in words if word.says_something),
        wording=_wording(words) or (text,),
        settled=not _UNSETTLED.search(text.replace("’", "'")),
        adds=bool(_ADDS.search(text)),
        corrects=corrects,
        signals_change=announced or any(word.role in _CUES for word in words),
        is_event=bool(clauses) and _is_event(clauses[0]),
        is_compound=sum(not clause.is_reason for clause in clauses) > 1,
        is_personal=bool(_PERSONAL.search(text)),
    )


def _long_claim(text: str) -> Claim:
    opening = read_claim(text[:CLAIM_CHARS_MAX])
    return Claim(
        clauses=opening.clauses[:-1],
        terms=opening.terms,
        wording=(text.strip(),),
        settled=False,
        adds=False,
        corrects=False,
        signals_change=False,
        is_event=opening.is_event,
        is_compound=True,
        is_personal=opening.is_personal,
    )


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
                terms = frozenset(member.stem for member in run if member.says_something)
                clauses.append(Clause(tuple(run), terms, in_reason and bool(clauses)))
            run, in_reason = [], word.role == "reason"
    return tuple(clauses)


def _wording(words: list[Word]) -> tuple[str, ...]:
    """Case matters in code and paths, and a verb's tense matters, so both are kept."""
    return tuple(
        word.stem + "ed" * word.text.endswith("ed")
        for word in words
        if word.text not in lexicon.UNSPOKEN or word.role == "name"
    )


def _is_event(clause: Clause) -> bool:
    """Whether the clause tells what happened once, which stays true whatever happens next."""
    words = clause.words
    if clause.has("change") and any(word.text in ("to", "with", "by") for word in words):
        return False
    for place, word in enumerate(words):
        if word.text in lexicon.SETTLING:
            return False
        if word.text in lexicon.IRREGULAR_PAST:
            return True
        if word.role in ("be", "modal"):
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
