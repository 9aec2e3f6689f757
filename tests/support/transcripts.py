"""One session, written as each host would. A step is a tuple that starts with its kind:

("user", text), ("agent", text), ("edit", path), ("run", command, output, exit code).
"""

import json
from datetime import UTC, datetime, timedelta

from tests.support.transfer import as_lines

FOLDER = "/nowhere/shop"
START = datetime(2026, 3, 14, 12, tzinfo=UTC)
SESSION = [
    ("user", "Make refunds round to even"),
    ("agent", "I'll run the tests first."),
    ("run", "pytest -q", "collected 3 items\nAssertionError: 2.5 became 3\n1 failed", 1),
    ("run", "ls src", "refunds.py", 0),
    ("edit", f"{FOLDER}/src/refunds.py"),
    ("run", "pytest -q 2>&1 | tail -5", "3 passed", 0),
    ("run", "git commit -am 'Round to even'", "[refunds 41249ec] Round to even\n 1 file", 0),
    ("agent", "Refunds now round half to even."),
    ("user", "Thanks, and the café?"),
    ("agent", "It is closed."),
]


def at(number):
    return (START + timedelta(minutes=number)).isoformat()


def claude_line(number, role, content, **more):
    return {
        "type": role,
        "uuid": f"u{number}",
        "sessionId": "s1",
        "timestamp": at(number),
        "cwd": FOLDER,
        "gitBranch": "refunds",
        "message": {"role": role, "content": content},
    } | more


def claude_tool(number, name, given, output="", failed=False, **more):
    call = {"type": "tool_use", "id": f"t{number}", "name": name, "input": given}
    result = {"type": "tool_result", "tool_use_id": call["id"], "content": output}
    return [
        claude_line(number, "assistant", [call]),
        claude_line(number + 0.5, "user", [result | {"is_error": failed}], **more),
    ]


def claude_code(steps):
    for n, (kind, what, *result) in enumerate(steps):
        if kind == "edit":
            yield from claude_tool(n, "Edit", {"file_path": what, "new_string": "CONTENTS"})
        elif kind == "run":
            yield from claude_tool(n, "Bash", {"command": what}, result[0], bool(result[1]))
        else:
            yield claude_line(n, "user" if kind == "user" else "assistant", what)


def codex_line(number, kind, **payload):
    return {"timestamp": at(number), "type": kind, "payload": payload}


def _codex_tool(n, kind, what, result, *, old):
    if kind == "edit":
        patch = f"*** Begin Patch\n*** Update File: {what}\n+CONTENTS\n*** End Patch"
        given, output = {"command": ["apply_patch", patch]}, ("Success.", 0)
    else:
        given, output = {"command": ["bash", "-lc", what]}, result
    text = f"Wall time: 1 seconds\nProcess exited with code {output[1]}\nOutput:\n{output[0]}"
    if old:
        text = json.dumps({"output": output[0], "metadata": {"exit_code": output[1]}})
    call = {"name": "shell", "arguments": json.dumps(given), "call_id": f"c{n}"}
    yield {"type": "function_call"} | call
    yield {"type": "function_call_output", "call_id": f"c{n}", "output": text}


def codex(steps):
    yield codex_line(0, "session_meta", id="s1", cwd=FOLDER, git={"branch": "refunds"})
    for n, (kind, what, *result) in enumerate(steps):
        if kind == "user":
            yield codex_line(n, "event_msg", type="task_started")
        if kind in ("user", "agent"):
            yield codex_line(n, "response_item", type="message", role=kind, content=what)
            yield codex_line(n, "event_msg", type=f"{kind}_message", message=what)
        else:
            for item in _codex_tool(n, kind, what, result, old=False):
                yield codex_line(n, "response_item", **item)


def old_codex(steps):
    def message(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    yield {"id": "s1", "timestamp": at(0), "instructions": None}
    yield {"record_type": "state"}
    yield message("user", f"<environment_context>\n<cwd>{FOLDER}</cwd>\n</environment_context>")
    for n, (kind, what, *result) in enumerate(steps):
        if kind in ("user", "agent"):
            yield message("user" if kind == "user" else "assistant", what)
        else:
            yield from _codex_tool(n, kind, what, result, old=True)


def gemini(steps):
    yield {"sessionId": "s1", "projectHash": "0b", "startTime": at(0)}
    for n, (kind, what, *result) in enumerate(steps):
        message = {"id": str(n), "timestamp": at(n), "type": "user" if kind == "user" else "gemini"}
        if kind in ("user", "agent"):
            yield message | {"content": [{"text": what}]}
            continue
        call = {"name": "replace", "args": {"file_path": what.removeprefix(f"{FOLDER}/")}}
        if kind == "run":
            output = {"output": f"Output: {result[0]}\nExit Code: {result[1]}"}
            call = {"name": "run_shell_command", "args": {"command": what}}
            call["result"] = [{"functionResponse": {"response": output}}]
        for status in ("executing", "success", "success"):
            yield message | {"content": "", "toolCalls": [call | {"id": f"c{n}", "status": status}]}


def pi(steps):
    yield {"type": "session", "version": 3, "id": "s1", "timestamp": at(0), "cwd": FOLDER}
    for n, (kind, what, *result) in enumerate(steps):
        entry = {"type": "message", "id": f"e{n}", "timestamp": at(n)}
        if kind in ("user", "agent"):
            role = "user" if kind == "user" else "assistant"
            yield entry | {"message": {"role": role, "content": what, "stopReason": "stop"}}
            continue
        name, given = ("edit", {"path": what}) if kind == "edit" else ("bash", {"command": what})
        call = {"type": "toolCall", "id": f"c{n}", "name": name, "arguments": given}
        yield entry | {"message": {"role": "assistant", "content": [call], "stopReason": "toolUse"}}
        output, code = result or ("", 0)
        answer = {"toolCallId": f"c{n}", "content": output, "isError": bool(code)}
        yield entry | {"message": {"role": "toolResult"} | answer}


def cursor(steps):
    for kind, what, *_ in steps:
        time = "<timestamp>Saturday, Mar 14, 2026, 2:00 PM (UTC+2)</timestamp>"
        block = {
            "user": {"type": "text", "text": f"{time}\n<user_query>\n{what}\n</user_query>"},
            "agent": {"type": "text", "text": what},
            "edit": {"type": "tool_use", "name": "StrReplace", "input": {"path": "src/refunds.py"}},
            "run": {"type": "tool_use", "name": "Shell", "input": {"command": what}},
        }[kind]
        yield {"role": "user" if kind == "user" else "assistant", "message": {"content": [block]}}


def specstory(steps):
    parts = ["<!-- Generated by SpecStory -->", "# Refunds (2026-03-14 12:00Z)"]
    for kind, what, *result in steps:
        tool = (
            '<tool-use data-tool-name="{}"><details>\n<summary>x</summary>\n{}</details></tool-use>'
        )
        body = {
            "edit": tool.format("Edit", "`./src/refunds.py`\n```diff\n+CONTENTS\n```\n"),
            "run": tool.format("Bash", f"`{what}`\n```text\n{''.join(result[:1])}\n```\n"),
        }.get(kind, what)
        parts += ["_**User**_" if kind == "user" else "_**Assistant**_", body, "---"]
    return "\n\n".join(parts) + "\n"


def gemini_document(steps):
    header, *messages = gemini(steps)
    latest = {message["id"]: message for message in messages}
    return json.dumps(header | {"messages": list(latest.values())}, indent=2)


# By format: the host, the file's name, and what writes its text.
FORMATS = {
    "claude-code": ("claude-code", "s1.jsonl", lambda steps: as_lines(claude_code(steps))),
    "codex": ("codex", "s1.jsonl", lambda steps: as_lines(codex(steps))),
    "old codex": ("codex", "s1.jsonl", lambda steps: as_lines(old_codex(steps))),
    "gemini": ("gemini", "s1.jsonl", lambda steps: as_lines(gemini(steps))),
    "gemini document": ("gemini", "s1.json", gemini_document),
    "pi": ("pi", "s1.jsonl", lambda steps: as_lines(pi(steps))),
    "cursor": ("cursor", "s1.jsonl", lambda steps: as_lines(cursor(steps))),
    "specstory": ("specstory", "s1.md", specstory),
}
