"""Finds the messages in SCM's history that are safe to take whole.

SCM keeps only a fragment of a message with certain cue words: "errors like HTTP 409" becomes
"Preference: HTTP 409". The history has the whole message, but it also has forgotten ones and does
not say which. So a message is taken only if every fragment that its cues made is still a concept.
"""

import re
from collections import Counter, defaultdict

_CUES = {
    "Person": r"(?:my name is|i am|i'm)\s+([a-z]{2,})",
    "Preference": r"(?:prefer|like|hate|enjoy)\s+([^.!?]+)",
    "Age fact": r"(?<!\d)(\d+)\s+(?:years?\s+old|yo)",
    "Work interest": r"(?:work(?:ing)? on|building|developing)\s+([a-z]{2,})",
}


def whole_messages(history: list[str], concepts: dict[str, str]) -> dict[str, str | None]:
    """By concept id: the message that replaces a fragment, or None for its further fragments."""
    holders = defaultdict(list)
    for id_, text in concepts.items():
        holders[text].append(id_)
    made = [(message, _fragments(message)) for message in history]
    claims = Counter(fragment for _, fragments in made for fragment in fragments)
    # With more claimants than concepts, one of them was forgotten and any could be the one.
    intact = {fragment for fragment, count in claims.items() if len(holders[fragment]) == count}
    whole: dict[str, str | None] = {}
    for message, fragments in made:
        ids = [holders[fragment].pop(0) for fragment in fragments if fragment in intact]
        if ids and len(ids) == len(fragments):
            whole |= dict.fromkeys(ids[1:]) | {ids[0]: message}
    return whole


def _fragments(message: str) -> list[str]:
    found = ((label, re.search(cue, message, re.IGNORECASE)) for label, cue in _CUES.items())
    return [f"{label}: {match[1].strip()}" for label, match in found if match]
