from datetime import UTC, datetime

import pytest

from hmsync.transfer.errors import Unreadable
from hmsync.transfer.times import parse_time

NOON = datetime(2026, 3, 14, 12, tzinfo=UTC)


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T12:00:00Z",
        "2026-03-14 13:00:00+01:00",
        " 2026-03-14 12:00 ",
        "2026/03/14 12:00:00 UTC",
        "20260314T120000Z",
        "14.03.2026 12:00",
        "3/14/2026 12:00 PM",
        "14-Mar-26 12:00",
        "March 14th, 2026 at 12pm",
        "Sat, 14 Mar 2026 12:00:00 GMT",
        "Sat Mar 14 2026 13:00:00 GMT+0100 (Central European Standard Time)",
        1773489600,
        "1773489600.0",
        1773489600000,
        1773489600000000,
    ],
)
def test_spellings_of_one_instant(spelling):
    assert parse_time(spelling) == NOON


@pytest.mark.parametrize("blank", [None, "", " ", 0])
def test_a_blank_is_no_time(blank):
    assert parse_time(blank) is None


@pytest.mark.parametrize(
    "spelling", ["March 14", "12:00", 45000, True, "2026-02-30", "1e999", "2026-03-14 12:00 CST"]
)
def test_nothing_is_guessed(spelling):
    with pytest.raises(Unreadable):
        parse_time(spelling)


def test_the_order_of_day_and_month_is_asked_for_only_where_it_matters():
    with pytest.raises(Unreadable, match="--dates"):
        parse_time("01/02/2026")
    assert (parse_time("01/02/2026", "dmy").month, parse_time("01/02/2026", "mdy").month) == (2, 1)
    assert parse_time("2026/01/02", "dmy").month == 1
    assert parse_time("02/02/2026").day == 2
