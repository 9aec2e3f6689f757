"""Facts of which a person has one at a time, however they are worded: home, employer, manager."""

import re
from typing import NamedTuple

from hmsync.lifecycle.judge import lexicon

_NAME = r"[A-ZÀ-Þ][\w'’&.-]*\w(?: (?:[A-ZÀ-Þ][\w'’&-]*))*"
_WHO = (
    rf"(?P<who>I|We|(?:The u|U)ser|(?:My|Our|(?:The u|U)ser['’]s) [a-z]+|{_NAME}|)"
    r"(?:['’](?:m|ve|re|s))? ?"
    r"(?:(?:am|is|are|has|have|just|now|recently|finally|currently) )*"
)
_TIME = (
    r"now|recently|today|yesterday|these days|for good|(?:last|this) \w+|\w+ \w+ ago"
    rf"|(?:in|on(?! \w+days)|since) (?:{_NAME}|\d+)|(?:from|as) [^.,;]+"
    r"|for (?:work|a job|\w+ years)"
)
# Each attribute has wordings that state it, and wordings that tell of a change to it.
_WORDINGS = {
    "home": (
        r"(?:lives?|living|resides?|based|settled) in",
        r"(?:moved|relocated|emigrated)(?: house| back| out| over)?(?: from \w+(?: \w+)?)? to",
    ),
    "employer": (
        r"(?:works?|working|employed) (?:at|for|by)",
        r"joined|(?:started|took|got|accepted) (?:a|my|his|her|their) (?:new )?"
        r"(?:job|role|position) (?:at|with)|started (?:working )?(?:at|for)",
    ),
    "manager": (r"reports? to|reporting to|(?:new )?(?:manager|boss) is", r"(?!)"),
}
_FRAMES = [
    (attribute, bool(place), re.compile(rf"{_WHO}(?i:{wording}) (?P<value>{_NAME})(?P<rest>.*)"))
    for attribute, wordings in _WORDINGS.items()
    for place, wording in enumerate(wordings)
]
_ONLY_TIME = re.compile(rf"(?:, {_NAME})?(?:,? (?:{_TIME}))*[.!]?\s*")
_MAY_MATCH = re.compile(
    r"\b(?:liv|resid|based|settled|moved|relocat|emigrat|work|employed|joined|job|role|position"
    r"|started|report|manager|boss)",
    re.IGNORECASE,
)
_THE_WRITER = ("", "i", "we", "my", "user", "the user")


class Attribute(NamedTuple):
    who: str
    name: str
    value: str
    is_whole: bool  # the note says nothing else
    is_sure: bool  # its wording can mean nothing else


def attribute_in(text: str) -> Attribute | None:
    for name, is_change, frame in _FRAMES if _MAY_MATCH.search(text) else ():
        if match := frame.match(text.strip()):
            who, value = (match[part].lower() for part in ("who", "value"))
            if is_change and name == "home" and any(map(_is_software, value.split())):
                return None
            # Teams move to tools, and people join clubs.
            verb = text[match.end("who") : match.start("value")].lower()
            vague = "joined" in verb or ("moved" in verb and who in ("", "we"))
            who = re.sub(r"^(?:our|(?:the )?user['’]s) ", "my ", who).removesuffix("'s")
            is_whole = bool(_ONLY_TIME.fullmatch(match["rest"]))
            return Attribute("" if who in _THE_WRITER else who, name, value, is_whole, not vague)
    return None


def _is_software(word: str) -> bool:
    return word in lexicon.FAMILIES or word in lexicon.SOFTWARE
