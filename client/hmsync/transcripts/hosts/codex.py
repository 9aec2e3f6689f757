"""Codex rollouts.

Lines are `{timestamp, type, payload}`. The conversation is in `event_msg` lines, which have had two
shapes, and tool calls are in `response_item` lines. Until September 2025 a rollout was a header and
then bare response items, with the conversation among them.
"""

import json
import re
from datetime import datetime, timedelta
from typing import Any

from hmsync.transcripts.actions import Action, action_of
from hmsync.transcripts.old_keys import imported_key
from hmsync.transcripts.reader import (
    BOOKKEEPING,
    HOST_TEXT,
    SUBAGENT,
    UNKNOWN,
    Line,
    Reader,
    object_at,
    text_at,
    text_of,
    texts_of,
)
from hmsync.transcripts.words import between

FORKED = "history that a fork copied; import the session that it came from"

_SPEAKERS = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}
_KINDS = ("session_meta", "event_msg", "response_item", "turn_context", "compacted")
_EXIT_CODE = re.compile(r"^(?:Exit code:|Process exited with code) (-?\d+)", re.M)
_STILL_RUNNING = re.compile(r"^Process running with session ID (\d+)", re.M)
_REFUSED = re.compile(r"apply_patch verification failed|[\w ]{0,30}(?:rejected|aborted) by user")
_OLD_FOLDER = re.compile(r"Current working directory: (.+)")
_UUID_7 = re.compile(r"([0-9a-f]{8})-([0-9a-f]{4})-7")
# A fork writes all of its parent's lines at once, under new times.
_COPYING_PAUSE_MAX = timedelta(seconds=1)


class Codex(Reader):
    host = "codex"
    _previous = ("", "", False)  # speaker, text, and whether it came as an item
    _is_new_task = False
    _started_at: datetime | None = None
    _copied_at: datetime | None = None  # of the last line, while a fork's copy lasts

    @staticmethod
    def recognises(line: Line) -> bool:
        if line.get("type") in _KINDS:
            return isinstance(line.get("payload"), dict)
        return _is_old_header(line) or line.get("record_type") == "state"

    def read(self, line: Line) -> str | None:
        kind, payload = text_at(line, "type"), object_at(line, "payload")
        at = self._time_of(line.get("timestamp"))
        if self._copied_at and self._is_copied(payload, at):
            return FORKED
        if kind == "session_meta" or _is_old_header(line):
            self._begin(payload or line, at)
        elif self.header.is_subagent:
            return SUBAGENT
        elif kind == "event_msg":
            return self._event(payload, at)
        elif kind == "compacted":
            self._summary = text_at(payload, "message") or self._summary
        elif kind == "message":
            return self._old_message(line)
        elif kind == "response_item" or "call_id" in line:
            return self._tool(payload or line, at)
        else:
            return (
                BOOKKEEPING if kind in ("turn_context", "world_state", "reasoning", "") else UNKNOWN
            )
        return None

    def _begin(self, meta: Line, at: datetime | None) -> None:
        header, git, source = self.header, object_at(meta, "git"), meta.get("source")
        self.turns.finish()
        header.session, header.folder = text_at(meta, "id"), text_at(meta, "cwd")
        header.remote, header.branch = text_at(git, "repository_url"), text_at(git, "branch")
        header.is_subagent = isinstance(source, dict) and not {"subagent", "internal"}.isdisjoint(
            source
        )
        self._started_at = at
        self._copied_at = at if meta.get("forked_from_id") else None

    def _is_copied(self, payload: Line, at: datetime | None) -> bool:
        """A turn's id holds the time at which it really began. Without one, a pause must tell."""
        assert self._copied_at is not None
        turn, fork = _minted(text_at(payload, "turn_id")), _minted(self.header.session)
        is_own = turn >= fork if turn and fork else at and at - self._copied_at > _COPYING_PAUSE_MAX
        self._copied_at = None if is_own else at or self._copied_at
        return not is_own

    def _event(self, payload: Line, at: datetime | None) -> str | None:
        is_item = payload.get("type") == "item_completed"
        body = object_at(payload, "item") if is_item else payload
        match kind := text_at(body, "type"):
            case _ if kind in _SPEAKERS:
                return self._said(_SPEAKERS[kind], body, at, is_item)
            case "task_started" | "turn_started":
                self.header.in_task = self._is_new_task = True
            case "task_complete" | "turn_complete" | "turn_aborted":
                self.header.in_task = False
                self.turns.stop()
            case "thread_name_updated":
                self._title = text_at(body, "thread_name")
            case "CommandExecution":
                self._begin_unasked_task(at)
                self._calls.pop(text_at(body, "id"), None)
                failed = bool(code) if (code := body.get("exit_code")) is not None else None
                given = {"command": _decoded(body.get("command")), "cwd": body.get("cwd")}
                self.turns.act(
                    action_of("shell", given, text_at(body, "aggregated_output"), failed)
                )
            case "FileChange" if body.get("status") not in ("failed", "declined"):
                self._calls.pop(text_at(body, "id"), None)
                self.turns.act(Action(changed=list(object_at(body, "changes"))))
            case _:
                return BOOKKEEPING
        return None

    def _said(self, speaker: str, body: Line, at: datetime | None, is_item: bool) -> str | None:
        texts = texts_of(body.get("message") or body.get("content"))
        text = "\n\n".join(texts)
        # A version between the two shapes may write one message in both.
        if self._previous == (speaker, text, not is_item):
            return BOOKKEEPING
        self._previous = (speaker, text, is_item)
        identity = (self.header.session or None, at and at.isoformat())
        id, key = str(identity) if at else "", imported_key(self.host, identity, speaker, texts)
        if speaker == "assistant":
            self._begin_unasked_task(at)
            self.turns.say(text, id, at, key=key)
        elif self.header.in_task and self.turns.current and not self._is_new_task:
            self.turns.interject(text, id, at)
        else:
            self.turns.prompt(text, id, at, key)
        self._is_new_task = False
        return None

    def _begin_unasked_task(self, at: datetime | None) -> None:
        """Work in a task that began with no prompt is not the last prompt's."""
        if self._is_new_task:
            self.turns.notice(f"{self.header.session}/{at}" if at else "", at)
        self._is_new_task = False

    def _old_message(self, line: Line) -> str | None:
        text = text_of(line.get("content"))
        if line.get("role") == "assistant":
            self.turns.say(text, at=self._started_at)
        elif (context := between(text, "environment_context")) is not None:
            folder = between(context, "cwd") or "".join(_OLD_FOLDER.findall(context)[:1])
            self.header.folder = self.header.folder or folder
            return HOST_TEXT
        elif line.get("role") == "user":
            self.turns.prompt(text, at=self._started_at)
        return None

    def _tool(self, item: Line, at: datetime | None) -> str | None:
        kind, id = text_at(item, "type"), text_at(item, "call_id")
        if kind.endswith("_call_output"):
            self._output(id, item.get("output"))
        elif kind.endswith("_call"):
            self._begin_unasked_task(at)
            given = _decoded(item.get("arguments")) or item.get("input") or item.get("action")
            tool = text_at(item, "name") or kind.removesuffix("_call")
            # A command that runs long is polled, and its result comes with the last poll.
            polled = given.get("session_id") if isinstance(given, dict) else None
            self._call(id, *self._calls.pop(str(polled), (tool, given)))
        else:
            return BOOKKEEPING
        return None

    def _output(self, id: str, output: Any) -> None:
        match _decoded(output):
            case {"output": str(text), "metadata": {"exit_code": code}}:
                self._result(id, text, bool(code))
                return
        text = output.get("content", "") if isinstance(output, dict) else output
        banner, found, rest = text_of(text).partition("\nOutput:\n")
        if (running := _STILL_RUNNING.search(banner)) and id in self._calls:
            self._calls[running[1]] = self._calls.pop(id)
        elif _REFUSED.match(banner):
            self._calls.pop(id, None)
        else:
            code = _EXIT_CODE.search(banner)
            self._result(id, rest if found else banner, code[1] != "0" if code else None)


def _is_old_header(line: Line) -> bool:
    return (
        {"id", "timestamp", "instructions"}
        <= line.keys()
        <= {"id", "timestamp", "instructions", "git"}
    )


def _minted(id: str) -> int:
    found = _UUID_7.match(id)
    return int(found[1] + found[2], 16) if found else 0


def _decoded(value: Any) -> Any:
    """Arguments and results are often JSON inside a string."""
    try:
        return json.loads(value) if isinstance(value, str) and value[:1] in "[{" else value
    except (ValueError, RecursionError):
        return value
