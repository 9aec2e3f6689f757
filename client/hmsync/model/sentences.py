"""Cuts text into whole sentences, each an exact part of it."""

import re

TEXT_CHARS_MAX = 200_000

_FENCE = re.compile(r"^\s*(```|~~~)")
_NOT_PROSE = re.compile(r"^(\s*[>|#$]|\s{4,}(?![\s*+-]|\d+[.)]))")
_LEAD = re.compile(r"^\s*(?:[-*+•]\s+|\d+[.)]\s+)?(?:(?i:user|assistant|human|ai):\s+)?")
_ENDING = re.compile(r"(?<![.!?])[.!?]+[\"'”’)]*\s+|[。！？]+\s*")
_ABBREVIATION = re.compile(
    r"(?:\b(?i:e\.g|i\.e|etc|vs|cf|approx|mr|mrs|ms|dr|prof|st|inc|ltd|fig|[ap]\.m)|\b[A-Z])$"
)


def split_sentences(line: str) -> list[str]:
    """The sentences of one paragraph. A stop inside code or after an abbreviation ends none."""
    sentences, start = [], 0
    for ending in _ENDING.finditer(line):
        stop = ending.start()
        abbreviated = line[stop] == "." and _ABBREVIATION.search(line, max(start, stop - 8), stop)
        if not abbreviated and line.count("`", start, stop) % 2 == 0:
            sentences.append(line[start : ending.end()].strip())
            start = ending.end()
    sentences.append(line[start:].strip())
    return [sentence for sentence in sentences if sentence]


def prose_sentences(text: str) -> list[str]:
    """The sentences that the writer says in their own voice: no code, quotation or table."""
    if len(text) > TEXT_CHARS_MAX:
        text = text[:TEXT_CHARS_MAX].rpartition("\n\n")[0]
    return [sentence for block in _paragraphs(text) for sentence in split_sentences(block)]


def _paragraphs(text: str) -> list[str]:
    paragraphs: list[str] = []
    fenced = open_ended = False
    for line in text.split("\n"):
        if _FENCE.match(line):
            fenced, open_ended = not fenced, False
        elif fenced or not line.strip():
            open_ended = False
        elif open_ended and line.lstrip()[0].isalnum() and _continues(paragraphs[-1], line):
            paragraphs[-1] += "\n" + line
        elif _NOT_PROSE.match(line):
            open_ended = False
        else:
            paragraphs.append(_LEAD.sub("", line))
            open_ended = True
    return paragraphs


def _continues(paragraph: str, line: str) -> bool:
    """Whether `line` goes on with a sentence that was wrapped."""
    if _LEAD.sub("", line) != line.lstrip():
        return False
    long_enough_to_wrap = len(paragraph) - paragraph.rfind("\n") > 60
    return line.lstrip()[0].islower() or long_enough_to_wrap
