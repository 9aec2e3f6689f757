"""Stands in for an agent's host: it sends hook events, and calls tools over MCP."""

import json
import os
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime

from hmsync.model.exchanges import split_exchange
from tests.support.commands import hmsync

SHOP = "example.com/acme/shop"
HMSYNC = (sys.executable, "-m", "hmsync")


def checkout(folder, remote="git@example.com:acme/shop.git"):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/config").write_text(f'[remote "origin"]\n\turl = {remote}\n')
    return folder


def switch(folder, branch):
    (folder / ".git/HEAD").write_text(f"ref: refs/heads/{branch}\n")


def exchanges(store):
    """Each prompt and reply, oldest first."""
    return [split_exchange(memory.text) for memory in reversed(store.list(kind="exchange"))]


def run_process(*arguments, input=b"", **environment):
    command = [*HMSYNC, *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, env=os.environ | environment)


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result


class HostSession:
    """One session of a host. Each call returns the context that the hook adds."""

    def __init__(self, folder, host="claude-code", id="one", home=None, as_process=False):
        self.folder, self.host, self.id, self.home = folder, host, id, home
        self.as_process = as_process

    def raw(self, name, **fields):
        event = {"hook_event_name": name, "session_id": self.id, "cwd": str(self.folder)} | fields
        payload = json.dumps(event).encode()
        if self.as_process:
            home = ["--home", self.home] if self.home else []
            done = run_process(*home, "hook", self.host, input=payload)
            code, out, err = done.returncode, done.stdout.decode(), done.stderr.decode()
        else:
            code, out, err = hmsync("hook", self.host, input=payload, home=self.home)
        assert (code, err) == (0, "")
        return out

    def send(self, name, **fields):
        if not (out := self.raw(name, **fields)):
            return ""
        output = json.loads(out)["hookSpecificOutput"]
        assert output["hookEventName"] == name
        return output["additionalContext"]

    def start(self, source="startup"):
        return self.send("SessionStart", source=source)

    def prompt(self, prompt):
        return self.send("UserPromptSubmit", prompt=prompt)

    def reply(self, reply, **fields):
        assert self.raw("Stop", last_assistant_message=reply, **fields) == ""

    def exchange(self, prompt, reply):
        self.prompt(prompt)
        self.reply(reply)

    def end(self):
        assert self.raw("SessionEnd", reason="exit") == ""


class ClaudeSession(HostSession):
    """A session that also keeps a transcript, as Claude Code does."""

    def __init__(self, folder, id="one", branch="main", **options):
        super().__init__(folder, id=id, **options)
        self.branch, self.transcript = branch, folder.parent / f"{id}.jsonl"

    def raw(self, name, **fields):
        return super().raw(name, transcript_path=str(self.transcript), **fields)

    def write(self, role, content=None, **more):
        line = {"type": role, "uuid": str(uuid.uuid4()), "sessionId": self.id}
        line |= {"cwd": str(self.folder), "gitBranch": self.branch}
        line |= {"timestamp": datetime.now(UTC).isoformat()}
        line |= {"message": {"role": role, "content": content}} if content else {}
        with self.transcript.open("a", encoding="utf-8") as file:
            print(json.dumps(line | more), file=file)

    def ask(self, prompt, **fields):
        context = self.send("UserPromptSubmit", prompt=prompt, **fields)
        self.write("user", prompt)
        return context

    def use(self, tool, output="", *, failed=False, **given):
        id = uuid.uuid4().hex
        self.write("assistant", [{"type": "tool_use", "id": id, "name": tool, "input": given}])
        result = {"type": "tool_result", "tool_use_id": id, "content": output, "is_error": failed}
        self.write("user", [result])

    def edit(self, path):
        self.use("Edit", file_path=str(self.folder / path))

    def say(self, text):
        self.write("assistant", [{"type": "text", "text": text}])

    def answer(self, reply):
        self.say(reply)
        self.reply(reply)

    def exchange(self, prompt, reply, changing=()):
        self.ask(prompt)
        for path in changing:
            self.edit(path)
        self.answer(reply)


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert result.is_error == fails, content.text
    return content.text
