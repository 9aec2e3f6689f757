"""Checks what a model wrote about a session. A statement stands only on words that were said."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from hmsync.lifecycle.errors import ModelFailed
from hmsync.lifecycle.llm.replies import TRY_ANOTHER, one_line, parse_answer
from hmsync.lifecycle.llm.session_prompt import (
    INSTRUCTIONS,
    STATEMENTS_MAX,
    SessionPrompt,
    ShownTurn,
)
from hmsync.lifecycle.statements import Statement
from hmsync.model.exchanges import cleaned, turn_of
from hmsync.model.memory import Memory, title_of
from hmsync.model.statements import PROPOSED_KIND
from hmsync.recall.analysis import terms

_TEXT_CHARS_MAX = 600
_HANDOFF_CHARS_MAX = 900
_FILES_MAX = 5
# Fewer letters than this, such as "yes, do it", could support anything.
_QUOTE_BYTES_MIN = 12
# A model that invents this many quotes and gets none right has not read the session.
_INVENTED_MAX = 2
_TURN_LENGTH = timedelta(hours=1)  # An exchange's time is when its turn began.
_PERSONS_KINDS = ("rule", "convention", "preference")
_WORD = re.compile(r"\w+")
_Words = Annotated[str, Meta(pattern=r"\w")]


class _Written(Struct):
    turn: int
    quote: str
    kind: Literal["rule", "preference", "decision", "lesson", "fact"]
    text: Annotated[str, Meta(pattern=r"\w", max_length=_TEXT_CHARS_MAX)]
    files: list[str] | None = None
    confirms: str | None = None
    replaces: str | None = None


class _Answer(Struct):
    title: _Words
    handoff: _Words
    statements: list[Any] = []  # Each is checked alone, so that one slip costs one statement.


class SessionAnswer(NamedTuple):
    title: str
    handoff: str
    statements: list[Statement]
    dropped: int


def read_answer(text: str, prompt: SessionPrompt) -> SessionAnswer:
    """Raises `ModelFailed` if none of it can be trusted."""
    answer = parse_answer(text, _Answer)
    if _is_quoted(answer.handoff, [INSTRUCTIONS]):
        raise ModelFailed("It repeated its instructions.", TRY_ANOTHER)
    checked = [_statement(value, prompt) for value in answer.statements[: 2 * STATEMENTS_MAX]]
    statements = list({each.text: each for each in checked if each}.values())[:STATEMENTS_MAX]
    if not statements and len(checked) > _INVENTED_MAX:
        raise ModelFailed("None of what it wrote was supported by the session.", TRY_ANOTHER)
    return SessionAnswer(
        title_of(_one_line(answer.title)),
        cleaned(_one_line(answer.handoff), _HANDOFF_CHARS_MAX),
        statements,
        len(answer.statements) - len(statements),
    )


def _statement(value: object, prompt: SessionPrompt) -> Statement | None:
    try:
        written = msgspec.convert(value, _Written, strict=False)
    except msgspec.ValidationError:
        return None
    if written.turn not in prompt.turns:
        return None
    shown, exchange = prompt.turns[written.turn]
    by_person = _is_quoted(written.quote, [shown.person])
    # What an agent says may come from a file or a web page, so it cannot lay down a rule.
    by_agent = written.kind not in _PERSONS_KINDS and _is_quoted(written.quote, _agents(shown))
    if shown.already_read or not (by_person or by_agent) or not (text := _one_line(written.text)):
        return None
    # A weak model names memories at random, so one must share a word with what bears on it.
    subject = set(terms(f"{text} {written.quote}"))
    named = [
        memory
        if (memory := prompt.memories.get(id or "")) and subject & {*terms(memory.text)}
        else None
        for id in (written.confirms, written.replaces)
    ]
    confirms, replaces = (
        m.id if m and (by_person or _agent_may_change(m)) else None for m in named
    )
    if named[0] and not confirms:
        return None  # The agent is repeating what it was told.
    ended = max(memory.at for _, memory in prompt.turns.values()) + _TURN_LENGTH
    if named[1] and named[1].at > ended:
        return None  # An old session has been read late, and what it says is out of date.
    return Statement(
        source=exchange.id,
        text=text,
        kind=written.kind,
        quote=_one_line(written.quote)[:_TEXT_CHARS_MAX],
        files=_known_files(written.files or (), prompt),
        speaker=None if by_person else "assistant",
        confirms=None if replaces else confirms,
        replaces=replaces,
    )


def _agents(shown: ShownTurn) -> list[str]:
    return [shown.agent, shown.approved_plan, *shown.agent_remarks, *shown.failures, *shown.commits]


def _is_quoted(quote: str, sources: Iterable[str]) -> bool:
    """Word for word. Case, spacing and punctuation may differ, since models tidy those."""
    words = _words(quote)
    return len(words.encode()) >= _QUOTE_BYTES_MIN and any(words in _words(s) for s in sources)


def _words(text: str) -> str:
    return " ".join(_WORD.findall(text.casefold()))


def _agent_may_change(memory: Memory) -> bool:
    """Only the person's own words can overturn a rule, or a memory that was written on purpose."""
    kind = memory.meta.get(PROPOSED_KIND, memory.kind)
    return bool(memory.derived_from) and kind not in _PERSONS_KINDS


def _known_files(paths: Iterable[str], prompt: SessionPrompt) -> list[str]:
    """Those that the session changed or read, in full. A path may be given by its ending."""
    turns = [turn_of(exchange) for _, exchange in prompt.turns.values()]
    known = {path for turn in turns for path in (*turn.files, *turn.files_read)}
    found = []
    for path in paths:
        matches = [path] if path in known else [each for each in known if each.endswith(f"/{path}")]
        if len(matches) == 1:
            found += matches
    return list(dict.fromkeys(found))[:_FILES_MAX]


def _one_line(text: str) -> str:
    return one_line(cleaned(text))
