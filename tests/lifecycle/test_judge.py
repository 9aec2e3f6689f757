import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync.lifecycle.judge import lexicon
from hmsync.lifecycle.judge.claims import Claim
from hmsync.lifecycle.judge.features import describe
from hmsync.lifecycle.judge.model import fitted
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
        ("I live in Oslo", "I moved to Bergen"),
        ("Ana lives in Oslo.", "Ana relocated from Oslo to New York last spring."),
        ("User works at Siemens.", "User took a job at Spotify."),
        ("Dmitri's manager is Halima.", "Dmitri reports to Yusuf."),
        ("prefers concise answers", "prefers detailed answers"),
        ("User prefers formal replies.", "User prefers informal replies."),
        ("Icons come from Feather.", "Icons come from Lucide now, Feather was too heavy."),
    ],
)
def test_a_plain_correction_replaces(old, new):
    assert relation(old, new) == "replaces"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("The project uses ruff.", "The project uses pytest."),
        ("Staging's port is 8080.", "Production's port is 9090."),
        ("I live in Oslo.", "I moved to Neovim."),
        ("I live in Oslo.", "We moved to Hasura."),
        ("I live in Oslo.", "I moved to Fossil for version control."),
        ("I live in Oslo.", "My sister moved to Bergen."),
        ("I live in Oslo.", "I might move to Bergen."),
        ("I live in Oslo.", "I moved to Bergen for a summer."),
        ("I'm looking for advice on home inspections.", "I'm looking for advice on cat litter."),
        ("Give me the sprint backlog.", "Give me the sprint backlog for a team of two people."),
        (
            "Don't force-push to shared branches.",
            "Force-pushing to shared branches is not allowed.",
        ),
        ("I work at Siemens.", "I work at Starbucks on Fridays."),
        ("We use Docker for local development.", "Stopped Docker."),
        ("The docs are written in Markdown.", "The docs are written in English."),
        ("Product images are served as WebP.", "Product images are served from the CDN."),
        ("I work at Siemens.", "I joined Toastmasters."),
        ("Prefers concise answers.", "Prefers polite answers."),
        ("Prefers concise answers.", "Prefers detailed commit messages."),
        ("Kafka retains events for 7 days.", "Kafka retained events for 3 days in 2021."),
        ("The server listens on port 80.", "The server listens on port 443 and port 80."),
    ],
)
def test_what_may_still_hold_is_not_replaced(old, new):
    assert relation(old, new) in ("unrelated", "doubtful")


def test_the_weights_are_those_of_todays_features():
    assert fitted().weights.keys() == describe(Claim("It is red."), Claim("It is blue.")).keys()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("I live in Oslo with two cats.", "I moved to Bergen."),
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


@pytest.mark.parametrize("name", ["dev", "corrections-held-out.jsonl", "corrections-fit-1.jsonl"])
def test_sleep_retires_precisely_and_add_offers_the_rest(name, store, clock):
    path = outside_file("data/corrections-dev.jsonl") if name == "dev" else OWN_PAIRS / name
    score = score_corrections(store, clock, read_pairs(path))
    assert score.precision >= 0.95
    assert score.recall >= 0.55
    assert score.among_candidates >= 0.95


@pytest.mark.parametrize("new", ["I moved to Bergen", "We moved to Bergen"])
@pytest.mark.parametrize("slept", [False, True])
def test_recall_gives_a_correction_first_whether_sleep_is_sure_or_not(
    new, slept, open_store, clock
):
    store = open_store(clock=clock)
    store.add("I live in Oslo")
    clock.advance(days=3)
    store.add(new)
    if slept:
        store.sleep()
    before, _, _ = store.context("where do I live?").partition("Oslo")
    assert "Bergen" in before


def test_recall_keeps_apart_what_a_person_has_told_apart(open_store, clock):
    store = open_store(clock=clock)
    store.add("I live in Oslo")
    clock.advance(days=3)
    store.add("We moved to Hasura")
    store.for_user("ana").add("I moved to Bergen")
    store.sleep()
    store.settle(store.doubts()[0].id, replace=False)
    shown = store.context("where do I live?")
    assert "Oslo" in shown and "Hasura" not in shown and "Bergen" not in shown
