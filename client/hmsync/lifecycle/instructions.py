"""The forms of words that tell a standing instruction from a request for the task in hand. Pure."""

import re

from hmsync.lifecycle.clauses import Clause, plain_words
from hmsync.lifecycle.judge.lexicon import IRREGULAR_PAST

_PLEASE = r"(?:(?:just|kindly|please|pls|plz),? )*"
_PAST = rf"(?:\w+(?<!e)ed|been|seen|{'|'.join(sorted(IRREGULAR_PAST))})\b"
_ORDER = re.compile(
    rf"\W*{_PLEASE}(?:don'?t|do not|no (?!problem|worries|way|need|idea)\w+|under no|only|avoid"
    r"|stop \w+ing|use|prefer|keep|write|put|name|run|add|make|treat|follow|ask|include|start|end"
    r"|prefix|wrap|store|stick|favou?r|try to|answer|reply|respond|call me|indent|format|annotate"
    r"|document|declare|give every|pin|validate|return|pass|set|mark|limit|leave|sort|group"
    r"|decorate|update|let's (?:use|stick|go with))\b"
)
# The other forms in which people lay something down, as against describing what they see.
_LAYS_DOWN = re.compile(
    # a wish or a condition
    r"\b(?:please \w+|make sure|be sure|ensure|remember to"
    r"|(?:like|want|need|expect|ask|encourage) you to)\b"
    r"|^(?:when|whenever|before|after|if|each time|every time) (?:you|we|\w+ing)\b"
    r"|^(?:for (?:all|every|new|any)|in (?:this|our))\b"
    r"|\w (?:go(?:es)?|belongs?|lives?) (?:in|through)\b"
    # an obligation
    r"|\w (?:must|should|shouldn't|needs? (?:to|an?)|ha(?:ve|s) to|ought"
    r"|(?:is|are) (?:to be|required|forbidden|mandatory|always))\b"
    r"|\bit(?:'s| is) (?:\w+ )?(?:important|essential|crucial)"
    # the speaker's own ways, or a lesson
    r"|^\W*(?:we|our|i|my|(?:the )?team|(?:the )?user (?:prefers|likes)|rule|convention|decision"
    r"|decided|preference|lesson|gotcha)\b|\b(?:root cause|turn(?:s|ed) out)\b"
    # a script whose forms are not known here, so that the score alone decides
    r"|[^\x00-\u2e7f]{4}"
)
# Words that say outright that something is to hold from now on.
_STANDING = re.compile(
    r"(?:^\W*|[,:] |\b(?:please|pls|plz|(?:can|could|will) you|should|must|to|we|and) )"
    rf"(?:always|never) (?!{_PAST}|(?:mind|the|an?|on|here|there|so|good|great|nice|happy"
    r"|\w{3,}ing)\b)\w|(?<!keep )(?<!to )\b(?:going|moving) forward"
    r"|\b(?:from (?:now|here|today) on|in (?:the )?future,|starting today|as a (?:general )?rule"
    r"|(?:a|the) habit|next time,|(?:whenever|each time|every time) you(?!'re ready| can| want))"
    r"|^(?:please )?(?:remember(?:[:,]| that)|(?:keep|bear) in mind|for the record)"
)
_PASSING = re.compile(
    # doubt
    r"\b(?:maybe|perhaps|might|probably|wonder\w*|guess|think|believe|not sure|seems?|consider"
    r"|suppose"
    # a tie to the moment, or to the task in hand
    r"|yet|(?<!from )now|(?<!starting )today|currently|(?:for|in) this (?:pr|branch|commit|one)"
    r"|this time|for this (?!project|repo|team)|just this|we do have|(?:i|we) (?:made|did)"
    rf"|(?:i|we) never {_PAST}|don'?t (?:need|worry|bother|know|see|understand)"
    r"|(?:all|every) (?:\w+ ){1,2}in \S+\.\w{1,4}$|please explain|(?:give|show|tell|send) me an?"
    r"|(?:don'?t|do not) (?:\w+ anything|\w+ any (?:new )?(?:code|files?|changes)(?=\W*$|,))"
    # someone else's words
    r"|(?<!\bi )(?<!guide )(?:says|said|saying|told me))\b"
)
# How people bring up what they have had to say before.
_INSISTS = re.compile(
    r"\W*(?:important\b|(?:once )?again[,:]|(?:as|like) i (?:said|told you)|for the last time"
    r"|for future reference)"
)
# "Now" ties most sentences to the moment, but not "we deploy with Argo now".
_NEW_CUSTOM = re.compile(
    r"we (?!.*\b(?:have|can|are|need|should|get|see|for now|right now)\b)(?=.*\bnow\b)[^?]*$"
)
_TASK_VERBS = (
    "add|analy[sz]e|build|change|check|convert|create|debug|delete|draft|explain|find|fix|generate"
    "|implement|investigate|look|migrate|move|port|put|refactor|remove|rename|replace|review"
    "|rewrite|set|start|summari[sz]e|translate|update|upgrade|write"
)
_REQUEST = re.compile(
    rf"(?:(?:can|could|would) you |i(?: want| need|'d like| would like) you to |let's "
    rf"|we (?:need|have) to )?{_PLEASE}"
    rf"(?:{_TASK_VERBS}) (?:\w+ (?=to the))?(?:an?|the|this|that|these|my|our|into|why|to|code)\b"
)
# Text to work on, as in "change the banner to: never share your key".
_DICTATED = re.compile(rf"{_PLEASE}(?:{_TASK_VERBS}) [^:]*: ")
# A line that hands over material, and not rules: "here is my draft, proofread it:".
_HANDS_OVER = re.compile(
    r"^(?!.*\b(?:rule|guideline|convention|preference|remember|follow\b))"
    r"(?=.*\b(?:here(?:['’]s| is| are)|proofread|review|translate|summari[sz]e|rewrite|says|said"
    r"|wrote|got)\b).*: *$",
    re.IGNORECASE | re.MULTILINE,
)


def own_words(message: str) -> str:
    """A message, up to where it hands over material to work on."""
    handover = _HANDS_OVER.search(message)
    return message[: handover.end()] if handover else message


def lays_down(clause: Clause) -> bool:
    """Whether it has the form of an instruction, a choice or a fact about its speaker."""
    words = plain_words(clause.text)
    # An odd quotation mark shows that these are someone else's words.
    is_whole = (clause.passage or "").startswith(clause.text) and clause.text.count('"') % 2 == 0
    if not is_whole or _PASSING.search(words) or _DICTATED.match(words):
        return False
    has_form = _ORDER.match(words) or _LAYS_DOWN.search(words)
    is_open_ended = words[-1] not in "?？" and " until " not in words
    return is_standing_order(words) or bool(has_form and is_open_ended)


def is_standing_order(text: str) -> bool:
    """Such as "never push to main", or "can you always ask first?", but no other question."""
    words = plain_words(text)
    is_question = words.endswith("?") and not words.startswith(("can you", "could you", "will you"))
    return not is_question and bool(_STANDING.search(words))


def is_explicit(clause: Clause) -> bool:
    """Whether its speaker says that it lasts, insists on it, or tells of a new custom."""
    says_so = is_standing_order(clause.text) or _INSISTS.match(plain_words(clause.sentence))
    return bool(says_so and lays_down(clause)) or bool(_NEW_CUSTOM.match(plain_words(clause.text)))


def is_request(text: str) -> bool:
    """Whether it asks for a piece of work."""
    return bool(_REQUEST.match(plain_words(text))) and not is_standing_order(text)


def may_limit_a_task(text: str) -> bool:
    """Whether it is a bare order, which after a request says how to do that one piece of work."""
    return bool(_ORDER.match(plain_words(text))) and not is_standing_order(text)
