import time
from datetime import UTC, datetime

import pytest

from hmsync import InvalidInput
from hmsync.model.times import parse_time

# The morning after clocks went forward in Oslo.
NOW = datetime(2026, 3, 30, 6, 30, tzinfo=UTC)


@pytest.fixture(autouse=True)
def in_oslo(monkeypatch):
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("yesterday", "2026-03-28T23:00Z"),
        (" Today ", "2026-03-29T22:00Z"),
        ("now", "2026-03-30T06:30Z"),
        ("3d", "2026-03-27T06:30Z"),
        ("2 weeks ago", "2026-03-16T06:30Z"),
        ("90min", "2026-03-30T05:00Z"),
        ("+12h", "2026-03-30T18:30Z"),
        ("2026-01-05", "2026-01-04T23:00Z"),
        ("2026-01-05T10:00:00Z", "2026-01-05T10:00Z"),
    ],
)
def test_a_time_is_read_as_people_write_it(text, expected):
    assert parse_time(text, NOW) == datetime.fromisoformat(expected)


def test_until_yesterday_takes_in_all_of_it():
    end = parse_time("yesterday", NOW, end=True)
    assert end == datetime.fromisoformat("2026-03-29T21:59:59.999999Z")


@pytest.mark.parametrize("text", ["", "3", "3m", "soon", "+3d ago", "999999w", "01/02/2026"])
def test_anything_else_is_refused_with_the_forms(text):
    with pytest.raises(InvalidInput, match="yesterday, or 3d"):
        parse_time(text, NOW)
