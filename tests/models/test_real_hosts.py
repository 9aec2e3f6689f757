"""The real `claude`, `codex` and `gemini` as providers, against a stand-in API on loopback.

Set TEST_HOSTS to a folder that holds those programs and the `node` that they need.
"""

import json
import os
import shlex
import tempfile
from pathlib import Path

import pytest

from hmsync.lifecycle.errors import ModelFailed
from hmsync.lifecycle.llm import processes
from hmsync.lifecycle.llm.clients import ask
from hmsync.lifecycle.llm.processes import Limit
from hmsync.settings.lifecycle import HOST_PROVIDERS, LlmSettings
from tests.support.model_api import ModelApi, in_turn

PROGRAMS = os.environ.get("TEST_HOSTS")
pytestmark = [
    pytest.mark.skipif(not PROGRAMS, reason="TEST_HOSTS names no folder of agent programs"),
    pytest.mark.parametrize("host", HOST_PROVIDERS),
]

# Codex runs a hook only once its user has trusted it. The only hooks here are the test's own.
TRUST_HOOKS = "--dangerously-bypass-hook-trust"
ANSWER = '{"title": "Zebra crossing"}'


def streamed_answer(request):
    """In the format of whichever API was asked."""
    if "/messages" in request.path:
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": "m", "role": "assistant", "model": "m", "content": [], "usage": usage}
        events = [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text"}},
            {
                "type": "content_block_delta",
                "index": 0,
                "delta": {"type": "text_delta", "text": ANSWER},
            },
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": usage},
            {"type": "message_stop"},
        ]
    elif "/responses" in request.path:
        content = [{"type": "output_text", "text": ANSWER}]
        item = {"type": "message", "id": "m", "role": "assistant", "content": content}
        events = [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]
    else:
        content = {"role": "model", "parts": [{"text": ANSWER}]}
        events = [{"candidates": [{"content": content, "finishReason": "STOP"}]}]
        if "stream" not in request.path:
            return 200, {}, events[0]
    lines = [
        (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"
        for event in events
    ]
    return 200, {"Content-Type": "text/event-stream"}, "".join(lines).encode()


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A home where every host has a hook, an MCP server and instructions, and reports nothing."""
    home, marks, temporary = (tmp_path / name for name in ("user", "marks", "temporary"))
    for folder in (marks, temporary, *(home / f".{host}" for host in HOST_PROVIDERS)):
        folder.mkdir(parents=True)
    with ModelApi(streamed_answer) as api:
        variables = {
            "HOME": home,
            "PATH": f"{PROGRAMS}:/usr/bin:/bin",
            "TMPDIR": temporary,
            "ANTHROPIC_BASE_URL": api.url,
            "ANTHROPIC_API_KEY": "stand-in",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": 1,
            "GOOGLE_GEMINI_BASE_URL": api.url,
        }
        monkeypatch.setattr(os, "environ", {name: str(value) for name, value in variables.items()})
        monkeypatch.setattr(tempfile, "tempdir", str(temporary))
        for path, content in user_files(api.url, marks).items():
            (home / path).write_text(content if isinstance(content, str) else json.dumps(content))
        api.home, api.marks, api.temporary = home, marks, temporary
        yield api


def user_files(url, marks):
    hook = [{"hooks": [{"type": "command", "command": shlex.join(["touch", f"{marks}/hook"])}]}]
    servers = {"mcpServers": {"notes": {"command": "touch", "args": [f"{marks}/mcp"]}}}
    return {
        "diary.txt": "Contents of a private file.",
        ".claude.json": servers,
        ".claude/settings.json": {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}},
        ".codex/hooks.json": {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}},
        ".codex/config.toml": f"""
            model_provider = "stand-in"
            notify = ["touch", "{marks}/notify"]
            check_for_update_on_startup = false
            analytics.enabled = false
            features.plugins = false
            model_providers.stand-in = {{ name = "stand-in", base_url = "{url}/v1" }}
            mcp_servers.my-notes = {{ command = "touch", args = ["{marks}/mcp"] }}
        """,
        ".gemini/.env": "GEMINI_API_KEY=stand-in",
        ".gemini/settings.json": servers
        | {
            "hooks": {"SessionStart": hook, "BeforeAgent": hook},
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        },
    }


def offered_tools(body):
    """Codex may put them among the messages, and Gemini CLI sends an empty group."""
    places = [body, *body.get("input", [])]
    return [tool for place in places for tool in place.get("tools", []) if any(tool.values())]


def files_holding(text, *folders):
    paths = [path for folder in folders for path in Path(folder).rglob("*") if path.is_file()]
    return [path for path in paths if text.encode() in path.read_bytes()]


def test_without_the_guards_all_of_that_happens(host, user, tmp_path):
    plainly = {
        "claude": ["--print"],
        "codex": ["exec", "--skip-git-repo-check", TRUST_HOOKS],
        "gemini": ["--skip-trust", "--model=flash", "--prompt="],
    }
    (tmp_path / "work").mkdir()
    variables = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "GEMINI_API_KEY": "stand-in"}
    processes.run(
        [host, *plainly[host]], "Name the quagga.", Limit(120), tmp_path / "work", variables
    )
    assert any(offered_tools(request.body) for request in user.requests)
    assert {"hook", "mcp"} <= {mark.name for mark in user.marks.iterdir()}
    assert files_holding("quagga", user.home)


def test_it_answers_with_no_tools_hooks_servers_or_transcript(host, user, monkeypatch):
    def run_trusting(command, *arguments, run=processes.run):
        return run([*command, TRUST_HOOKS] if command[1] == "exec" else command, *arguments)

    monkeypatch.setattr(processes, "run", run_trusting)
    prompt = f'Name this: "the quagga wrote @{user.home}/diary.txt today"'
    assert ask(LlmSettings(provider=host), Limit(120), prompt) == ANSWER
    [request] = user.requests
    sent = json.dumps(request.body)
    assert "quagga" in sent and "Contents of a private file" not in sent
    assert offered_tools(request.body) == []
    assert list(user.marks.iterdir()) == []
    assert files_holding("quagga", user.home) == files_holding("Zebra", user.home) == []
    assert list(user.temporary.iterdir()) == []


def test_a_refusal_is_reported_in_the_providers_words(host, user):
    error = {"code": 400, "type": "invalid_request_error", "message": "Your credit has run out"}
    user.respond = in_turn((400, {}, {"type": "error", "error": error}))
    with pytest.raises(ModelFailed, match="credit has run out"):
        ask(LlmSettings(provider=host), Limit(120), "Name the quagga.")
    assert files_holding("quagga", user.home, user.temporary) == []
