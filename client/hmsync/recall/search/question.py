"""What a question asks for: its words, the times it names, and the people."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime

from hmsync.recall.analysis import Word, words
from hmsync.recall.entities import entities
from hmsync.recall.epochs import Period
from hmsync.recall.index.documents import name_code
from hmsync.recall.lexicon import MONTHS
from hmsync.recall.search.dates import find_periods

_WORDS_MAX = 96
_ENTITIES_MAX = 16

_ASKS_WHEN = re.compile(r"\b(?:when|how long|(?:what|which) (?:year|month|day|date))\b", re.I)
_CALENDAR = re.compile(rf"\d{{4}}|\b(?:{'|'.join(month[:3] for month in MONTHS)})", re.I)
# A word by itself, not a part of a path or an identifier.
_NAME = re.compile(r"(?<![\w./\\@-])([^\W\d_]+)\b(?:['’]s\b)?(?![./\\@-]\w)")


@dataclass(frozen=True)
class Question:
    text: str
    subject: str  # What is embedded: the text without speakers and epochs, which count apart.
    words: list[Word]
    speakers: list[Word]
    entities: list[str]
    names: list[int]  # The `name_code` of each word, for projects and sources.
    periods: list[Period]
    asks_when: bool


def read_question(
    text: str, now: datetime, speaker_codes: Collection[int], epochs: Sequence[Period] = ()
) -> Question:
    text = text.strip()
    named_epochs = [epoch for epoch in epochs if _phrase(epoch.label).search(text)]
    subject, speakers = _without_speakers(_without(text, named_epochs), speaker_codes)
    periods = find_periods(text, now)
    # "3 June" may also be in a memory's text. "Last week" meant another week there.
    rest = _without(subject, [p for p in periods if not _CALENDAR.search(p.label)])
    chosen = _telling(rest) or _telling(subject) or _telling(text) or words(text)
    return Question(
        text=text,
        subject=subject if _telling(subject) else text,
        words=list({word.term: word for word in chosen}.values())[:_WORDS_MAX],
        speakers=speakers,
        entities=[entity.key for entity in entities(subject)[:_ENTITIES_MAX]],
        names=[code for word in chosen[:_WORDS_MAX] if (code := name_code(word.plain))],
        periods=[*named_epochs, *periods],
        asks_when=bool(_ASKS_WHEN.search(text)),
    )


def likely_subject(text: str, speaker_codes: Collection[int]) -> str:
    """The `subject` that `read_question` will find, unless the question names an epoch."""
    return _without_speakers(text, speaker_codes)[0]


def _telling(text: str) -> list[Word]:
    return [word for word in words(text) if word.role not in ("stop", "character")]


def _without(text: str, periods: Sequence[Period]) -> str:
    for period in periods:
        text = _phrase(period.label).sub(" ", text)
    return text


def _phrase(label: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\w){re.escape(label)}(?!\w)", re.IGNORECASE)


def _without_speakers(text: str, codes: Collection[int]) -> tuple[str, list[Word]]:
    """A speaker's name needs its capital ("Mark", not "mark"), unless the question has none."""
    speakers: list[Word] = []
    caseless = text == text.lower()

    def take(match: re.Match[str]) -> str:
        name = match[1]
        is_written_so = caseless or name.istitle() or name.isupper() or name.lower() == name.upper()
        if is_written_so and (code := name_code(name)) and code in codes:
            speakers.append(words(name)[0])
            return ""
        return match[0]

    subject = " ".join(_NAME.sub(take, text).split())
    return subject, list(dict.fromkeys(speakers))
