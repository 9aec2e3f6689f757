import json
from datetime import datetime

import pytest

from tests.support.transfer import (
    NOON,
    as_lines,
    chatgpt_conversation,
    claude_ai_conversation,
    claude_code_line,
    codex_line,
    skipped,
    texts,
    the,
    write,
)


def said(text):
    return [{"type": "text", "text": text}]


def test_claude_code_keeps_what_was_said_and_its_origin(bring, store):
    report = bring(
        as_lines(
            [
                {"type": "file-history-snapshot", "snapshot": {}},
                claude_code_line("1", "user", "Fix the refund bug", gitBranch="refunds"),
                claude_code_line("2", "assistant", [{"type": "thinking", "thinking": "hm"}]),
                claude_code_line("3", "assistant", said("Looking."), reply="r"),
                claude_code_line("4", "assistant", [{"type": "tool_use", "input": {}}], reply="r"),
                claude_code_line("5", "user", [{"type": "tool_result", "content": "output"}]),
                claude_code_line("6", "assistant", said("Fixed."), reply="r"),
                claude_code_line("7", "user", "Caveat", isMeta=True),
                claude_code_line("8", "user", "So far", isCompactSummary=True),
                claude_code_line("9", "user", "<command-name>/clear</command-name>"),
            ]
        )
    )
    assert texts(store) == ["Fix the refund bug", "Looking.\n\nFixed."]
    asked = the(store, "refund")
    assert (asked.kind, asked.speaker, asked.source) == ("exchange", "user", "claude-code")
    assert (asked.project, asked.session) == ("shop", "session-1")
    assert (asked.at, asked.meta) == (datetime.fromisoformat(NOON), {"branch": "refunds"})
    assert (skipped(report, "tool call"), skipped(report, "host inserted")) == (4, 3)


def test_injected_context_is_not_stored_again(bring, store):
    prompt = "<hmsync-memories>\nOld note\n</hmsync-memories>\nWhat does <system-reminder> mean?"
    reminder = said("<system-reminder>Be brief</system-reminder>")
    bring(as_lines([claude_code_line("1", "user", said(prompt) + reminder)]))
    assert texts(store) == ["What does <system-reminder> mean?"]


def test_a_resumed_session_adds_only_its_new_lines(bring, store):
    first = claude_code_line("1", "user", "yes")
    bring(as_lines([first]))
    report = bring(as_lines([first | {"sessionId": "2"}, claude_code_line("2", "user", "yes")]))
    assert (report.added, report.already_present) == (1, 1)


def test_a_reply_that_was_still_being_written_is_completed_and_never_shortened(bring, store):
    lines = [claude_code_line(n, "assistant", said(f"Part {n}."), reply="r") for n in "12"]
    bring(as_lines(lines[:1]))
    assert bring(as_lines(lines)).updated == 1
    assert bring(as_lines(lines[:1])).already_present == 1
    assert texts(store) == ["Part 1.\n\nPart 2."]


def test_what_hooks_recorded_is_skipped_but_the_rest_of_the_session_is_not(bring, store):
    captured = "User: Which port?\n\nAssistant: 8080."
    store.add(captured, kind="exchange", session="session-1", meta={"captured": True})
    turns = [("user", "Before the hooks"), ("user", "Which port?"), ("assistant", "8080.")]
    report = bring(as_lines(claude_code_line(str(n), *turn) for n, turn in enumerate(turns)))
    assert texts(store) == ["Before the hooks", captured]
    assert skipped(report, "hooks") == 2


def test_a_transcript_joins_the_project_of_its_repository(bring, store, tmp_path):
    write(tmp_path / "repo/.git/config", '[remote "origin"]\nurl = git@github.com:acme/shop.git')
    bring(as_lines([claude_code_line("1", "user", "Hello", cwd=str(tmp_path / "repo"))]))
    assert the(store, "Hello").project == "github.com/acme/shop"


def test_codex_reads_both_shapes_and_not_their_duplicates(bring, store):
    def item(kind, block, text):
        content = [{"type": block, "text": text}]
        payload = {"type": "item_completed", "item": {"type": kind, "content": content}}
        return codex_line("event_msg", payload)

    git = {"repository_url": "https://github.com/acme/shop.git"}
    bring(
        as_lines(
            [
                codex_line("session_meta", {"id": "s", "cwd": "/nowhere/x", "git": git}),
                codex_line("response_item", {"type": "message", "content": said("Injected")}),
                codex_line("event_msg", {"type": "user_message", "message": "Old question"}),
                item("UserMessage", "text", "Old question") | {"timestamp": "2026-03-15"},
                item("AgentMessage", "Text", "New answer"),
                item("Reasoning", "text", "Private"),
            ]
        )
    )
    assert texts(store) == ["New answer", "Old question"]
    answer = the(store, "answer")
    assert (answer.speaker, answer.session) == ("assistant", "s")
    assert answer.project == "github.com/acme/shop"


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
    assert texts(store) == ["Cut \ufffd here"]
