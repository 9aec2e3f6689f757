"""Finds recurring topics, things that occur together, cadences and gaps. Pure.

A finding's text holds no count or date, so that two devices which find it write the same memory.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import combinations, pairwise
from statistics import median
from typing import Literal, NamedTuple

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.pacing import yielding
from hmsync.model.times import MICROS_PER_DAY
from hmsync.recall.entities import mentions
from hmsync.recall.lexicon import (
    FILLER_WORDS,
    MONTHS,
    ROUTINE_WORDS,
    STOP_WORDS,
    TIME_WORDS,
    WEEKDAYS,
)

TOPIC_MENTIONS_MIN = 5
PAIR_MENTIONS_MIN = 4
GAP_MENTIONS_MIN = 4
_TEXT_CHARS_MAX = 1_000
_NAMES_PAIRED_MAX = 60
# Marks in a memory's list of topics: a name, a well-known tool or a file, a capital at the start of
# a sentence, and a word that is explained.
_NAME, _TOOL, _OPENER, _EXPLAINED = "^", "*", "?", "!"
_MARKS = _NAME + _TOOL + _OPENER

_WORD = re.compile(r"(?<![\w'’./-])[^\W\d_]{4,30}(?![\w'’/-]|\.\w)")
_EVERYDAY = (
    "about actually added check amazing another anything around assistant awesome best better come "
    "different doing done even every everything feel find first fixed getting give going good "
    "great happy glad help know later like little look looking looks love made make making means "
    "much need needs never next nice note people really right said same seems should since sounds "
    "still sure take tell thank thanks thing things think together tried user users uses used "
    "want wants well went work working works always definitely pretty stuff super totally "
    "using consider remember specific help provide provides including various based ensure "
    "options let"
)
_IGNORED = (STOP_WORDS | FILLER_WORDS | TIME_WORDS | lexicon.LIGHT | lexicon.ROLES.keys()) | {
    *ROUTINE_WORDS,
    *MONTHS,
    *WEEKDAYS,
    *_EVERYDAY.split(),
}
_DEFINITION = re.compile(
    r"(?<!\S)(\S+?)(?:,? (?:is|are|was) (?:an?|the|our|my|short for)\b"
    r"| (?:means|stands for|refers to)\b"
    r"|, (?:an?|the|our|my|who|which)\b| \(|: | = | (?:owns|leads|manages|works)\b)"
    r"|(?:called|named|known as|(?:my|our) \w+,?) (\S+)|\((\S+)\)"
)
# (days, tolerance in days, how it is said)
_CALENDAR = ((7, 0.6, "week"), (14, 1.1, "two weeks"), (30.4, 2.6, "month"), (91.3, 6, "quarter"))


class Mention(NamedTuple):
    memory: str
    at: int
    topics: str


class Found(NamedTuple):
    kind: Literal["pattern", "gap"]
    text: str
    evidence: tuple[str, ...]


def topics_of(text: str, kind: str) -> str:
    """The words and names of a memory, in the form that `find_patterns` reads."""
    text = text[:_TEXT_CHARS_MAX]
    topics: set[str] = set()
    chunks = text.split()
    for before, chunk in zip([".", *chunks], chunks, strict=False):
        topics.update(_chunk_topics(chunk, before[-1] in ".!?:-*#>"))
    if any(topic[0] in (_NAME, _OPENER) for topic in topics):
        explained = [word for match in _DEFINITION.findall(text) for word in match if word]
        if kind in ("person", "infrastructure", "project", "navigator"):
            explained += chunks[:6]
        topics.update(_EXPLAINED + word.strip("\"'`.,;:").lower() for word in explained)
    return " ".join(sorted(topics))


@lru_cache(maxsize=65_536)
def _chunk_topics(chunk: str, opens: bool) -> tuple[str, ...]:
    named = [e for e in mentions(chunk) if e.name.lower() not in _IGNORED and "'" not in e.name]
    if not named:
        return tuple(word for word in _WORD.findall(chunk.lower()) if word not in _IGNORED)
    marks = {"tool": _TOOL, "file": _TOOL, "identifier": _NAME}
    doubtful = opens and named[0].name.istitle()
    return tuple(marks.get(e.kind, _OPENER if doubtful else _NAME) + e.name.lower() for e in named)


def find_patterns(memories: Sequence[Mention], speakers: set[str]) -> list[list[Found]]:
    """Topics, pairs, cadences and gaps, each strongest first. `memories` are oldest first."""
    by_topic: dict[str, list[Mention]] = {}
    written: Counter[str] = Counter()
    for mention in yielding(memories):
        topics = mention.topics.split()
        written.update(topics)
        for word in {t.lstrip(_MARKS) for t in topics if t[0] != _EXPLAINED} - speakers:
            by_topic.setdefault(word, []).append(mention)
    tools = {word for word in by_topic if written[_TOOL + word]}
    # Headings capitalise any word. A name is one that is seldom written any other way.
    names = tools | {word for word in by_topic if written[_NAME + word] > 4 * written[word]}
    common = {word: found for word, found in by_topic.items() if len(found) >= PAIR_MENTIONS_MIN}
    support = {word: len({mention.topics for mention in found}) for word, found in common.items()}
    ranked = sorted(common, key=lambda word: (-support[word] * (1 + 4 * (word in names)), word))
    distinct = _one_word_for_each_set(ranked, common, names)
    # A word in most memories is too common to be a topic.
    too_common = max(20, len(memories) / 2)
    unexplained = {word for word in names - tools if not written[_EXPLAINED + word]}
    return [
        [
            Found("pattern", f"“{word}” is a recurring topic.", _evidence(common[word]))
            for word in distinct
            if TOPIC_MENTIONS_MIN <= support[word] <= too_common
        ],
        list(_pairs([word for word in ranked if word in names][:_NAMES_PAIRED_MAX], common)),
        [
            Found("pattern", f"“{word}” comes up every {period}.", _evidence(common[word]))
            for word in yielding(distinct)
            if (period := cadence([mention.at for mention in common[word]], memories[-1].at))
        ],
        [
            Found("gap", f"“{word}” is often named and never explained.", _evidence(common[word]))
            for word in ranked
            if word in unexplained and support[word] >= GAP_MENTIONS_MIN
        ],
    ]


def cadence(times: Sequence[int], latest: int) -> str | None:
    """The period at which something recurs, if it does so too evenly for chance and still does."""
    days = [time / MICROS_PER_DAY for time in times]
    occasions = days[:1] + [day for before, day in pairwise(days) if day - before > 0.5]
    gaps = [after - before for before, after in pairwise(occasions)]
    if len(gaps) < 4:
        return None
    usual = median(gaps)
    # Chance lines a few dates up at some period often enough, but seldom at the calendar's own.
    periods = list(_CALENDAR)
    if len(gaps) >= 7 and round(usual) > 1:
        periods.append((round(usual), 0.3, f"{round(usual)} days"))
    elif len(gaps) >= 7:
        periods.append((1, 0.05, "day"))
    for period, tolerance, said in periods:
        even = sum(abs(gap - period) <= tolerance for gap in gaps)
        lapsed = latest / MICROS_PER_DAY - days[-1] > 3 * period
        if even >= max(4, 0.8 * len(gaps)) and not lapsed:
            return said
    return None


def _one_word_for_each_set(
    ranked: Sequence[str], common: dict[str, list[Mention]], names: set[str]
) -> list[str]:
    """Of words that occur in just the same memories, a name or else the longest."""
    chosen: dict[tuple[str, ...], str] = {}
    for word in ranked:
        where = tuple(mention.memory for mention in common[word])
        chosen[where] = max(chosen.get(where, word), word, key=lambda w: (w in names, len(w)))
    return list(chosen.values())


def _pairs(names: Sequence[str], common: dict[str, list[Mention]]) -> Iterator[Found]:
    where = {name: set(common[name]) for name in names}
    together = Counter(
        {(a, b): len(where[a] & where[b]) for a, b in combinations(sorted(names), 2)}
    )
    for (a, b), count in together.most_common():
        shared = [mention for mention in common[a] if mention in where[b]] if count else []
        varied = len({mention.topics for mention in shared}) >= PAIR_MENTIONS_MIN
        if varied and 2 * count >= len(where[a] | where[b]) and a not in b and b not in a:
            yield Found("pattern", f"“{a}” and “{b}” occur together.", _evidence(shared))


def _evidence(found: Sequence[Mention]) -> tuple[str, ...]:
    return tuple(mention.memory for mention in found[:TOPIC_MENTIONS_MIN])
