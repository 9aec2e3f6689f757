from datetime import UTC, datetime

import pytest

from hmsync.recall.search.dates import find_periods

NOW = datetime(2026, 3, 18, 15, tzinfo=UTC)  # A Wednesday.


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("what broke yesterday?", "2026-03-17", "2026-03-18"),
        ("this morning", "2026-03-18", "2026-03-19"),
        ("last week", "2026-03-09", "2026-03-16"),
        ("in the last week", "2026-03-11T15", "2026-03-19"),
        ("over the past 3 months", "2025-12-18T15", "2026-03-19"),
        ("last month", "2026-02-01", "2026-03-01"),
        ("this quarter", "2026-01-01", "2026-04-01"),
        ("two days ago", "2026-03-16T03", "2026-03-17T03"),
        ("last Friday", "2026-03-13", "2026-03-14"),
        ("last weekend", "2026-03-14", "2026-03-16"),
        ("in May", "2025-05-01", "2025-06-01"),
        ("in March", "2026-03-01", "2026-04-01"),
        ("last March", "2025-03-01", "2025-04-01"),
        ("on 8 May, 2023", "2023-05-08", "2023-05-09"),
        ("on Sept. 3rd", "2025-09-03", "2025-09-04"),
        ("July 2022", "2022-07-01", "2022-08-01"),
        ("at the end of June", "2025-06-01", "2025-07-01"),
        ("2024-02-29", "2024-02-29", "2024-03-01"),
        ("in 2021", "2021-01-01", "2022-01-01"),
        ("between March and May 2024", "2024-03-01", "2024-06-01"),
        ("from 3 January to February 2", "2026-01-03", "2026-02-03"),
        ("since December", "2025-12-01", "2026-03-18T15"),
        ("last summer", "2025-06-01", "2025-09-01"),
    ],
)
def test_a_question_names_a_period(question, start, end):
    [period] = find_periods(question, NOW)
    assert period[:2] == tuple(datetime.fromisoformat(t).replace(tzinfo=UTC) for t in (start, end))


@pytest.mark.parametrize(
    "question",
    [
        "may I deploy?",
        "port 2024",
        "31 February",
        "2024-13-45",
        "step 3 may fail",
        "this may be a gift from April",
        "in marching order",
    ],
)
def test_other_questions_name_none(question):
    assert find_periods(question, NOW) == []
