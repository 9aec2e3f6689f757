from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync.model.state import State
from hmsync.recall import analysis
from hmsync.recall.analysis import name_key, terms, words
from hmsync.recall.embeddings.passages import PASSAGE_BYTES, PASSAGES_MAX, cut, passages
from hmsync.recall.entities import entities
from hmsync.recall.importance import detect_importance
from hmsync.recall.index import documents
from hmsync.recall.simhash import is_near, simhash


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("parseInvoiceHeader", {"pars", "invoic", "header", "parseinvoicehead"}),
        ("HTTPServer", {"http", "server"}),
        ("MAX_RETRY_COUNT", {"max", "retri", "count", "maxretrycount"}),
        ("src/api/auth.py:12", {"src", "api", "auth", "py", "12", "authpi"}),
        ("E1101", {"e1101"}),
        ("C++ or C#", {"c++", "c#"}),
        ("修复redis缓存", {"修复", "redi", "缓存", "缓"}),
        ("हिन्दी भाषा", {"हिन्दी", "भाषा"}),
        ("ship it 🚀", {"🚀"}),
    ],
)
def test_text_gives_its_parts_and_its_wholes(text, expected):
    assert expected <= {word.term for word in words(text)}


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bought", "buying"),
        ("Café", "cafe"),
        ("cafe\u0301", "café"),
        ("Straße", "STRASSE"),
        ("ＲＥＤＩＳ", "redis"),
        ("копирования", "копирование"),
        ("Maria’s", "maria"),
    ],
)
def test_spellings_of_a_word_meet(one, other):
    assert terms(one) == terms(other) != []


def test_stop_words_carry_no_meaning_but_acronyms_do():
    assert terms("we'll tell us that it can't") == ["tell"]
    assert terms("US") == ["us"]


def test_a_name_folds_to_one_spelling():
    assert name_key("Max_Tasks") == name_key("maxTasks") == name_key("--max-tasks")


@given(st.text())
def test_no_term_is_empty_or_could_split_in_the_index(text):
    for word in words(text):
        assert word.term
        assert all(c.isalnum() or c in "+#" or not c.isascii() for c in word.term)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ask Noor about redis.", [("Noor", "name"), ("redis", "tool")]),
        ("Noor prefers tabs. Floats are banned.", [("Noor", "name")]),
        ("see web/app.tsx:40", [("web/app.tsx", "file"), ("app.tsx", "file")]),
        ("call loadUser on ERR_42", [("loadUser", "identifier"), ("ERR_42", "identifier")]),
        ("run `zod` with --strict", [("zod", "identifier"), ("strict", "identifier")]),
        ("I think it was on Monday, e.g. at 3.30", []),
    ],
)
def test_entities(text, expected):
    assert entities(text) == expected


@pytest.mark.parametrize(
    ("text", "importance"),
    [
        ("Critical: the backup key is in the safe", 0.9),
        ("重要：周五不要发布", 0.9),
        ("Never deploy on Fridays", 0.7),
        ("The cache lives in Frankfurt", 0.5),
        ("This isn't very important, but the logo is blurry", 0.3),
        ("ok, thanks!", 0.1),
    ],
)
def test_importance_follows_the_wording(text, importance):
    assert detect_importance(text) == importance


def test_wording_counts_for_less_in_conversation():
    assert 0.5 < detect_importance("I always walk there", "exchange") < 0.7


def test_simhash_tells_a_retyped_text_from_another():
    text = "The nightly job copies the orders table to the warehouse and then checks the totals."
    assert is_near(simhash(text), simhash(text.upper().replace(" and", ", and")))
    assert not is_near(simhash(text), simhash("Staff sessions lock after five idle minutes."))


@given(st.text(st.sampled_from("ab .\n猫😀"), min_size=1, max_size=40), st.integers(1, 60))
def test_cutting_loses_nothing_and_keeps_to_the_size(piece, repeats):
    pieces = cut(piece * repeats)
    assert "".join(pieces) == piece * repeats
    assert all(len(each.encode()) <= PASSAGE_BYTES for each in pieces)


def test_a_huge_text_is_sampled_from_its_start_to_its_end():
    sampled = passages("Start. " + "Some more words follow here. " * 20_000 + "End.")
    assert len(sampled) == PASSAGES_MAX
    assert sampled[0].startswith("Start.")
    assert sampled[-1].endswith("End.")


def document(text):
    return documents.document_of(State(id="", text=text, at=0, created_at=0, updated_at=0), 1)


@given(st.text("数据库 한국어が，。aB_é.,=[`\n", min_size=1, max_size=40))
def test_a_long_text_gets_the_terms_and_length_that_a_short_one_would(text):
    short = document(text)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(documents, "_LONG_TEXT_CHARS", 0)
        patch.setattr(analysis, "_BLOCK_CHARS", 3)
        long = document(text)
    assert (Counter(long.terms.split()), long.facts) == (Counter(short.terms.split()), short.facts)


@pytest.mark.parametrize("piece", ["数据库迁移", "数据库，迁移。", '{"userId":7,"ok":true},'])
def test_a_long_text_without_spaces_is_not_analysed_word_by_word(monkeypatch, piece):
    made, word = [], analysis.Word
    monkeypatch.setattr(analysis, "Word", lambda *parts: made.append(1) or word(*parts))
    monkeypatch.setattr(analysis, "_word", analysis._word.__wrapped__)
    assert len(document(piece * 12_000).terms.split()) > 50_000
    assert len(made) < 100
