"""Finds what fixed a failure the last time that it happened."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from hmsync.model.exchanges import HANDOFF_TAG, Failure, Turn, turn_of
from hmsync.model.memory import Memory
from hmsync.model.sentences import prose_sentences
from hmsync.recall.analysis import terms
from hmsync.recall.blocks import Entry, shorten, whole

_TERMS_MIN = 2
_LIKENESS_MIN = 0.75
_QUOTED_WORDS = 4
_COMMAND_TOKENS, _CAUSE_TOKENS = 50, 60
_FILES_NAMED = 3
_SHORT_SENTENCES_MAX = 5
_IN_ANY_ERROR = "build check code command error exit fail failure fatal lint run status task test"
# What differs between two occurrences of one error: paths, places in files, hashes and numbers.
_INCIDENTAL = re.compile(
    r"(?<!\S)\S*[/\\]\S*|\b[\w.-]{1,200}\.\w+:\d+|\b(?=[a-f-]*\d)[0-9a-f-]{7,}\b|\b\d[\w.]*"
)


def signature(error: str) -> str:
    """The error, less what is particular to one occurrence. Empty if too little is left."""
    text = " ".join(_INCIDENTAL.sub(" ", error).split())
    return text if len(_telling(text)) >= _TERMS_MIN else ""


def fixes(error: str, candidates: Iterable[Memory]) -> Iterator[Entry]:
    """At most one lasting memory that quotes the error, and the last turn that got past it."""
    memories = sorted(candidates, key=lambda memory: memory.at, reverse=True)
    reduced = signature(error)
    wanted = _telling(reduced)
    runs = {run for run in _runs(reduced) if len(_telling(" ".join(run))) >= _TERMS_MIN}
    for memory in memories:
        is_advice = memory.kind not in ("exchange", "error") and HANDOFF_TAG not in memory.tags
        if is_advice and not runs.isdisjoint(_runs(signature(memory.text[:4_000]))):
            yield whole(memory, "quotes this error")
            break
    for memory in memories:
        turn = turn_of(memory)
        same = next((f for f in turn.failures if f.fix and _is_like(f, wanted)), None)
        if same and (account := _account(turn, same, wanted)):
            yield Entry(memory, account, "got past the same error")
            break


def _telling(text: str) -> set[str]:
    return set(terms(text)) - _in_any_error()


@cache
def _in_any_error() -> set[str]:
    return set(terms(_IN_ANY_ERROR))


def _is_like(failure: Failure, wanted: set[str]) -> bool:
    had = _telling(signature(failure.error))
    return len(had & wanted) >= _LIKENESS_MIN * len(had | wanted)


def _runs(text: str) -> Iterator[tuple[str, ...]]:
    """Each few words in a row."""
    words = re.findall(r"\w+", text.casefold())
    size = min(_QUOTED_WORDS, len(words))
    return (tuple(words[n : n + size]) for n in range(len(words) - size + 1))


def _account(turn: Turn, failure: Failure, wanted: set[str]) -> str:
    """Empty if all that is known is that it passed after a lot of work."""
    said = [each for text in (turn.reply, *turn.remarks) for each in prose_sentences(text)]
    # In a long account, one shared word is chance.
    shared_min = 1 if len(said) <= _SHORT_SENTENCES_MAX else _TERMS_MIN
    about = [s for s in said if len(wanted & _telling(s)) >= shared_min and not s.endswith(":")]
    cause = max(about, key=lambda each: len(wanted & _telling(each)), default="")
    if failure.fix not in failure.command or not turn.files:
        cure = f"Then this worked: {shorten(failure.fix, _COMMAND_TOKENS)}"
    elif len(turn.files) <= _FILES_NAMED:
        cure = f"It passed after changes to {', '.join(turn.files)}."
    else:
        cure = ""
    lines = [f"The same error came up before. {cure}".strip(), shorten(cause, _CAUSE_TOKENS)]
    return "\n".join(lines).strip() if cure or cause else ""
