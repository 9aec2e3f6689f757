"""Search without a model."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync import HmsyncError

TEXTS = [
    "Run pre-commit before pushing",
    "We can't upgrade yet",
    "The crash is at src/a.py:12",
    "The engine is written in C++",
    "The driver is written in C",
    "This column is NOT nullable",
    'A lone " breaks the importer',
    "修复redis缓存过期问题",
    "東京の会議は火曜日に移動しました",
    "데이터베이스를 매일 백업합니다",
    "Настройки сервера лежат в репозитории",
    "Die Rechnungen gehen an die Buchhaltung",
    "ระบบสำรองข้อมูลทำงานทุกคืน",
    "parseInvoiceHeader drops the last line",
    "PostgreSQL needs a vacuum",
    "The reader fails with ERR_4092",
]


def found(store, query, **options):
    return [hit.memory.text for hit in store.search(query, **options)]


def test_each_awkward_query_finds_its_memory_first(store):
    store.add_many({"text": text} for text in TEXTS)
    expected = {
        "pre-commit": 0, "precommit": 0, "can't": 1, "src/a.py:12": 2, "a.py": 2, "C++": 3, "c": 4,
        "NOT": 5, '"': 6, "缓存": 7, "redis": 7, "会議": 8, "데이터베이스": 9,
        "백업": 9, "сервер": 10,
        "Rechnung": 11, "Rechnungsprüfung Buchhaltungen": 11, "ข้อมูล": 12, "parse header": 13,
        "parse_invoice_header": 13, "postgres": 14, "vacu": 14, "4092": 15, "err-4092": 15,
    }  # fmt: skip
    assert {query: TEXTS.index(found(store, query)[0]) for query in expected} == expected


def test_nothing_finds_nothing(store):
    store.add("Anything at all")
    assert found(store, "") == found(store, " \n") == found(store, "zebra") == []
    assert found(store, "anything", limit=0) == []


@given(query=st.text(st.characters() | st.sampled_from("\"'*^():-+{}\0\ud800"), max_size=30))
def test_no_query_is_an_error(store, query):
    store.add("NEAR the end OR (not)", key="only")
    assert found(store, query) in ([], ["NEAR the end OR (not)"])


@pytest.mark.parametrize(
    "options",
    [{"query": None}, {"limit": -1}, {"limit": 10**9}, {"colour": "red"}, {"similarity_min": 2},
     {"entity": "?!"}, {"epoch": "never set"}],
)  # fmt: skip
def test_bad_arguments_are_refused(store, options):
    with pytest.raises(HmsyncError):
        store.search(**{"query": "x", **options})


def test_a_long_text_is_found_by_its_last_word_and_a_long_query_by_its_own(store):
    store.add("Plain filler goes on and on. " * 36_000 + "quokka")
    store.add("A short note on wombats")
    assert found(store, "quokka")[0].endswith("quokka")
    assert found(store, "log line " * 50_000 + "wombats")[0] == "A short note on wombats"


def test_titles_tags_and_kinds_are_searched(store):
    memory = store.add("Use port 5433", title="Staging database", tags=["infra"], kind="rule")
    for query in ("staging", "infra", "rules"):
        assert found(store, query) == [memory.text]


def test_search_follows_edits_forgetting_and_restoring(store):
    memory = store.add("The door code is red")
    assert found(store, "red")
    store.edit(memory.id, text="The door code is blue")
    assert (found(store, "red"), found(store, "blue")) == ([], ["The door code is blue"])
    store.forget(memory.id)
    assert found(store, "blue") == []
    assert found(store, "blue", status="forgotten")
    store.restore(memory.id)
    assert found(store, "blue")


def test_a_match_on_a_superseded_memory_gives_its_replacement(store):
    first = store.add("We host on Heroku")
    second = store.add("We moved to Fly", replaces=first.id)
    store.add("Everything now runs on our own rack", replaces=second.id)
    [hit] = store.search("Heroku")
    assert hit.memory.text == "Everything now runs on our own rack"
    assert "replaces a match" in hit.why
    store.forget(hit.memory.id)
    assert found(store, "Heroku") == []


def test_many_old_versions_do_not_crowd_out_other_hits(store):
    latest = store.add("The limit is 0")
    for number in range(1, 40):
        latest = store.add(f"The limit is {number}", replaces=latest.id)
    store.add("Somebody once asked whether there is any limit on the size of uploaded pictures")
    assert len(found(store, "limit", limit=2)) == 2


def test_a_derived_memory_and_its_source_do_not_both_show(store):
    source = store.add("Long day. I adopted a greyhound.", kind="exchange")
    store.add("I adopted a greyhound.", kind="fact", derived_from=[source.id])
    assert len(found(store, "greyhound")) == 1


def test_an_answer_is_found_through_the_question_before_it(store):
    turns = ["Nice weather", "Which instrument do you play?", "The oboe, since school", "Bye now"]
    store.add_many({"text": text, "kind": "exchange", "session": "a"} for text in turns)
    store.add("The oboe is in another session", kind="exchange", session="b")
    hits = {hit.memory.text: hit for hit in store.search("instrument")}
    assert hits["The oboe, since school"].why["neighbours"] > 0
    assert "The oboe is in another session" not in hits


def test_a_named_speaker_counts_and_a_role_does_not(store):
    for speaker in ("Ana", "Ben", "user"):
        store.add("I love sailing", kind="exchange", speaker=speaker)
    for name in ("Ana", "Ben"):
        assert store.search(f"What does {name} love?")[0].memory.speaker == name
    assert all("speaker" not in hit.why for hit in store.search("what does the user love"))


def test_a_speakers_name_inside_an_identifier_stays_a_word(store):
    store.add("Hello there", kind="exchange", speaker="Claude")
    for text in ("CLAUDE.md", "README.md", "ClaudeClient", "OtherClient"):
        store.add(f"See {text}")
    for query in ("CLAUDE.md", "ClaudeClient"):
        hit = store.search(query)[0]
        assert (hit.memory.text, "speaker" in hit.why) == (f"See {query}", False)


def test_a_date_in_the_question_counts(open_store, clock):
    store = open_store(clock=clock)
    for days in (0, 1, 40):
        store.add(f"The deploy failed, case {days}", at=clock() - timedelta(days=days))
    assert found(store, "which deploy failed yesterday?")[0].endswith("case 1")
    assert found(store, "what happened 40 days ago")[0].endswith("case 40")


def test_importance_breaks_a_tie_but_never_buries_a_better_match(open_store, clock):
    store = open_store(clock=clock)
    long_ago = clock() - timedelta(days=3_000)
    store.add("Rotate the signing key", importance=0, at=long_ago)
    store.add("Rotate the tyres", importance=1, pinned=True)
    store.add("Rotate the crops", importance=0.4)
    assert found(store, "rotate signing key") == [
        "Rotate the signing key",
        "Rotate the tyres",
        "Rotate the crops",
    ]


def test_why_adds_up_to_the_score(store):
    store.add("Ask Noor about the invoice", project="billing", importance=0.9)
    [hit] = store.search("billing: what did we ask Noor")
    assert {"words", "entities", "origin", "importance"} <= hit.why.keys()
    assert "meaning" not in hit.why
    assert sum(hit.why.values()) == pytest.approx(hit.score, abs=0.001)


@pytest.mark.parametrize("piece", ["😀\\ud83d", "a/", "a.", "aB3+", '{"id":1},', "缓存"])
def test_a_long_run_without_spaces_is_indexed_to_its_end(store, piece):
    """It is also read in linear time, or this would outlast the suite's time limit."""
    store.add(piece * 12_000 + ",quokka")
    assert len(found(store, "quokka")) == 1
