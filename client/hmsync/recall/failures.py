"""Finds what fixed a failure the last time that it happened."""

import re
from collections.abc import Iterable, Iterator

from hmsync.model.exchanges import HANDOFF_TAG, Failure, Turn, turn_of
from hmsync.model.memory import Memory
from hmsync.model.sentences import prose_sentences
from hmsync.recall.analysis import terms
from hmsync.recall.blocks import Entry, shorten

_TERMS_MIN = 2
_LIKENESS_MIN = 0.75
_QUOTED_WORDS = 4
_COMMAND_TOKENS, _CAUSE_TOKENS = 50, 60
_FILES_NAMED = 3
# What differs between two occurrences of one error: paths, places in files, hashes and numbers.
_INCIDENTAL = re.compile(
    r"(?<!\S)\S*[/\\]\S*|\b[\w.-]{1,200}\.\w+:\d+|\b(?=[a-f-]*\d)[0-9a-f-]{7,}\b|\b\d[\w.]*"
)


def signature(error: str) -> str:
    """The error, less what is particular to one occurrence. Empty if too little is left."""
    text = " ".join(_INCIDENTAL.sub(" ", error).split())
    return text if len(set(terms(text))) >= _TERMS_MIN else ""


def fixes(error: str, candidates: Iterable[Memory]) -> Iterator[Entry]:
    """At most one lasting memory that quotes the error, and the last turn that got past it."""
    memories = sorted(candidates, key=lambda memory: memory.at, reverse=True)
    wanted, runs = set(terms(signature(error))), _runs(signature(error))
    for memory in memories:
        is_advice = memory.kind not in ("exchange", "error") and HANDOFF_TAG not in memory.tags
        if is_advice and runs & _runs(signature(memory.text[:4_000])):
            yield Entry(memory, memory.text, "quotes this error")
            break
    for memory in memories:
        turn = turn_of(memory)
        if same := next((f for f in turn.failures if f.fix and _is_like(f, wanted)), None):
            yield Entry(memory, _account(turn, same, wanted), "got past the same error")
            break


def _is_like(failure: Failure, wanted: set[str]) -> bool:
    had = set(terms(signature(failure.error)))
    return len(had & wanted) >= _LIKENESS_MIN * len(had | wanted)


def _runs(text: str) -> set[tuple[str, ...]]:
    """Each few words in a row, where they are not mostly stop words."""
    words = re.findall(r"\w+", text.casefold())
    size = min(_QUOTED_WORDS, len(words))
    runs = (tuple(words[n : n + size]) for n in range(len(words) - size + 1))
    return {run for run in runs if len(terms(" ".join(run))) >= _TERMS_MIN}


def _account(turn: Turn, failure: Failure, wanted: set[str]) -> str:
    if failure.fix != failure.command:
        cure = f"Then this worked: {shorten(failure.fix, _COMMAND_TOKENS)}"
    elif turn.files:
        cure = f"It passed after changes to {', '.join(turn.files[:_FILES_NAMED])}."
    else:
        cure = "It passed when run again."
    said = [each for text in (turn.reply, *turn.remarks) for each in prose_sentences(text)]
    cause = max(said, key=lambda each: len(wanted.intersection(terms(each))), default="")
    is_about_it = not wanted.isdisjoint(terms(cause))
    return f"The same error came up before. {cure}" + (
        f"\n{shorten(cause, _CAUSE_TOKENS)}" if is_about_it else ""
    )
