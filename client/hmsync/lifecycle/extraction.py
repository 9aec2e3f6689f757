"""Finds the sentences of an episode that are worth keeping by themselves."""

import re
from typing import Literal

from msgspec import Struct

from hmsync.model.sentences import prose_sentences

FindingKind = Literal["fact", "preference", "decision", "rule", "lesson"]

FINDINGS_MAX = 12
SENTENCE_CHARS_MAX = 400


class Finding(Struct, frozen=True):
    """A whole sentence of a source, and its place among that source's sentences."""

    text: str
    kind: FindingKind
    place: int
    title: str | None = None
    importance: float | None = None


def _pattern(*choices: str) -> re.Pattern[str]:
    """For sentences in lower case, with plain apostrophes."""
    return re.compile("|".join(choices))


_OPENER = r"^(?:(?:ok(?:ay)?|so|and|also|but|please|yes|no|oh|well|actually|btw)\W+)*"
_UNSETTLED = _pattern(
    r"[?？:：]\W*$",
    r"\b(?:maybe|perhaps|might|probably|wonder|not sure|what if|suppose|imagine|pretend)\b",
    r"\b(?:for now|this time|just this once|for this (?:task|one|run)|right now)\b",
    _OPENER + r"(?:if|let me|i'll|i will|here(?:'s| is| are))\b",
)
# A sentence that leans on its neighbours says nothing once it is taken out.
_DEPENDENT = _pattern(
    _OPENER + r"(?:it|that|this|these|those|they|he|she)(?:'s|'re| is| are| was| were)\b",
    r"\b(?:prefer|like|love|hate|enjoy|use|chose|do|with|on|forget|for)\s+"
    r"(?:it|that|this|them|those|these|your?|how|the (?:first|second|latter|former))\b"
    r"(?!\s+(?:we|all|every)\b)",
)
_CUES: dict[FindingKind, re.Pattern[str]] = {
    "decision": _pattern(
        r"\b(?:we|i|team)(?:'ve| have| has)?(?: \w+ly| all| just)? "
        r"(?:decided|chose|chosen|agreed (?:to|on|that)|settled on|opted|standardi[sz]ed on"
        r"|(?:switched|migrated)(?: \S+){0,4} (?:to|from))\b",
        r"\b(?:we(?:'ll| will)|let's) (?:go with|use|stick (?:with|to)|switch to|adopt)\b",
        r"\bwe(?:'re| are) (?:going with|sticking with|switching to)\b|\bwe went with\b",
        r"^\W*(?:final )?decision\W*:|^(?:decided|chose|settled on|agreed to)\b",
        r"我们决定|决定(?:使用|采用)",
    ),
    "rule": _pattern(
        _OPENER + r"(?:always|never)(?! (?:mind|give up|been|seen|had|a|an|the|so|too|there|here"
        r"|good|great|nice|happy|glad|thought|knew|\w+(?<!e)ed)\b) \w",
        r"\b(?:from now on|going forward)\b|\bmust (?:always|never|not)\b",
        r"\b(?:should|do not|don't) (?:always|never|ever)\b",
        r"^\W*(?:rule|convention|policy)\W*:",
        r"\b(?:is|are) (?:forbidden|banned|not allowed|mandatory)\b|永远不要|禁止",
    ),
    "preference": _pattern(
        r"\b(?:i|we|user)(?:'d| would)?(?: \w+ly| much| always| still)? (?:prefers?|rather)\b",
        r"\b(?:i|user)(?: really| absolutely)? (?:likes?|loves?|hates?|dislikes?|enjoys?"
        r"|(?:don't|do not|doesn't) like|can't stand)\b",
        r"\b(?:my|user's) (?:favou?rite|preferred|preference)\b|^\W*preference\W*:",
        r"我(?:更|不)?喜欢",
    ),
    "lesson": _pattern(
        r"\b(?:root cause (?:is|was)|turns out|turned out that|(?:is|was) caused by"
        r"|the (?:fix|workaround|trick) (?:is|was))\b",
        r"^\W*(?:lesson(?: learned)?|gotcha|til|(?:root )?cause|fix|workaround)\W*:",
    ),
    "fact": _pattern(
        _OPENER + r"(?:remember(?: that|:)|for the record\b|fyi\b)(?!.*\byour?\b)",
        r"\bmy (?:\w+(?:'s)? )?(?:name|birthday|time ?zone|e-?mail|address|employer|manager|job"
        r"|role|wife|husband|partner|team) is\b",
        r"\bi(?:'m| am) (?:allergic|based in|vegan|vegetarian|married|an? (?!bit|little|lot))",
        r"\bi (?:now |currently )?(?:live in|work (?:at|for|as|on)|moved to|speak|own)\b",
        r"\bwe (?:now |currently |no longer )?(?:use|run|host|deploy|store|keep)\b",
        r"^(?:the|our)(?: \S+){1,4} (?:(?:now )?(?:runs (?:on|in|at|every)|listens on|lives in"
        r"|uses|requires|defaults to|depends on|expires)|(?:is|are) (?:now )?(?:hosted|stored"
        r"|located|deployed|written|called|named|(?:at |on )?\S*[\d/]))",
    ),
}
_WORD = re.compile("[a-z]+")
# No English cue can match without one of its words, and looking for those is far quicker.
_HINTS = {
    "decision": {"we", "team", "let", "decision", "decided", "chose", "chosen", "settled", "agreed"}
    | {"opted", "standardised", "standardized", "switched", "migrated"},
    "rule": {"always", "never", "ever", "now", "forward", "must", "rule", "convention", "policy"}
    | {"forbidden", "banned", "allowed", "mandatory"},
    "preference": {"i", "we", "user", "my", "preference"},
    "lesson": {"cause", "turns", "turned", "caused", "fix", "workaround", "trick", "lesson"}
    | {"gotcha", "til"},
    "fact": {"remember", "record", "fyi", "my", "i", "we", "^the", "^our"},
}


def extract(text: str) -> list[Finding]:
    """The facts, preferences, decisions, rules and lessons in `text`, found offline."""
    findings: dict[str, Finding] = {}
    for place, sentence in enumerate(prose_sentences(text)):
        if kind := _kind_of(sentence):
            findings.setdefault(sentence, Finding(sentence, kind, place))
        if len(findings) == FINDINGS_MAX:
            break
    return list(findings.values())


def _kind_of(sentence: str) -> FindingKind | None:
    if len(sentence) > SENTENCE_CHARS_MAX or (sentence.isascii() and len(sentence.split()) < 3):
        return None
    sentence = sentence.lower().replace("’", "'")
    words, foreign = {*_WORD.findall(sentence), "^" + sentence[:3]}, not sentence.isascii()
    likely = [kind for kind in _CUES if foreign or not words.isdisjoint(_HINTS[kind])]
    kind = next((kind for kind in likely if _CUES[kind].search(sentence)), None)
    if kind is None or _UNSETTLED.search(sentence) or _DEPENDENT.search(sentence):
        return None
    return kind
