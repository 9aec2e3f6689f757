import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.claims import Claim
from hmsync.lifecycle.judge.verdicts import judge
from tests.support.lifecycle import OWN_PAIRS, read_pairs, score_corrections
from tests.support.paths import outside_file


def relation(old, new):
    return judge(Claim(old), Claim(new)).relation


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The API listens on port 8080.", "The API now listens on port 9090."),
        ("We use npm for the frontend.", "Switched the frontend from npm to pnpm."),
        ("Switched the frontend from npm to pnpm.", "Switched the frontend from pnpm to bun."),
        ("Guests can comment.", "Guests can no longer comment."),
        ("Autosave is on by default.", "Autosave is off by default."),
        ("Prefer tabs over spaces.", "Prefer spaces over tabs."),
        ("Python is pinned at 3.1.", "Python is pinned at 3.10."),
    ],
)
def test_a_plain_correction_replaces(old, new):
    assert relation(old, new) == "replaces"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The API is on port 80 and needs a client cert.", "The API moved to port 81."),
        ("The timeout is 30s. It is set in nginx.conf.", "The timeout is 60s."),
    ],
)
def test_a_correction_of_one_part_is_only_a_doubt(old, new):
    assert relation(old, new) == "doubtful"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The staging database is on port 5433.", "staging DB is on port 5433"),
        ("Locks expire after 60 minutes.", "Locks expire after 1 hour!"),
        ("Before each release, run the tests.", "Run the tests before every release"),
        ("Logs are kept in S3.", "Our logs now live in S3."),
        ("The API listens on port 80.", "The API is on port 80."),
        ("缓存使用Redis。", "缓存使用redis"),
    ],
)
def test_the_same_claim_repeats(old, new):
    assert relation(old, new) == "repeats"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Deploy on Fridays.", "Never deploy on Fridays."),
        ("Alice reviews Bob's code.", "Bob reviews Alice's code."),
        ("Copy from prod to staging.", "Copy to prod from staging."),
        ("Config is in src/App.ts", "Config is in src/app.ts"),
        ("Keep x < 5.", "Keep x > 5."),
        ("The offset is 5.", "The offset is -5."),
        ("The build passes.", "The build passes?"),
        ("We will migrate.", "We migrated."),
        ("The site is live on Monday.", "The site is on Monday."),
        ("Backups run in Frankfurt.", "Backups are stored in Frankfurt."),
        ("Use C.", "Use C++."),
        ("He approves refunds.", "She approves refunds."),
        ("Take 5 mg.", "Take 5 g."),
        ("Status: 👍", "Status: 👎"),
        ("x" * 700 + " one", "x" * 700 + " two"),
    ],
)
def test_a_small_difference_that_matters_is_no_repeat(one, other):
    assert relation(one, other) != "repeats"


WORDS = st.sampled_from(
    [*lexicon.ROLES, *sorted(lexicon.LIGHT), "Redis", "user", "5", "3 May", "`"]
)
TEXTS = st.lists(WORDS | st.text(max_size=3), min_size=1, max_size=7).map(" ".join)


@given(TEXTS, TEXTS, TEXTS)
def test_any_texts_get_a_verdict(shared, old, new):
    assert relation(f"{shared} {old}", f"{shared} {old}") == "repeats"
    assert relation(f"{shared} {old}", f"{shared} {new}")
    assert relation(f"{old} {shared}", f"{new} {shared}")


@pytest.mark.parametrize("name", ["dev", *(path.name for path in sorted(OWN_PAIRS.iterdir()))])
def test_sleep_retires_precisely_and_add_offers_the_rest(name, store, clock):
    path = outside_file("data/corrections-dev.jsonl") if name == "dev" else OWN_PAIRS / name
    score = score_corrections(store, clock, read_pairs(path))
    assert score.precision >= 0.95
    assert score.recall >= 0.5
    assert score.among_candidates >= 0.95
