"""Guesses how much a memory matters from its wording, when its writer did not say."""

import re

_OPENING_CHARS = 1_000
_CHATTER_WORDS_MAX = 4

# The strongest cue that is present decides. Each value lies inside one star's band.
_CUES = (
    (
        0.9,
        "critical|crucial|urgent|important|vital|(?:never|don't|do not) forget"
        "|remember (?:this|that)|must (?:not|never)|data loss|allergic|wichtig|importante|важно",
    ),
    (
        0.7,
        "always|never|must|do not|forbidden|banned|required|decided|agreed|chose|prefers?|deadline"
        "|root cause|fixed by|from now on|outage|vulnerability|breaking change",
    ),
    (0.3, "fyi|just (?:a thought|wondering|curious)|for what it's worth"),
)
_PATTERNS = [(value, re.compile(rf"\b(?:{cues})\b")) for value, cues in _CUES]
# Most texts have no cue, and a pattern that starts with a class skips ahead to find that out.
_ANY_CUE = re.compile(rf"\W(?:{'|'.join(cues for _, cues in _CUES)})\b")
_UNSPACED_CUES = re.compile("重要|紧急|緊急|务必|必须|必ず|중요|반드시")
_PLAYED_DOWN = re.compile(r"(?:\bnot|n't|\bnothing)(?: \w+)? (?:important|urgent|critical)\b")
_CHATTER = re.compile(r"\W*(?:ok|okay|thanks|thank you|hi|hello|hey|bye|yes|yep|sure|cool|lol)\b")


def detect_importance(text: str, kind: str = "note") -> float:
    """From 0 to 1, and 0.5 where the wording gives no sign."""
    opening = text[:_OPENING_CHARS].lower().replace("’", "'")
    if _CHATTER.match(opening) and len(opening.split()) <= _CHATTER_WORDS_MAX:
        return 0.1
    value = 0.5
    if _ANY_CUE.search(" " + opening):
        value = next(value for value, cues in _PATTERNS if cues.search(opening))
    if value == 0.9 and _PLAYED_DOWN.search(opening):
        return 0.3
    if not opening.isascii() and _UNSPACED_CUES.search(opening):
        value = 0.9
    # People say "always" and "important" in conversation without laying down a rule.
    return round((value + 0.5) / 2, 2) if kind == "exchange" else value
