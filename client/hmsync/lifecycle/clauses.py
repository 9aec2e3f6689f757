"""Cuts a message into the clauses that could be kept, and says which can stand alone. Pure."""

import re
from typing import NamedTuple

from hmsync.model.sentences import prose_sentences

CHARS_MAX = 400
# Past this many sentences a message is pasted material. The writer's own words are at its ends.
_SENTENCES_MAX = 40
_WORDS_MIN = 3

# "ok, but also" leads up to a statement, and is no part of it.
_LEAD_IN = re.compile(
    r"(?:(?:(?:ok(?:ay)?|yes|yeah|yep|no|nope|oh|ah|hm+|well|wait|sorry|great|good|cool|nice|right"
    r"|thanks|sure|hey|one more thing|by the way)\s*[,:;.!…-]+|ok(?:ay)?|yeah|yes|oh|ah|hm+|so|and"
    r"|but|also|actually|btw|anyway|then)[,:]?\s+)+",
    re.IGNORECASE,
)
# A request that is tacked on: "we don't commit that folder, can you fix it?"
_TRAILING_REQUEST = re.compile(
    r"(?:[,;]|\s[-–—])\s+(?:so |and |but )?(?:(?:can|could|would|will) (?:you|we)\b"
    r"|please (?:fix|change|update|redo|revert)|(?:fix|change|update|redo|revert|undo) (?:it"
    r"|that|this)"
    r"|(?:what|how) (?:do you think|about)\b|(?:right|no|ok|okay|thoughts|wdyt)\?$|try again\b)",
    re.IGNORECASE,
)
_CODE = re.compile(r"`[^`]*`|\"[^\"]*\"")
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
_HYPOTHETICAL = re.compile(r"(?:what )?if\b.*\b(?:would|could)\b", re.IGNORECASE)
# A sentence that only gives the reason for the one before it.
_REASON = re.compile(r"(?:since|because|that's why|that way|otherwise)\b", re.IGNORECASE)

# The forms in which people lay something down, as against describing what they see.
_LAYS_DOWN = re.compile(
    # an order
    r"^\W*(?:just |kindly )?(?:don't|do not|no (?!problem|worries|way|need|idea)\w+"
    r"|under no|only|avoid|stop \w+ing|use|prefer|keep"
    r"|write"
    r"|put|name|run|add|make|treat|follow|ask|include|start|end|prefix|wrap|store|stick|favou?r"
    r"|try to"
    r"|answer|reply|respond|call me|indent|format|annotate|document|declare|give every|pin|validate"
    r"|return|pass|set|mark|limit|leave|sort|group|decorate|update|let's (?:use|stick|go with))\b"
    r"|\b(?:please \w+|make sure|be sure|ensure|remember to|(?:like|want|need|expect|ask"
    r"|encourage) you to)\b"
    r"|^(?:when|whenever|before|after|if|each time|every time) (?:you|we|\w+ing)\b"
    r"|^(?:for (?:all|every|new|any)|in (?:this|our))\b"
    # an obligation
    r"|\w (?:must|should|shouldn't|needs? (?:to|an?)|ha(?:ve|s) to|ought"
    r"|(?:is|are) (?:to be|required|forbidden|mandatory|always))\b"
    r"|\bit(?:'s| is) (?:\w+ )?(?:important|essential|crucial)"
    # the speaker's own ways, or a lesson
    r"|^\W*(?:we|our|i|my|(?:the )?team|(?:the )?user (?:prefers|likes)|rule|convention|decision"
    r"|decided"
    r"|preference|lesson|gotcha)\b|\b(?:root cause|turn(?:s|ed) out)\b"
    # a script whose forms are not known here, so that the score alone decides
    r"|[^\x00-\u2e7f]{4}"
)
# Words that say outright that something is to hold from now on.
_STANDING = re.compile(
    r"(?:^\W*|[,:] |\b(?:please|(?:can|could|will) you|should|must|to|we|and) )(?:always|never) "
    r"(?!(?:mind|been|seen|had|the|an?|on|here|there|so|good|great|nice|happy|\w+(?<!e)ed"
    r"|\w{3,}ing)\b)\w|(?<!keep )(?<!to )\b(?:going|moving) forward"
    r"|\b(?:from (?:now|here|today) on|in (?:the )?future,|starting today|as a (?:general )?rule"
    r"|(?:a|the) habit|next time,|(?:whenever|each time|every time) you)"
    r"|^(?:please )?(?:remember(?:[:,]| that)|(?:keep|bear) in mind|for the record)"
)
# Doubt, or a tie to the moment or to one place in the code.
_PASSING = re.compile(
    r"\b(?:maybe|perhaps|might|probably|wonder\w*|guess|think|believe|not sure|seems?|consider"
    r"|suppose|yet|(?<!from )now|(?<!starting )today|this time|for this (?!project|repo|team)"
    r"|just this|currently|we do have|(?:i|we) (?:made|did)|don'?t need"
    r"|(?:don't|do not) \w+ anything|(?:give|show|tell|send) me an?)\b"
)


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


def lays_down(clause: Clause) -> bool:
    """Whether it has the form of an instruction, a choice or a fact about its speaker."""
    words = _plain_words(clause.text)
    # An odd quotation mark shows that these are someone else's words.
    is_whole = (clause.passage or "").startswith(clause.text) and clause.text.count('"') % 2 == 0
    if not is_whole or _PASSING.search(words):
        return False
    return is_standing_order(words) or bool(_LAYS_DOWN.search(words) and words[-1] not in "?？")


def is_standing_order(text: str) -> bool:
    """Such as "never push to main", or "can you always ask first?", but no other question."""
    words = _plain_words(text)
    is_question = words.endswith("?") and not words.startswith(("can you", "could you", "will you"))
    return not is_question and bool(_STANDING.search(words))


def _plain_words(text: str) -> str:
    return " ".join(_CODE.sub("code", text).replace("’", "'").lower().split())


def _passage(message: str, texts: dict[int, str], place: int) -> str | None:
    text, before, after = (texts.get(place + step, "") for step in (0, -1, 1))
    if _MENU_ANSWER.search(text) or _HYPOTHETICAL.match(text) or text.endswith((":", "：")):
        return None
    if _leans_on_context(text):
        is_explained = before and not (_leans_on_context(before) or _MENU_ANSWER.search(before))
        return _joined(message, before, text) if is_explained else None
    return (_REASON.match(after) and _joined(message, text, after)) or text


def _leans_on_context(text: str) -> bool:
    words = _plain_words(text)
    return bool(_REASON.match(words) or _DANGLING.search(_NOT_POINTING.sub("thing ", words)))


def _joined(message: str, first: str, second: str) -> str | None:
    """Two clauses with what lies between them, if that is short and in one paragraph."""
    start = message.find(first)
    passage = message[start : message.find(second, start + len(first)) + len(second)]
    return passage if len(passage) <= CHARS_MAX and "\n\n" not in passage else None


def _trimmed(sentence: str) -> str:
    if len(sentence) > 2 * CHARS_MAX:
        return sentence
    start = lead_in.end() if (lead_in := _LEAD_IN.match(sentence)) else 0
    request = _TRAILING_REQUEST.search(sentence, start)
    is_tacked_on = request and len(sentence[start : request.start()].split()) > _WORDS_MIN
    return sentence[start : request.start() if request and is_tacked_on else None]


def _is_prose(clause: str) -> bool:
    if len(clause) > CHARS_MAX or _PASTED.search(_CODE.sub("code", clause)):
        return False
    return len(clause.split()) >= _WORDS_MIN or (not clause.isascii() and len(clause.encode()) > 17)
