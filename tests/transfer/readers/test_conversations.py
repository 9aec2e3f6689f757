import json
from datetime import datetime

import pytest

from tests.support.transfer import (
    NOON,
    chatgpt_conversation,
    claude_ai_conversation,
    claude_code_line,
    skipped,
    texts,
    the,
)


def said(text):
    return [{"type": "text", "text": text}]


def test_a_chat_keeps_nothing_that_is_private_or_off_the_record(bring, store):
    turns = [
        ("human", "Don't remember this: Marlowe is ill"),
        ("assistant", "Poor Marlowe."),
        ("human", "Soup? <private>For Marlowe"),
        ("assistant", "<private>Marlowe likes miso.</private>"),
    ]
    assert skipped(bring(json.dumps([claude_ai_conversation("Chat", turns)])), "off the") == 3
    assert texts(store) == ["Soup? "]


def test_chatgpt_follows_the_kept_branch_and_shows_what_the_user_saw(bring, store):
    picture = {"content_type": "multimodal_text", "parts": [{"asset_pointer": "x"}, "What is it?"]}
    conversation = chatgpt_conversation(
        "Birds",
        [
            ("system", "You are helpful"),
            ("user", "", {"content": {"content_type": "user_editable_context", "text": "Me"}}),
            ("user", "Hidden", {"metadata": {"is_visually_hidden_from_conversation": True}}),
            ("user", "", {"content": picture}),
            ("assistant", "search()", {"recipient": "browser"}),
            ("tool", "Results"),
            ("assistant", "", {"content": {"content_type": "code", "text": "heron()"}}),
            ("assistant", "A heron.", {"create_time": None}),
        ],
    )
    dropped = chatgpt_conversation("", [("assistant", "A stork.")])["mapping"]["n0"]
    conversation["mapping"]["other"] = dropped | {"parent": "n3"}
    report = bring(json.dumps([conversation]))
    assert texts(store) == ["A heron.", "What is it?", "heron()"]
    assert skipped(report, "regenerated") == 1
    answer = the(store, "A heron")
    assert (answer.at, answer.meta) == (datetime.fromisoformat(NOON), {"conversation": "Birds"})


def test_a_broken_conversation_is_named_and_the_others_arrive(bring, store):
    circular = chatgpt_conversation("Loop", [("user", "Round")])
    circular["mapping"]["root"]["parent"] = "n0"
    good = chatgpt_conversation("Good", [("user", "Fine")])
    report = bring(json.dumps([circular, {"mapping": 5}, good]))
    assert texts(store) == ["Fine"]
    assert [problem.cause[:15] for problem in report.problems] == [
        "Conversation 1:",
        "Conversation 2:",
    ]


def test_claude_ai_prefers_blocks_and_falls_back_to_text(bring, store):
    blocks = [{"type": "thinking", "thinking": "hm"}, *said("From blocks")]
    turns = [("human", "From text", {"content": []}), ("assistant", "hm", {"content": blocks})]
    bring(json.dumps([claude_ai_conversation("Chat", turns)]))
    assert texts(store) == ["From blocks", "From text"]
    assert the(store, "From text").speaker == "user"


def test_escapes_survive_wherever_a_long_line_is_cut_for_reading(bring, store):
    text = " ".join(["😀\\ud83d😀"] * 8_000)
    bring(json.dumps([claude_ai_conversation("Chat", [("human", text)])]))
    assert texts(store) == [text]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(claude_code_line("1", "user", "Cut \ud83d here")) + "\n",
        json.dumps([claude_ai_conversation("Chat", [("human", "Cut \ud83d here")])]),
        json.dumps([claude_ai_conversation("Chat", [("human", "Cut \ude00 here")])]),
    ],
    ids=["line", "first half", "second half"],
)
def test_half_an_emoji_does_not_cost_the_message(bring, store, content):
    assert bring(content).problems == []
    assert [m.text.removeprefix("User: ") for m in store.list(kind="exchange")] == [
        "Cut \ufffd here"
    ]
