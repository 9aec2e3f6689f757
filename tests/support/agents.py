"""Stands in for an agent's host: it sends hook events, and calls tools over MCP."""

import json
import os
import subprocess
import sys
import time

from tests.support.commands import hmsync

SHOP = "example.com/acme/shop"
HMSYNC = (sys.executable, "-m", "hmsync")


def checkout(folder, remote="git@example.com:acme/shop.git"):
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/config").write_text(f'[remote "origin"]\n\turl = {remote}\n')
    return folder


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


async def call(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    assert result.is_error == fails, content.text
    return content.text
