"""Times as files spell them. One without a zone is UTC, so that every device reads it alike."""

import re
from datetime import UTC, datetime, timedelta

from hmsync.transfer.errors import Unreadable
from hmsync.transfer.records import DateOrder

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNIX_TIME = re.compile(r"\d{9,19}(\.\d*)?")
_DAY_OR_MONTH_FIRST = re.compile(r"(?<![\d/.:-])(\d{1,2})([/.-])(\d{1,2})\2\d{2,4}(?!\d)")
# As seconds, less than this is before March 1973 and more than a thousand times it is after 5000.
_SECONDS_MIN = 10**8
_SPELLING_CHARS_MAX = 100


def parse_time(value: object, order: DateOrder | None = None) -> datetime | None:
    """The instant that `value` names, or None if it is blank."""
    spelling = "" if value is None else str(value).strip()
    if not spelling or value == 0:
        return None
    try:
        moment = _parse(spelling, order)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise Unreadable(
            f"{spelling[:_SPELLING_CHARS_MAX]!r} is not a whole date. "
            "Write it like 2026-03-14 or 2026-03-14T09:30:00+01:00."
        ) from None


def _parse(spelling: str, order: DateOrder | None) -> datetime:
    if _UNIX_TIME.fullmatch(spelling):
        seconds = float(spelling)
        while seconds >= _SECONDS_MIN * 1000:
            seconds /= 1000
        return _EPOCH + timedelta(seconds=seconds)
    try:
        return datetime.fromisoformat(spelling)
    except ValueError:
        return _parse_freely(spelling, order)


def _parse_freely(spelling: str, order: DateOrder | None) -> datetime:
    from dateutil import parser

    if len(spelling) > _SPELLING_CHARS_MAX:
        raise ValueError(spelling)
    day_first = _is_day_first(spelling, order)
    # dateutil reads "GMT+1" as POSIX does, an hour behind; people mean an hour ahead.
    plain = re.sub(r"\s*(?:GMT|UTC)\s*(?=[+-]\d)| \(.*\)$", " ", spelling)
    # Whatever the spelling leaves out comes from the default, so two defaults expose it.
    first, second = (
        parser.parse(plain, default=default, dayfirst=day_first, tzinfos=_offset)
        for default in (_EPOCH, _EPOCH.replace(1972, 3, 2))
    )
    if first != second:
        raise ValueError(spelling)
    return first


def _is_day_first(spelling: str, order: DateOrder | None) -> bool:
    match = _DAY_OR_MONTH_FIRST.search(spelling)
    if match is None:
        return False
    first, second = int(match[1]), int(match[3])
    if order is None and first != second and max(first, second) <= 12:
        raise Unreadable(
            f"{spelling!r} could have the day or the month first. Say which with "
            "--dates dmy or --dates mdy."
        )
    return order == "dmy" or first > 12


def _offset(name: str | None, seconds: int | None) -> int:
    if name and seconds is None:
        raise Unreadable(f"The zone {name} names no single offset. Write one, like +01:00.")
    return seconds or 0
