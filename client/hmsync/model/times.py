"""Times are aware datetimes at the surface and whole microseconds since 1970 inside."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

Clock = Callable[[], datetime]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)

MICROS_PER_DAY = 86_400_000_000


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_micros(time: datetime) -> int:
    return (time - _EPOCH) // _MICROSECOND


def from_micros(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


# A year inside datetime's own range, so that every time can be shown in every zone.
MICROS_MIN = to_micros(datetime(2, 1, 1, tzinfo=UTC))
MICROS_MAX = to_micros(datetime(9999, 1, 1, tzinfo=UTC))
