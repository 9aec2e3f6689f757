"""Times are aware datetimes at the surface and whole microseconds since 1970 inside."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, time, timedelta

from hmsync.model.errors import InvalidInput

Clock = Callable[[], datetime]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

MICROS_PER_DAY = 86_400_000_000
TIME_FORMS = "Write it as 2026-03-01, 2026-03-01T14:30, yesterday, or 3d (also min, h and w)."

_DAYS_BACK = {"today": 0, "yesterday": 1}
_UNITS = {
    "m": timedelta(minutes=1),
    "h": timedelta(hours=1),
    "d": timedelta(days=1),
    "w": timedelta(weeks=1),
}
# A bare `m` is left out, since it could as well mean months.
_SPAN = re.compile(
    r"(?P<ahead>\+|in )?(?P<count>[0-9]{1,6}) ?"
    r"(?P<unit>min(?:ute)?s?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)(?(ahead)|(?: ago)?)"
)


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


# A year inside datetime's own range, so that every time can be shown in every zone.
MICROS_MIN = to_micros(datetime(2, 1, 1, tzinfo=UTC))
MICROS_MAX = to_micros(datetime(9999, 1, 1, tzinfo=UTC))


def parse_time(
    text: str, now: datetime, *, end: bool = False, field: str | None = None
) -> datetime:
    """An ISO time, `now`, `today`, `yesterday`, a time ago (`3d`) or one to come (`+3d`).

    It is local unless it names a zone. With `end`, `today` and `yesterday` mean their last moment.
    """
    words = text.strip().lower()
    try:
        if words in _DAYS_BACK:
            day = now.astimezone().date() - timedelta(days=_DAYS_BACK[words])
            return local(datetime.combine(day, time.max if end else time.min))
        if span := _SPAN.fullmatch(words):
            length = int(span["count"]) * _UNITS[span["unit"][0]]
            return now + length if span["ahead"] else now - length
        return now if words == "now" else local(datetime.fromisoformat(text.strip()))
    except (ValueError, OverflowError):
        raise InvalidInput(f"{text!r:.60} is not a time.", TIME_FORMS, field) from None


def local(moment: datetime) -> datetime:
    try:
        return moment.astimezone()
    except OSError:  # Windows knows no local time before 1970, or after 3000.
        return moment.replace(tzinfo=moment.tzinfo or UTC)
