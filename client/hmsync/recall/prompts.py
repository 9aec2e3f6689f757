"""What can be told from a prompt alone, before any search: whether it is about anything."""

import re
from collections.abc import Sequence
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


def subject_of(prompt: str, earlier_prompts: Sequence[str] = ()) -> str:
    """What to search for, or "" for "ok, go ahead", "push it" and their kind.

    "Have we seen this before?" has no subject either, and takes that of the last prompt with one.
    """
    if _RECOLLECTS.search(prompt) and subject_terms(prompt) <= _recollection():
        return next((each for each in reversed(earlier_prompts) if not is_routine(each)), "")
    # "How do we run the tests?" asks for something that a note may hold. "Run the tests" does not.
    has_subject = not is_routine(prompt) or (
        _ASKS_HOW.search(prompt) and any(map(is_telling, terms(prompt)))
    )
    return prompt if has_subject else ""


def is_routine(prompt: str) -> bool:
    """Whether it names nothing but the steps that all work goes through."""
    return not subject_terms(prompt)


def subject_terms(text: str) -> set[str]:
    """The terms that tell `text` from what is said in any session."""
    return set(filter(names_a_subject, terms(text)))


def asks_about_the_past(prompt: str) -> bool:
    return bool(_RECOLLECTS.search(prompt) or _ASKS_WHAT_WAS_DONE.search(prompt))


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
