"""Reads a session's exchanges offline, for its title, its errors and its handoff."""

import re
from collections.abc import Sequence

from hmsync.lifecycle.sentences import prose_sentences
from hmsync.model.exchanges import split_exchange
from hmsync.model.memory import Memory, title_of

_ERRORS_MAX = 3
_NEXT_STEPS_MAX = 4
_LINE_CHARS_MAX = 300

_MESSAGE = r"(?:[\w.]*(?:Error|Exception)|ERROR|error|fatal|panic)(?:\[\w+\]| [A-Z]+\d+)?: \S"
_ERROR_MESSAGE = re.compile(rf"(?:E +|Uncaught )?{_MESSAGE}")
_ERROR = re.compile(
    rf"^{_MESSAGE}|\b[A-Z]\w+(?:Error|Exception): \S"
    r"|\b(?:fails?|failed|failing|crash(?:es|ed)?|throws|raises)\b.{0,40}?\b(?:with|because)\b"
    r"|\b(?:is|are|still|keeps?) (?:failing|crashing|broken|timing out)\b|\bstill fails?\b"
)
_FIXED = re.compile(
    r"\b(?:fixed|resolved|solved|(?:the|a) fix (?:is|was)|now (?:pass(?:es)?|works?|succeeds?)"
    r"|(?:pass(?:es)?|works?) now|no longer (?:fails|crashes))\b",
    re.IGNORECASE,
)
_NOT_FIXED = re.compile(
    r"\b(?:not|never|still|yet|until|once|if|cannot|should|could|can|will|to be)\b|n['’]t\b|\?",
    re.IGNORECASE,
)
_NEXT = re.compile(
    r"^(?:next|then|tomorrow|later|remaining)\b|\b(?:next steps?|to-?do|still (?:needs?|to|has to)"
    r"|remains? to|left to do|not yet|follow[- ]up|blocked (?:on|by)|we (?:still )?need to)\b",
    re.IGNORECASE,
)
_NEXT_LEAD = re.compile(r"^(?:next(?: steps?)?|to-?do)[,:] ", re.IGNORECASE)
_NEXT_HEADING = re.compile(r"(?:next(?: steps?)?|to-?do|remaining(?: work)?)\W*$", re.IGNORECASE)
_NAME = re.compile(r"\w*(?:[a-z][A-Z]|_|\w\.[a-z])\w+|[a-z]{7,}")


def session_title(exchanges: Sequence[Memory]) -> tuple[str, Memory]:
    """The first request that says something, which "hi" and "go on" do not, and its exchange."""
    for exchange in exchanges:
        for sentence in prose_sentences(split_exchange(exchange.text)[0])[:3]:
            if len(sentence.split()) > 3 or len(sentence.encode()) > 24:
                return title_of(" ".join(sentence.split())), exchange
    return exchanges[0].title, exchanges[0]


def failures(exchange: Memory) -> list[str]:
    """Error messages, and sentences which say that something fails."""
    found: list[str] = []
    for side in split_exchange(exchange.text):
        sentences = prose_sentences(side)
        pasted = [line.strip() for line in side.splitlines() if _ERROR_MESSAGE.match(line)]
        for text in (*sentences, *pasted):
            is_new = not any(text in old or old in text for old in found)
            if len(text) <= _LINE_CHARS_MAX and _ERROR.search(text) and is_new:
                found.append(text)
    return found[:_ERRORS_MAX]


def reports_fix(exchange: Memory, error: Memory) -> bool:
    """Whether the reply says that it has fixed something, and is about this error."""
    sentences = prose_sentences(split_exchange(exchange.text)[1])
    if not any(_FIXED.search(s) and not _NOT_FIXED.search(s) for s in sentences):
        return False
    if any(error.text in s and "still" in s.lower() for s in sentences):
        return False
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


def _next_steps(prompt: str, reply: str) -> list[str]:
    steps = []
    for side in (reply, prompt):
        under_heading = False
        for sentence in prose_sentences(re.sub(r"(?m)^#+ ", "", side)):
            if _NEXT_HEADING.match(sentence.strip("*_")):
                under_heading = True
            elif under_heading or _NEXT.search(sentence):
                steps.append(sentence)
    return steps[:_NEXT_STEPS_MAX]


def _line(text: str) -> str:
    line = " ".join(text[: 2 * _LINE_CHARS_MAX].split())
    return line if len(line) <= _LINE_CHARS_MAX else line[:_LINE_CHARS_MAX].rsplit(" ", 1)[0] + "…"
