"""Reads an agent's reply for what came of a turn, and what is left to do.

An agent states its result in prose, and lists the details below. So prose comes first, and a
list is quoted only where the prose says nothing.
"""

import re

from hmsync.lifecycle.handoffs.wording import (
    READ_CHARS_MAX,
    fitting,
    names_a_subject,
    sentences_of,
)

_FENCED = re.compile(r"^ *(```|~~~).*?(?:^ *\1|\Z)", re.DOTALL | re.MULTILINE)
# An item of a list, or a numbered heading, with the indented lines below it.
_ITEM = re.compile(r"^(?:#* ?\**\d+[.)]|[-*+•]) +(.+)(?:\n[ \t]+.*)*", re.MULTILINE)
_LABEL = re.compile(r"^\*\*[^*\n]+\*\*(?: \(.*\))?:?$", re.MULTILINE)
# "`cart.py` - ", before what is said of it.
_NAME = re.compile(r"(?:`[^`]+`|\S+[./_]\S+)(?: \([^)]*\))?(?::| [-–—]) ")
_PAST = re.compile(r"(?:[A-Z][a-z]+ed|Made|Split|Wrote|Rewrote|Built|Kept)\b")
_ANNOUNCES = re.compile(
    r"(?:^|, )(?:now,? |first,? |next,? )?(?:let me(?! know)|let['’]s|i['’]ll|i will|i need to) "
    r"(?:also |now |first )?",
    re.IGNORECASE,
)
_ABOUT_THE_REPLY = re.compile(
    r"here(?:['’]s| is| are)\b|(?:a )?summary\b|let me know|(?:now )?i (?:see|understand)\b",
    re.IGNORECASE,
)
_PREAMBLE = re.compile(r"^(?:based on|looking at|according to) [^,]{1,60}, ", re.IGNORECASE)
# The end of a sentence that leads into a list, as in "..., which covers:".
_LEAD_IN = re.compile(
    r"(?:,? (?:that|which|and)(?: [a-z]+){0,3}|,? (?:by|with|to|for|from|including)(?: \w+)?)?:$"
)
_CAVEAT = re.compile(
    r"^(?:however|unfortunately)\b|\b(?:still|are|is) failing\b|\bstill fails?\b"
    r"|\bI (?:could ?n[o'’]t|was(?:n['’]t| not) able|was unable|did ?n[o'’]t (?:run|test))",
    re.IGNORECASE,
)
_STEP = re.compile(
    r"^(?:next|tomorrow)[,:]|\b(?:next steps? (?:is|are|would)|still (?:needs?|has to|to do)|todo:"
    r"|remains? to|left to do|not yet|blocked (?:on|by)"
    r"|(?:we|you)(?:['’]ll| will| still) need to)\b|下一步",
    re.IGNORECASE,
)
_STEP_LABEL = re.compile(r"^(?:next(?: steps?)?|(?:still |left )?to ?do)[,:] ", re.IGNORECASE)
_STEPS_LIST = re.compile(
    r"^[#*\d. ]*(?:optional )?(?:next(?: steps?)?|to-?dos?|follow-?ups?|pending tasks"
    r"|(?:remaining|outstanding)(?: \w+)?|what['’]s (?:left|next))(?: \([^)\n]*\))?[*: ]*\n+"
    r"((?: *(?:[-*]|\d+\.) .+\n?)+)",
    re.IGNORECASE | re.MULTILINE,
)
_QUESTION_MARKS = ("?", "？")
_CHOICES_MAX = 4


def before_lists(reply: str) -> str:
    return _ITEM.split(_body(reply), maxsplit=1)[0]


def opening_of(reply: str) -> list[str]:
    return _statements(before_lists(reply))


def findings_of(reply: str) -> list[str]:
    """What the agent says that it did or found. Nothing for "Done." and its kind."""
    told = opening_of(reply)
    if names_a_subject(" ".join(told), 5) or _offers_choices(question_in(reply)):
        return told
    return told + (_items(_body(reply)) or _prose(reply)[len(told) :])


def result_in(reply: str, limit: int) -> str:
    """The first findings, and always one that says what still goes wrong."""
    told, caveat = findings_of(reply), caveat_in(reply)
    result = fitting(told, limit)
    return result if caveat in result else fitting([*told[:1], caveat], 2 * limit)


def caveat_in(reply: str) -> str:
    return next(filter(_CAVEAT.search, _prose(reply)), "")


def steps_in(text: str) -> list[str]:
    if listed := _STEPS_LIST.search(text):
        steps = [" ".join(sentences_of(line.strip())) for line in listed[1].splitlines()]
    else:
        steps = [each for each in sentences_of(text) if _STEP.search(each)]
    return [_STEP_LABEL.sub("", step).rstrip(".:") for step in steps if step]


def question_in(reply: str) -> str:
    """The one that it ends with. "Which do you prefer?" comes with the choices before it."""
    ending = reply[-READ_CHARS_MAX:]
    question = "".join(sentences_of(ending)[-1:])
    if not question.endswith(_QUESTION_MARKS):
        return ""
    choices = _ITEM.findall(ending)[-_CHOICES_MAX:] if _offers_choices(question) else []
    listed = " / ".join(fitting(sentences_of(choice)[:1], 60) for choice in choices)
    return f"{question} ({listed})" if listed else question


def intent_in(sentence: str) -> str:
    """What "Let me ..." or "I'll ..." announces."""
    found = _ANNOUNCES.search(sentence)
    return sentence[found.end() :].rstrip(".:") if found else ""


def _offers_choices(question: str) -> bool:
    return question.lower().startswith("which")


def _body(reply: str) -> str:
    return _STEPS_LIST.sub("", _FENCED.sub("", reply[:READ_CHARS_MAX]))


def _prose(reply: str) -> list[str]:
    return _statements(_ITEM.sub("", _body(reply)))


def _statements(text: str) -> list[str]:
    sentences = (_PREAMBLE.sub("", each) for each in sentences_of(_LABEL.sub("", text)))
    return [
        _LEAD_IN.sub(".", sentence)
        for sentence in sentences
        # One that ends in a colon introduces the next, and is worth its place only if it says much.
        if names_a_subject(sentence, 3 if sentence.endswith(":") else 2) or _CAVEAT.search(sentence)
        if not (sentence.endswith(_QUESTION_MARKS) or _ABOUT_THE_REPLY.match(sentence))
        if not (intent_in(sentence) or _STEP.search(sentence))
    ]


def _items(text: str) -> list[str]:
    """Those that tell of a change or a finding, and not those that only describe a name."""
    found = []
    for item in _ITEM.findall(text):
        for sentence in _statements(item)[:1]:
            name = _NAME.match(sentence)
            if not name or _PAST.match(sentence, name.end()):
                found.append(sentence[name.end() if name else 0 :].rstrip("."))
    return found
