import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmsync.lifecycle.extraction import FINDINGS_MAX, extract
from hmsync.model.sentences import prose_sentences


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("We decided to use Postgres 16.2 for orders.", "decision"),
        ("OK, let's go with Vite.", "decision"),
        ("我们决定使用Redis做缓存。", "decision"),
        ("I prefer tabs, e.g. in Makefiles.", "preference"),
        ("I don’t like long commit subjects.", "preference"),
        ("Never deploy on Fridays.", "rule"),
        ("From now on run `make lint. fix` before pushing.", "rule"),
        ("The root cause was a stale DNS cache.", "lesson"),
        ("**Root cause:** a migration renamed the column.", "lesson"),
        ("My name is Ana.", "fact"),
        ("The staging API listens on port 8443.", "fact"),
    ],
)
def test_a_finding_is_the_whole_sentence(sentence, kind):
    findings = extract(f"Thanks for that! {sentence} See you soon.")
    assert [(f.text, f.kind, f.place) for f in findings] == [(sentence, kind, 1)]


@pytest.mark.parametrize(
    "text",
    [
        "Should we use Redis?",
        "Maybe we use Redis for the cache.",
        "If we decided to use Redis, the bill would double.",
        "I love that!",
        "Never mind the failing test.",
        "Let's use the stub for now.",
        "```\n# Never edit this file\nAlways run it twice\n```",
        "> We decided to use Oracle.",
    ],
)
def test_questions_guesses_code_and_quotations_yield_nothing(text):
    assert extract(text) == []


def test_a_wrapped_sentence_stays_whole():
    text = "We decided to use Postgres\nunless the licence changes.\n- Never log tokens\n- done"
    assert [finding.text for finding in extract(text)] == [
        "We decided to use Postgres\nunless the licence changes.",
        "Never log tokens",
    ]


def test_one_episode_yields_a_bounded_number():
    assert len(extract(" ".join(f"Never use port {n}." for n in range(99)))) == FINDINGS_MAX


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(alphabet="aB .!?\n\r`-。>1)", max_size=80))
def test_every_sentence_is_an_exact_part_of_its_source(text):
    assert all(sentence in text for sentence in prose_sentences(text))
