"""Answers prompts that ask for the work itself: "what did I do yesterday?", "where were we?"."""

import re
from datetime import datetime

from msgspec.structs import replace

from hmsync.model.filters import Filters
from hmsync.recall import briefing_choice, sessions
from hmsync.recall.analysis import terms
from hmsync.recall.blocks import Entry
from hmsync.recall.epochs import Period
from hmsync.storage.core import Core

_PROMPT_CHARS_MAX = 160
_SESSIONS_MAX = 10
_OWN_WORK = re.compile(
    r"\bwhat (?:\w+ ){0,2}?(?:i|we|you)\b|\bwhat happened\b|\b(?:summari[sz]e|recap)\b", re.I
)
_LEFT_OFF = re.compile(
    r"\bwhere (?:\w+ )?(?:i|we|you) (?:\w+ )?(?:leave|left|stop|get to|got to)"
    r"|\bwhere (?:was i|were we)\b|\bwhat (?:was i|were we) (?:doing|working on)\b",
    re.I,
)
# With any other word, it asks about one thing, which is a search.
_NO_SUBJECT = (
    "accomplish achieve branch change continue do done finish get go happen last leave pick please "
    "project recap remind repo repository session stop summarise summarize tell thing time work"
)


def answer(core: Core, prompt: str, within: Filters, branch: str | None) -> list[Entry] | None:
    """None if the prompt is not such a question."""
    if len(prompt) > _PROMPT_CHARS_MAX:
        return None
    asks_where = _LEFT_OFF.search(prompt)
    if not (asks_where or _OWN_WORK.search(prompt)):
        return None
    period = _period(prompt, core.clock().astimezone())
    rest = prompt.replace(period.label, " ") if period else prompt
    if not set(terms(rest)) <= set(terms(_NO_SUBJECT)):
        return None
    own = replace(within, with_projectless=False)
    if period:
        during = replace(own, since=period.start, until=period.end)
        found = sessions.latest(core, during, _SESSIONS_MAX)
        return [briefing_choice.session_line(core, each, own) for each in found]
    return briefing_choice.handoffs(core, own, branch) if asks_where else None


def _period(prompt: str, now: datetime) -> Period | None:
    from hmsync.recall.search.dates import find_periods  # It loads dateutil.

    return next(iter(find_periods(prompt, now)), None)
