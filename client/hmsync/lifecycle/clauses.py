"""Cuts a message into the clauses that could be kept, and says which can stand alone. Pure."""

import re
from typing import NamedTuple

from hmsync.model.sentences import prose_sentences

CHARS_MAX = 400
# Past this many sentences a message is pasted material. The writer's own words are at its ends.
_SENTENCES_MAX = 40
_WORDS_MIN = 3

# "ok, but also" leads up to a statement, and is no part of it. The first group needs a comma.
_LEAD_IN = re.compile(
    r"(?:(?:\**(?:ok(?:ay)?|yes|yeah|yep|no|nope|nah|oh|ah|hm+|well|wait|sorry|great|good|cool|nice"
    r"|right|thanks|sure|hey|man|look|one more thing|by the way|important|note|(?:once )?again"
    r"|heads[- ]up|(?:as|like) i (?:said|mentioned|told you)(?: before| earlier)?"
    r"|for the last time|for future reference|i mean)\**\s*[,:;.!…-]+\**"
    r"|ok(?:ay)?|yeah|yes|oh|ah|hm+|ugh|lol|(?:ha)+|dude|bro|so|and|but|also|actually|basically"
    r"|btw|fyi|anyway|then|just so you know|note that|in general|generally)[,:]?\s+)+",
    re.IGNORECASE,
)
# These help to tell an instruction, so they go only once it has been scored.
_COURTESY = re.compile(
    r"^(?:(?:please|pls|plz|kindly)[, ]+)+"
    r"|(?<!say)(?<!with)(?:,? (?:please|pls|plz|[:;]-?\))|, (?:thanks|thx))+[.!]*$",
    re.IGNORECASE,
)
_BRACKETED = re.compile(r"\(([^()]*)\)\.?")
# A request that is tacked on: "we don't commit that folder, can you fix it?"
_TRAILING_REQUEST = re.compile(
    r"(?:[,;]|\s[-–—])\s+(?:so |and |but )?(?:(?:can|could|would|will) (?:you|we)\b"
    r"|please (?:fix|change|update|redo|revert)|(?:fix|change|update|redo|revert|undo) (?:it"
    r"|that|this)"
    r"|(?:what|how) (?:do you think|about)\b|(?:right|no|ok|okay|thoughts|wdyt)\?$|try again\b)",
    re.IGNORECASE,
)
_CODE = re.compile(r"`[^`]*`|\"[^\"]*\"|“[^”]*”")
_PASTED = re.compile(
    r"^[<{\[⏺⎿❯│├└✓✗+@]|^(?://|===|--|at \S+\()|[│─]|\S {4,}\S|^\S+:\d+|\d\d:\d\d:\d\d|[{;]$|:="
)
# A choice among things that only the turn before it names.
_MENU_ANSWER = re.compile(
    r"\b(?i:option|approach|plan|variant|alternative|choice|solution|suggestion|point)s? "
    r"#?(?:\d|[B-H]\b|A\b(?! [a-z]{4})|[b-h]\b|a\b(?! \w)|one\b|two\b|three\b)"
    r"|\b(?i:with|for|like|prefer|pick|choose|do|take) #?(?:[A-D]|[a-d1-9])(?:\W*$|[,.)] "
    r"| (?:and|but|then)\b)"
    r"|\b(?i:the (?:first|second|third|last|latter|former|other)"
    r"(?:\W*$|, | (?:one|option|approach|idea|suggestion)\b))"
    r"|\b(?i:(?:with|like|prefer) your (?:suggestion|proposal|idea|plan|approach|recommendation))"
)
# A pronoun or pointer, before anything that it could stand for.
_DANGLING = re.compile(
    r"^(?:\S+ ){0,3}?(?:it|this|these|those|they|them|he|she|both|same)\b"
    r"|^(?:\S+ ){0,4}?that(?:\W*$|'s|,| (?:is|was|one|for|to|in|too)\b)|^that\b"
    r"|^(?:\S+ ){0,7}(?:here|as well|too|instead|again)\W*$"
    r"|\b(?:above|below|(?:like|do|does) (?:this|that))\W*$"
)
# The same words where they point to nothing: "it is best to", "this repo".
_NOT_POINTING = re.compile(
    r"\b(?:this|that) (?:repo|repository|project|codebase|team|company|app|service|monorepo)\b"
    r"|\b(?:mind|remember|note|sure) that "
    r"|^this is an? |\bit (?:when|if|a (?:habit|rule|point|practice))\b|^it turn(?:s|ed) out"
    r"|\bit(?:(?:'s| is|'d| would)(?: \w+){1,3}| (?:doesn't )?makes? (?:no )?sense) (?:to|that|if) "
)
# It supposes something, wonders, or tells where its speaker has got to.
_UNDECIDED = re.compile(
    r"(?:what )?if\b.*\b(?:would|could)\b|(?:i'm )?not sure\b|i'm (?:working on|trying|getting)\b"
    r"|i (?:can't|don't) (?:see|understand)\b|i was \w+\W*$",
    re.IGNORECASE,
)
# A sentence that only gives the reason for the one before it.
_REASON = re.compile(r"(?:since|because|that's why|that way|otherwise)\b", re.IGNORECASE)


class Clause(NamedTuple):
    """An exact part of a message, and the number of the sentence that it is in."""

    text: str
    place: int
    sentence: str
    # The words to keep: `text`, with a neighbour that it needs. None if it cannot stand alone.
    passage: str | None


def clauses(message: str) -> list[Clause]:
    numbered = list(enumerate(prose_sentences(message)))
    if len(numbered) > _SENTENCES_MAX:
        numbered = numbered[: _SENTENCES_MAX // 2] + numbered[-_SENTENCES_MAX // 2 :]
    texts = {place: _trimmed(sentence) for place, sentence in numbered}
    texts = {place: text for place, text in texts.items() if _is_prose(text)}
    return [
        Clause(texts[place], place, sentence, _passage(message, texts, place))
        for place, sentence in numbered
        if place in texts
    ]


def without_courtesy(passage: str) -> str:
    return _COURTESY.sub("", passage)


def plain_words(text: str) -> str:
    """In lower case, without emphasis, and with "code" for whatever is quoted."""
    return " ".join(_CODE.sub("code", text).replace("’", "'").replace("*", "").lower().split())


def _passage(message: str, texts: dict[int, str], place: int) -> str | None:
    text, before, after = (texts.get(place + step, "") for step in (0, -1, 1))
    if _MENU_ANSWER.search(text) or _UNDECIDED.match(text) or text.endswith((":", "：")):
        return None
    if _leans_on_context(text):
        is_open = _leans_on_context(before) or _MENU_ANSWER.search(before) or before.endswith("?")
        is_explained = before and not is_open
        return _joined(message, before, text) if is_explained else None
    return (_REASON.match(after) and _joined(message, text, after)) or text


def _leans_on_context(text: str) -> bool:
    words = plain_words(text)
    return bool(_REASON.match(words) or _DANGLING.search(_NOT_POINTING.sub("thing ", words)))


def _joined(message: str, first: str, second: str) -> str | None:
    """Two clauses with what lies between them, if that is short and in one paragraph."""
    start = message.find(first)
    passage = message[start : message.find(second, start + len(first)) + len(second)]
    return passage if len(passage) <= CHARS_MAX and "\n\n" not in passage else None


def _trimmed(sentence: str) -> str:
    if len(sentence) > 2 * CHARS_MAX:
        return sentence
    if aside := _BRACKETED.fullmatch(sentence):
        sentence = aside[1].strip()
    start = lead_in.end() if (lead_in := _LEAD_IN.match(sentence)) else 0
    request = _TRAILING_REQUEST.search(sentence, start)
    is_tacked_on = request and len(sentence[start : request.start()].split()) > _WORDS_MIN
    return sentence[start : request.start() if request and is_tacked_on else None]


def _is_prose(clause: str) -> bool:
    if len(clause) > CHARS_MAX or _PASTED.search(_CODE.sub("code", clause)):
        return False
    return len(clause.split()) >= _WORDS_MIN or (not clause.isascii() and len(clause.encode()) > 17)
