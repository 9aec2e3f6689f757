"""Hosts' events, in the shapes that the hosts send them."""

import json
import tracemalloc
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hmsync.agents.hooks.events import Moment, parse_event, render
from hmsync.agents.hosts.tools import ToolCall
from hmsync.model.exchanges import turn_of
from tests.support.agents import SHOP, HostSession

PATCH = "*** Begin Patch\n*** Update File: a.py\n*** Move to: b c.py\n+x\n*** End Patch"
GEMINI_FAILED = {"llmContent": "Output: no\nExit Code: 1\nProcess Group", "returnDisplay": "no"}


def parse(host, name, environment=None, **fields):
    return parse_event(host, json.dumps({"hook_event_name": name} | fields).encode(), environment)


def used(host, tool, given, name="PostToolUse", **fields):
    event = parse(host, name, tool_name=tool, tool_input=given, **fields)
    return event and (event.moment, event.tool)


@pytest.mark.parametrize(
    ("host", "tool", "given", "read", "changed"),
    [
        ("claude-code", "Read", {"file_path": "/r/a.py"}, ("/r/a.py",), ()),
        ("claude-code", "NotebookEdit", {"notebook_path": "a.ipynb"}, (), ("a.ipynb",)),
        ("codex", "apply_patch", {"command": PATCH}, (), ("a.py", "b c.py")),
        ("gemini", "replace", {"file_path": "a.py"}, (), ("a.py",)),
        ("vscode", "editFiles", {"files": ["a.py", 5]}, (), ("a.py",)),
        ("opencode", "read", {"filePath": "a.py"}, ("a.py",), ()),
        ("hermes", "write_file", '{"path": "退款.py"}', (), ("退款.py",)),
    ],
)
def test_tools_that_name_files(host, tool, given, read, changed):
    assert used(host, tool, given) == (Moment.FILE, ToolCall(read, changed))
    assert used(host, tool, given, tool_response={"error": {"message": "no"}}) is None


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("sed -n '1,200p' src/a.py", ("src/a.py",)),
        ("nl -ba 'a b.py' | sed -n 1,9p && head -n 5 c.py 2>/dev/null", ("a b.py", "c.py")),
        ("cat > a.py <<EOF\ncat b.py\nEOF", ()),
        ("sed -i s/a/b/ a.py", ()),
        ("echo 'unclosed", ()),
    ],
)
def test_files_that_a_command_prints(command, files):
    found = used("codex", "Bash", {"command": command}, tool_response="raise ValueError: x")
    assert found[1].read == files


@pytest.mark.parametrize(
    ("host", "fields", "moment"),
    [
        ("claude-code", {"name": "PostToolUseFailure", "error": "Exit code 1"}, Moment.FAILURE),
        ("claude-code", {"name": "PostToolUseFailure", "is_interrupt": True}, None),
        ("codex", {"tool_response": "KeyError: 'rate'\n"}, Moment.FAILURE),
        ("codex", {"tool_response": "== 2 failed, 9 passed =="}, Moment.FAILURE),
        ("codex", {"tool_response": "9 passed, 0 failed, 0 errors"}, None),
        ("gemini", {"tool_response": GEMINI_FAILED}, Moment.FAILURE),
        ("gemini", {"tool_response": {"llmContent": "Output: error: fine"}}, None),
        ("cursor", {"tool_output": '{"exitCode": 2, "stdout": ""}'}, Moment.FAILURE),
        ("cursor", {"tool_output": '{"exitCode": 0, "stdout": "error: fine"}'}, Moment.TOOL),
    ],
)
def test_whether_a_command_failed(host, fields, moment):
    found = used(host, "Bash", {"command": "make test"}, **fields)
    assert (found and found[0]) == moment


def test_a_subagents_tools_count_and_its_words_do_not():
    assert parse("claude-code", "SubagentStart", agent_id="a").moment is Moment.SUBAGENT
    assert used("claude-code", "Read", {"file_path": "a.py"}, agent_id="a")[0] is Moment.FILE
    assert parse("claude-code", "UserPromptSubmit", agent_id="a", prompt="Look") is None
    assert not parse("claude-code", "UserPromptSubmit", source="loop_wakeup").is_from_person


def test_the_folder_is_the_one_that_the_session_began_in():
    variables = {"CLAUDE_PROJECT_DIR": "/shop"}
    event = parse("claude-code", "Stop", variables, cwd="/tmp")
    assert (event.folder, event.cwd) == ("/shop", "/tmp")
    assert parse("codex", "Stop", variables, cwd="/blog").folder == "/blog"
    assert parse("cursor", "stop", workspace_roots=["/c:/shop"]).folder == "c:/shop"


def test_other_hosts_that_run_claude_codes_hooks():
    devin = parse("claude-code", "Stop", {"DEVIN_PROJECT_DIR": "/shop"})
    assert (devin.host, devin.folder) == ("devin", "/shop")
    assert parse("claude-code", "Stop", cursor_version="3") is None
    assert parse("claude-code", "Stop", timestamp="2026-01-01T00:00:00Z") is None


def test_cursor_takes_context_at_a_prompt():
    event = parse("cursor", "beforeSubmitPrompt")
    assert event.takes_context
    assert json.loads(render(event, "x")) == {"continue": True, "additional_context": "x"}


@given(st.lists(st.sampled_from(["\\", "u", "d83d", "\ud83d", "😀", "é", '"', "/", "\xff"])))
def test_text_arrives_as_it_was_sent_but_for_half_an_emoji(parts):
    text = "".join(parts)
    event = parse("pi", "UserPromptSubmit", prompt=text, unknown=text)
    assert event.prompt == text.encode(errors="replace").decode()


@pytest.mark.parametrize("field", ["unknown", "tool_input", "workspace_roots", "prompt"])
def test_a_large_event_is_not_built_in_memory(field):
    call = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_input": {"path": "a"}}
    payload = json.dumps(call | {field: [{}] * 500_000}).encode()
    tracemalloc.start()
    try:
        parse_event("claude-code", payload)
        assert tracemalloc.get_traced_memory()[1] < 3 * len(payload)
    finally:
        tracemalloc.stop()


def test_windsurf_is_recorded_and_given_nothing(shop, store):
    store.add("Refunds go through the ledger", kind="rule", project=SHOP)
    windsurf = HostSession(shop, "windsurf")
    for name, info in (
        ("pre_user_prompt", {"user_prompt": "Do refunds go through the ledger?"}),
        ("post_write_code", {"file_path": str(shop / "refunds.py")}),
        ("post_cascade_response", {"response": "They do now."}),
    ):
        assert windsurf.raw("", agent_action_name=name, trajectory_id="t1", tool_info=info) == ""
    [memory] = store.list(kind="exchange")
    turn = turn_of(memory)
    assert (memory.session, memory.source, memory.project) == ("t1", "windsurf", SHOP)
    assert (turn.reply, turn.files) == ("They do now.", ["refunds.py"])


def test_vs_code_is_briefed_and_its_prompt_and_files_are_recorded(shop, store):
    store.add("Refunds go through the ledger", kind="rule", project=SHOP)
    vscode = HostSession(shop, "vscode")
    assert "ledger" in vscode.start()
    assert vscode.prompt("Send refunds through the ledger") == ""
    vscode.send("PostToolUse", tool_name="create_file", tool_input={"filePath": str(shop / "a.py")})
    vscode.send("Stop")
    [turn] = map(turn_of, store.list(kind="exchange"))
    assert (turn.prompt, turn.files) == ("Send refunds through the ledger", ["a.py"])


def test_vs_codes_reply_comes_from_its_transcript(shop, store, cli):
    edit = {"toolName": "replace_string_in_file", "arguments": {"filePath": str(shop / "a.py")}}
    start = {"sessionId": "one", "vscodeVersion": "1.110.0", "context": {"cwd": str(shop)}}
    events = [
        ("session.start", start),
        ("user.message", {"content": "Add refunds"}),
        ("assistant.message", {"content": "Looking."}),
        ("tool.execution_start", {"toolCallId": "c"} | edit),
        ("tool.execution_complete", {"toolCallId": "c", "success": True}),
        ("assistant.message", {"content": "Added."}),
    ]
    transcript, at = shop / "one.jsonl", datetime.now(UTC).isoformat()
    lines = [
        {"type": t, "data": d, "id": f"e{n}", "timestamp": at} for n, (t, d) in enumerate(events)
    ]
    transcript.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    vscode = HostSession(shop, "vscode")
    vscode.prompt("Add refunds")
    vscode.send("Stop", transcript_path=str(transcript))
    assert cli("import", str(transcript), "--json").json["already_present"] == 1
    [turn] = map(turn_of, store.list(kind="exchange"))
    assert (turn.prompt, turn.reply, turn.files) == ("Add refunds", "Added.", ["a.py"])
