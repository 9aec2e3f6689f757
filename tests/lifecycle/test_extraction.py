import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hmsync.lifecycle import classifier
from hmsync.lifecycle.clauses import clauses
from hmsync.lifecycle.extraction import FINDINGS_MAX, extract, extract_cause
from hmsync.model.sentences import prose_sentences
from tests.lifecycle.training.examples import sections


@pytest.mark.parametrize(
    ("sentence", "kind"),
    [
        ("We decided to use Postgres 16.2 for orders.", "decision"),
        ("We went with Vite for the frontend.", "decision"),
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
        "I'm working on ticket ENT-98.",
        "Never mind the failing test.",
        "Let's use the stub for now.",
        "```\n# Never edit this file\nAlways run it twice\n```",
        "i like option 3, 2.",
        "always go with the second one",
        "we should never do that",
        "> We decided to use Oracle.",
    ],
)
def test_questions_guesses_picks_code_and_quotations_yield_nothing(text):
    assert extract(text) == []


def test_a_correction_is_cut_out_of_the_request_around_it():
    [finding] = extract("no, wait, we don't commit generated files, can you take them out?")
    assert (finding.text, finding.confident) == ("we don't commit generated files", True)


@pytest.mark.parametrize(
    "text",
    [
        "do not modify any files",
        "don't write any code, just explain",
        "only change the backend",
        "use mock data until the API is ready",
        "avoid touching the database layer in this PR",
        "add type hints to all functions in utils.py",
        "don't worry about backwards compatibility",
        "Refactor the billing module. Do not add new dependencies.",
        "we never got the webhook",
        "the error says: you must always call init before use",
        "change the banner text to: never share your password",
    ],
)
def test_a_limit_on_one_task_or_someone_elses_words_reach_no_briefing(text):
    assert not any(finding.confident for finding in extract(text))


def test_a_rule_after_a_request_holds_if_it_says_so():
    [finding] = extract("Refactor the billing module. Never add dependencies without asking.")
    assert finding.confident


@pytest.mark.parametrize(
    "said",
    ["please please {}", "{} pls :)", "({})", "ugh, as I said before, {}", "**IMPORTANT:** {}"],
)
def test_chatter_is_left_out(said):
    rule = "never use sudo in scripts"
    assert [(f.text, f.confident) for f in extract(said.format(rule))] == [(rule, True)]


def test_rules_may_follow_a_colon_and_a_courtesy_may_be_their_object():
    [finding] = extract("here are my rules:\n- Never start a commit message with please")
    assert (finding.text.split()[-1], finding.confident) == ("please", True)


def test_a_pronoun_brings_the_sentence_that_explains_it():
    text = "The importer is shared with billing. It must never write to the ledger."
    assert clauses(text)[1].passage == text
    assert clauses("It must never write to the ledger.")[0].passage is None


def test_nothing_in_a_pasted_review_is_confident():
    review = "I got this feedback on line 40. Always wrap errors with context."
    assert not any(finding.confident for finding in extract(review))


def test_an_agent_gives_causes_and_not_remarks():
    cause = "The upload failed because the proxy drops requests over one megabyte."
    assert [f.text for f in extract_cause(f"The fix is straightforward. {cause}")] == [cause]
    assert extract_cause("I used a list here because it is simpler to read.") == []


def test_plain_instructions_are_caught_and_requests_are_not(real_model, store):
    embedder = store._device.recall.model.get
    assert embedder().id == classifier.weights().embedder
    found = {
        name: [extract(text, embedder=embedder) for text in texts]
        for name, texts in sections("held-out.txt").items()
    }
    assert sum(map(bool, found["instruction"])) >= 0.9 * len(found["instruction"])
    assert sum(f.confident for each in found["other"] for f in each) <= 0.1 * len(found["other"])


def test_another_embedder_is_not_asked():
    class Other:
        id = "another/384"

    text = "Never deploy on Fridays."
    assert extract(text, embedder=Other) == extract(text) != []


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
    assert all((clause.passage or clause.text) in text for clause in clauses(text))
