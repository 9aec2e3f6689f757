"""What can be told from a prompt alone, before any search: whether it is about anything."""

import re
from functools import cache

from hmsync.recall.analysis import terms
from hmsync.recall.lexicon import FILLER_WORDS, FOREIGN_FILLER_WORDS, ROUTINE_WORDS, VAGUE_WORDS

_ASKS_HOW = re.compile(r"\b(?:how|what|which|where|when|why|who)\b", re.IGNORECASE)
_RECOLLECTION_WORDS = """
    already ago before came decide discuss earlier happen past previous previously recall remember
    remind similar solve talk
"""
_RECOLLECTS = re.compile(
    r"\b(?:remember|recall|last time|previously|in the past)\b"
    r"|\b(?:did|have|has|had|was|were)(?:n['’]?t)?\b.{0,60}\bbefore\b",
    re.IGNORECASE,
)
_ASKS_WHAT_WAS_DONE = re.compile(r"\bremind me\b|\bdid(?:n['’]?t)? we\b", re.IGNORECASE)
_OPENING_CHARS = 300  # What follows is usually pasted.
_LOOKS_BACK = re.compile(r"\b(?:why|how come|did(?:n['’]?t)?|was|were|ever|used to)\b", re.I)
# "It fails again" has a past. "Can you check it again" only repeats a request.
_RECURS = re.compile(
    r"(?!.*\b(?:(?:can|could) (?:you|we)|please|let['’]?s)\b).*\bagain\b", re.I | re.S
)
_POINTS = re.compile(
    r"\b(?:this|these|those|here|now|above)\b"
    r"|^\W*(?:and|but|so|then|also|ok|okay|yes|yeah|no|ah|oh|hmm+|\d)\b",
    re.IGNORECASE,
)


def has_subject(prompt: str) -> bool:
    """A note may answer "how do we run the tests?", though none answers "run the tests"."""
    asks_how = _ASKS_HOW.search(prompt) and any(map(is_telling, terms(prompt)))
    return bool(asks_how) or not is_routine(prompt)


def recollects(prompt: str) -> bool:
    """Whether it plainly asks what is remembered."""
    return bool(_RECOLLECTS.search(prompt) or _ASKS_WHAT_WAS_DONE.search(prompt))


def only_recollects(prompt: str) -> bool:
    """As "have we seen this before?" does, which does not say what."""
    return bool(_RECOLLECTS.search(prompt)) and subject_terms(prompt) <= _recollection()


def looks_back(prompt: str) -> bool:
    """Whether it asks for a reason, or speaks of the past."""
    opening = prompt[:_OPENING_CHARS]
    return bool(_LOOKS_BACK.search(opening) or _RECURS.match(opening)) or recollects(prompt)


def points_at_present(prompt: str) -> bool:
    """Whether it answers the agent, or refers to something that both have before them."""
    return bool(_POINTS.search(prompt[:_OPENING_CHARS]))


def is_routine(prompt: str) -> bool:
    """Whether it names nothing but the steps that all work goes through."""
    return not subject_terms(prompt)


def subject_terms(text: str) -> set[str]:
    """The terms that tell `text` from what is said in any session."""
    return set(filter(names_a_subject, terms(text)))


def is_question(prompt: str) -> bool:
    return "?" in prompt or "？" in prompt or bool(_ASKS_HOW.match(prompt))


def names_a_subject(term: str) -> bool:
    return is_telling(term) and term not in _routine()


def is_telling(term: str) -> bool:
    """A letter or a small number only picks one of the choices on offer, and an emoji nods."""
    is_choice = term.isascii() and len(term) <= (2 if term.isdigit() else 1)
    return not is_choice and any(map(str.isalnum, term)) and term not in _vague()


@cache
def _vague() -> set[str]:
    return set(terms(" ".join(FILLER_WORDS | FOREIGN_FILLER_WORDS | VAGUE_WORDS)))


@cache
def _routine() -> set[str]:
    return set(terms(" ".join(ROUTINE_WORDS)))


@cache
def _recollection() -> set[str]:
    return set(terms(_RECOLLECTION_WORDS))
