"""A stand-in for Claude Code that plays recorded exchanges to the real hook handler, in-process."""

import json
import re
import subprocess
import time
from collections import defaultdict
from datetime import UTC, datetime
from itertools import count

from hmsync.agents.checkpoints import run_due_checkpoints
from hmsync.agents.hooks import handler
from hmsync.agents.hooks.observations import parse_call

REMOTE = "https://github.com/acme/cli.git"
_RECORDED_ROOT = re.compile(r"(?<![\w/])/repo\b")


class Host:
    def __init__(self, store, folder):
        self.repository = folder / "cli"
        self.seconds = defaultdict(list)  # Of the processor, by event and whether it added text.
        self._store, self._folder, self._serial = store, folder, count()
        self._opened = defaultdict(set)
        subprocess.run(["git", "init", "-q", self.repository], check=True)
        subprocess.run(
            ["git", "-C", self.repository, "remote", "add", "origin", REMOTE], check=True
        )

    def check_out(self, branch):
        (self.repository / ".git" / "HEAD").write_text(f"ref: refs/heads/{branch}\n")

    def play(self, session, exchange, *, is_first, is_last):
        """Returns what the hooks added at each moment of the exchange."""
        exchange = json.loads(_RECORDED_ROOT.sub(str(self.repository), json.dumps(exchange)))
        self._session, self._branch = session, exchange["branch"] or "main"
        self.check_out(self._branch)
        added = {
            "briefing": self.send(session, "SessionStart", source="startup") if is_first else "",
            "recall": self.send(session, "UserPromptSubmit", prompt=exchange["prompt"]),
        }
        self._append("user", exchange["prompt"])
        for remark in exchange["remarks"]:
            self._append("assistant", [{"type": "text", "text": remark}])
        added["tools"] = [text for tool in exchange["tools"] if (text := self._call(tool))]
        if reply := exchange["reply"]:
            self._append("assistant", [{"type": "text", "text": reply}])
            self.send(session, "Stop", last_assistant_message=reply)
        if is_last:
            self.send(session, "SessionEnd", reason="other")
        run_due_checkpoints(self._store)  # The background process would do these two.
        self._store.index()
        return added

    def send(self, session, name, **fields):
        payload = fields | {
            "hook_event_name": name,
            "session_id": session,
            "cwd": str(self.repository),
            "transcript_path": str(self._folder / f"{session}.jsonl"),
        }
        request = {"host": "claude-code", "time": time.time_ns(), "pid": next(self._serial)}
        request |= {"folder": str(self.repository), "project": None, "folders": {}}
        started, output = time.process_time(), b""
        if call := parse_call(request | {"payload": json.dumps(payload).encode()}):
            handler.record(self._store, call)
            output = handler.answer(self._store, call)
        text = json.loads(output or "{}").get("hookSpecificOutput", {}).get("additionalContext", "")
        self.seconds[name, bool(text)].append(time.process_time() - started)
        return text

    def _call(self, tool):
        """Only a file's first use and a failed command reach a hook, since only they add text."""
        id, name, given = f"toolu_{next(self._serial)}", tool["name"], tool["input"]
        result = {"tool_use_id": id, "content": tool["output"], "is_error": tool["failed"]}
        self._append("assistant", [{"type": "tool_use", "id": id, "name": name, "input": given}])
        self._append("user", [{"type": "tool_result", **result}])
        call = {"tool_name": name, "tool_input": given, "tool_use_id": id}
        file, opened = given.get("file_path"), self._opened[self._session]
        is_new = file and file not in opened
        opened.add(file)
        if tool["failed"] and (is_new or name == "Bash"):
            return self.send(self._session, "PostToolUseFailure", **call, error=tool["output"])
        if is_new:
            response = {"stdout": tool["output"]}
            return self.send(self._session, "PostToolUse", **call, tool_response=response)
        return ""

    def _append(self, role, content):
        record = {
            "type": role,
            "message": {"role": role, "content": content},
            "uuid": f"{next(self._serial):08x}-0000-4000-8000-000000000000",
            "timestamp": datetime.now(UTC).isoformat(),
            "sessionId": self._session,
            "gitBranch": self._branch,
            "cwd": str(self.repository),
        }
        with (self._folder / f"{self._session}.jsonl").open("a", encoding="utf-8") as transcript:
            transcript.write(json.dumps(record) + "\n")
