"""Reads a session's exchanges offline, for its title, its errors and its handoff."""

import re
from collections.abc import Sequence

from hmsync.lifecycle.sentences import prose_sentences
from hmsync.model.exchanges import split_exchange
from hmsync.model.memory import Memory, title_of

_ERRORS_MAX = 3
_NEXT_STEPS_MAX = 4
_LINE_CHARS_MAX = 300

# As compilers, runtimes and tools print it, at the start of a line.
_ERROR_MESSAGE = re.compile(
    r"(?:E +|Uncaught )?(?:[\w.]*(?:Error|Exception)|(?:[a-z_]+\.)+[A-Z][a-z]\w+|ERROR|error|fatal"
    r"|panic)(?:\[\w+\]| [A-Z]+\d+)?: \S"
)
_FAILING = re.compile(
    r"\b[A-Z]\w+(?:Error|Exception): \S|\bstill fails?\b|报错"
    r"|\b(?:fails?|failed|failing|crash(?:es|ed)?)\b.{0,40}?\b(?:with|because)\b"
    r"|\b(?:is|are|still|keeps?) (?:failing|crashing|broken|timing out)\b"
)
_SUPPOSED = re.compile(
    r"\b(?:if|unless|would|should|could|might|may|will|can(?! you))\b|如果", re.I
)
_FIXED = re.compile(
    r"\b(?:fixed|resolved|solved|the fix (?:is|was)|now (?:pass(?:es)?|works?|succeeds?)"
    r"|(?:pass(?:es)?|works?) now|tests (?:pass|are green)|no longer (?:fails|crashes))\b"
    r"|已经?修复",
    re.IGNORECASE,
)
_DENIED = re.compile(
    r"\b(?:not|never|still|yet|until|once|cannot|except|to be)\b|n['’]t\b|\?", re.I
)
_NEXT = re.compile(
    r"^(?:next|tomorrow|remaining)\b|\b(?:next steps?|still (?:needs?|to|has to)|todo:"
    r"|remains? to|left to do|not yet|blocked (?:on|by)|we (?:still )?need to)\b|下一步",
    re.IGNORECASE,
)
_NEXT_LEAD = re.compile(r"^(?:next(?: steps?)?|todo)[,:] ", re.IGNORECASE)
_NEXT_LIST = re.compile(
    r"^[#* ]*(?:next(?: steps?)?|to-?dos?|remaining(?: work)?)[*: ]*\n+"
    r"((?: *(?:[-*]|\d+\.) .+\n?)+)",
    re.IGNORECASE | re.MULTILINE,
)
# An identifier, a file, or a word long enough to name a subject.
_NAME = re.compile(r"\b(?:\w*?(?:[a-z][A-Z]|_|\w\.[a-z])\w+|[a-z]{7,})")


def session_title(exchanges: Sequence[Memory]) -> tuple[str, Memory]:
    """The first request that says something, which "hi" and "go on" do not, and its exchange."""
    for exchange in exchanges:
        for sentence in prose_sentences(split_exchange(exchange.text)[0])[:3]:
            if len(sentence.split()) > 3 or len(sentence.encode()) > 24:
                return title_of(" ".join(sentence.split())), exchange
    return exchanges[0].title, exchanges[0]


def failures(exchange: Memory) -> list[str]:
    """Error messages or, from a side that quotes none, sentences which say that something fails."""
    found = []
    for side in split_exchange(exchange.text):
        quoted = [line for line in map(str.strip, side.splitlines()) if _ERROR_MESSAGE.match(line)]
        found += quoted or [s for s in prose_sentences(side) if _states(_FAILING, s)]
    return [text for text in dict.fromkeys(found) if len(text) <= _LINE_CHARS_MAX][:_ERRORS_MAX]


def reports_fix(exchange: Memory, error: Memory) -> bool:
    """Whether the reply says that it has fixed something, and is about this error."""
    sentences = prose_sentences(split_exchange(exchange.text)[1])
    if not any(_states(_FIXED, s) and not _DENIED.search(s) for s in sentences):
        return False
    if error.text in sentences and not re.search(r"\b(?:failed|crashed|was|were)\b", error.text):
        return False  # The reply itself says, in the present tense, that this fails.
    names = set(_NAME.findall(error.text)) - {"because", "failing"}
    return exchange.id in error.derived_from or not names.isdisjoint(_NAME.findall(exchange.text))


def handoff_text(title: str, exchanges: Sequence[Memory]) -> str:
    """Where the session stands, in its own words. `exchanges` are its latest, oldest first."""
    turns = [split_exchange(memory.text) for memory in exchanges]
    prompt, reply = turns[-1]
    steps = next(filter(None, (_next_steps(*turn) for turn in reversed(turns[-3:]))), [])
    outcome = [sentence for sentence in prose_sentences(reply) if sentence not in steps]
    earlier = [
        title_of(asked) for asked, _ in turns[:-1] if asked and title.rstrip("…") not in asked
    ]
    parts = {
        "Session": title,
        "Next": "; ".join(_NEXT_LEAD.sub("", step).rstrip(".") for step in steps),
        "Last request": "" if prompt == title else prompt,
        "Outcome": " ".join(outcome[:3]) if reply else "The request was not answered.",
        "Earlier": "; ".join(earlier),
    }
    return "\n".join(f"{name}: {_line(text)}" for name, text in parts.items() if text)


def _states(cue: re.Pattern[str], sentence: str) -> bool:
    return bool(cue.search(sentence)) and not _SUPPOSED.search(sentence)


def _next_steps(prompt: str, reply: str) -> list[str]:
    if listed := _NEXT_LIST.search(reply):
        steps = [line.split(maxsplit=1)[-1] for line in listed[1].splitlines()]
    else:
        steps = [s for side in (reply, prompt) for s in prose_sentences(side) if _NEXT.search(s)]
    return steps[:_NEXT_STEPS_MAX]


def _line(text: str) -> str:
    line = " ".join(text[: 2 * _LINE_CHARS_MAX].split())
    return line if len(line) <= _LINE_CHARS_MAX else line[:_LINE_CHARS_MAX].rsplit(" ", 1)[0] + "…"
