"""Finds the stretch of time that a question names, such as "last week" or "in May"."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta

from dateutil.relativedelta import relativedelta

from hmsync.recall.epochs import Period
from hmsync.recall.lexicon import MONTHS, WEEKDAYS

_COUNTS = {
    "a": 1, "an": 1, "one": 1, "two": 2, "three": 3, "four": 4, "five": 5, "six": 6, "seven": 7,
    "eight": 8, "nine": 9, "ten": 10, "eleven": 11, "twelve": 12,
}  # fmt: skip
_VAGUE_COUNTS = {"a couple of": 2, "a few": 3, "few": 3, "several": 4}
_UNITS = {
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12}  # Northern.
_MONTH_NUMBERS = {name[:3]: number for number, name in enumerate(MONTHS, 1)}

_MONTH = rf"(?P<month>{'|'.join([*MONTHS, 'sept', *_MONTH_NUMBERS])})\b\.?"
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d)\b"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join([*_VAGUE_COUNTS, *_COUNTS])})"
# An end of a range: a day or a month, or a date in figures.
_ANY_DAY = r"\d\d?(?:st|nd|rd|th)?\b"
_END = (
    rf"(?:{_ANY_DAY} )?(?:{'|'.join(MONTHS)})\b(?: {_ANY_DAY})?(?:,? \d{{4}})?"
    r"|\d{4}-\d\d-\d\d"
)
_UNIT = rf"(?P<unit>{'|'.join(_UNITS)})"


# Most questions name no time, and this spares them the patterns below.
_HINT = re.compile(
    rf"\d|\b(?:{'|'.join([*_MONTH_NUMBERS, *_SEASONS, *_UNITS])})|day\b|night|morning|noon|evening"
)

_Span = tuple[datetime, datetime]
_Fields = dict[str, str]


def find_periods(question: str, now: datetime) -> list[Period]:
    """Periods named in `question`. Days begin at midnight in the time zone of `now`."""
    periods: list[Period] = []
    if not _HINT.search(question.lower()):
        return periods
    for pattern, read in _READERS:
        for match in re.finditer(rf"\b(?:{pattern})", question, re.IGNORECASE):
            fields = {name: text.lower() for name, text in match.groupdict("").items()}
            try:
                periods.append(Period(*read(fields, now), match[0].strip(" .")))
            except (ValueError, IndexError):  # "31 February" names no day.
                continue
            question = question.replace(match[0], " ")
    return periods


def _begin(unit: str, moment: datetime) -> datetime:
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    return {
        "hour": day.replace(hour=moment.hour),
        "day": day,
        "week": day - timedelta(days=day.weekday()),
        "month": day.replace(day=1),
        "quarter": day.replace(day=1, month=day.month - (day.month - 1) % 3),
        "year": day.replace(day=1, month=1),
    }[unit]


def _whole(unit: str, moment: datetime) -> _Span:
    start = _begin(unit, moment)
    return start, start + _UNITS[unit]


def _count(text: str) -> int:
    return int(text) if text.isdigit() else (_COUNTS | _VAGUE_COUNTS).get(text, 1)


def _calendar(fields: _Fields, now: datetime) -> _Span:
    """A date without a year is the latest such date."""
    name, day, year = (fields.get(part, "") for part in ("month", "day", "year"))
    month = int(name) if name.isdigit() else _MONTH_NUMBERS.get(name[:3], 1)
    moment = now.replace(year=int(year or now.year), month=month, day=int(day or 1))
    if not year and (moment > now or (fields.get("which") == "last" and month == now.month)):
        moment -= _UNITS["year"]
    return _whole("day" if day else "month" if name else "year", moment)


def _season(fields: _Fields, now: datetime) -> _Span:
    month = _SEASONS[fields["season"]]
    start, _ = _calendar({"month": str(month), "year": fields.get("year", "")}, now)
    if fields.get("which") == "last" and start + _UNITS["quarter"] > now:
        start -= _UNITS["year"]
    return start, start + _UNITS["quarter"]


def _ago(fields: _Fields, now: datetime) -> _Span:
    unit = _UNITS[fields["unit"]]
    moment = now - unit * _count(fields["count"])
    slack = (moment + unit - moment) * (1.5 if fields["count"] in _VAGUE_COUNTS else 0.5)
    return moment - slack, moment + slack


def _trailing(fields: _Fields, now: datetime) -> _Span:
    start = now - _UNITS[fields["unit"]] * _count(fields.get("count", "1"))
    return start, _whole("day", now)[1]


def _this_or_last(fields: _Fields, now: datetime) -> _Span:
    unit = fields["unit"]
    return _whole(unit, now if fields["which"] == "this" else now - _UNITS[unit])


def _weekday(fields: _Fields, now: datetime) -> _Span:
    weekend = fields["weekday"] == "weekend"
    last_day = 6 if weekend else WEEKDAYS.index(fields["weekday"])
    start, end = _whole("day", now - timedelta(days=(now.weekday() - last_day) % 7 or 7))
    return start - timedelta(days=weekend), end


def _range(fields: _Fields, now: datetime) -> _Span:
    """The first end takes its year from the last."""
    end = find_periods(f"in {fields['last']}", now)[0].end if "last" in fields else now
    return find_periods(f"in {fields['first']}", end - timedelta(seconds=1))[0].start, end


def _days_back(days: int) -> Callable[[_Fields, datetime], _Span]:
    return lambda _, now: _whole("day", now - timedelta(days=days))


# The more specific forms come first, and what they match is not read again.
_READERS: list[tuple[str, Callable[[_Fields, datetime], _Span]]] = [
    (rf"(?:between|from) (?P<first>{_END}) (?:and|to|until) (?P<last>{_END})", _range),
    (rf"since (?P<first>{_END})", _range),
    (rf"{_YEAR}-(?P<month>\d\d)(?:-(?P<day>\d\d))?\b", _calendar),
    (rf"{_YEAR}/(?P<month>\d\d?)/(?P<day>\d\d?)\b", _calendar),
    (rf"{_DAY} (?:of )?(?!(?-i:may [a-z])){_MONTH}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH} (?:the )?{_DAY}(?:,? ?{_YEAR})?", _calendar),
    (rf"{_MONTH},? (?:of )?{_YEAR}", _calendar),
    (rf"(?P<season>{'|'.join(_SEASONS)}),? (?:of )?{_YEAR}", _season),
    (rf"(?P<which>last|this) (?P<season>{'|'.join(_SEASONS)})\b", _season),
    (rf"(?!this (?-i:may) )(?P<which>in|during|last|this|early|late|mid)[ -]{_MONTH}", _calendar),
    (rf"(?:start|beginning|middle|end|half|month|week|weekend) of {_MONTH}", _calendar),
    (rf"(?:in|during|of) {_YEAR}", _calendar),
    (rf"{_COUNT} {_UNIT}s? ago\b", _ago),
    (rf"(?:last|past) {_COUNT} {_UNIT}s\b", _trailing),
    (rf"(?:past|the last) {_UNIT}\b(?! of)", _trailing),
    (rf"(?P<which>this|last|previous) {_UNIT}\b(?! of)", _this_or_last),
    (rf"(?:last|past|on) (?P<weekday>weekend|{'|'.join(WEEKDAYS)})\b", _weekday),
    (r"day before yesterday\b", _days_back(2)),
    (r"(?:yesterday|last night)\b", _days_back(1)),
    (r"(?:today|tonight|this (?:morning|afternoon|evening))\b", _days_back(0)),
]
