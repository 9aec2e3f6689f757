"""Gemini CLI: once one JSON document with `messages`, now a header and then a message a line.

A message is written again, under its id, whenever one of its tool calls moves on.
"""

import re
from functools import cached_property

from hmsync.transcripts.actions import action_of
from hmsync.transcripts.old_keys import json_key
from hmsync.transcripts.reader import (
    BOOKKEEPING,
    HOST_TEXT,
    SUBAGENT,
    UNKNOWN,
    Line,
    Reader,
    blocks_of,
    object_at,
    text_at,
    text_of,
    texts_of,
)

_EXIT_CODE = re.compile(r"^Exit Code: (-?\d+)", re.M)
_FRAME = re.compile(
    r"^(?:Output: |(?:Command|Directory|Exit Code|Signal|Background PIDs|Process Group PGID): .*"
    r"|Error: \(none\)|</?untrusted_context>)",
    re.M,
)


class Gemini(Reader):
    host = "gemini"

    @staticmethod
    def recognises(line: Line) -> bool:
        return {"sessionId", "projectHash"} <= line.keys()

    def read(self, line: Line) -> str | None:
        if self.recognises(line):
            self.header.session = text_at(line, "sessionId")
            self.header.is_subagent = line.get("kind") == "subagent"
        if "type" in line:
            return self._message(line)
        fields = object_at(line, "$set") or line
        self._title = text_at(fields, "summary") or self._title
        # Later lists of messages repeat those that have been read.
        if self.turns.current is None:
            for message in blocks_of(fields.get("messages")):
                self._message(message)
        return None if self.recognises(line) else BOOKKEEPING

    @cached_property
    def _seen(self) -> set[str]:
        return set()

    def _is_new(self, id: str) -> bool:
        is_new = not id or id not in self._seen
        self._seen.add(id)
        return is_new

    def _message(self, message: Line) -> str | None:
        kind, name = message.get("type"), str(message.get("id") or "")
        id, at = name and f"{self.header.session}/{name}", self._time_of(message.get("timestamp"))
        if self.header.is_subagent:
            return SUBAGENT
        if kind not in ("user", "gemini"):
            return HOST_TEXT if kind in ("info", "warning", "error") else UNKNOWN
        text = text_of(message.get("displayContent") or message.get("content"))
        if text and self._is_new(id):
            content = message.get("content")
            texts = content if isinstance(content, str) else texts_of(content)
            key = json_key(message.get("id"), at, texts)
            (self.turns.prompt if kind == "user" else self.turns.say)(text, id, at, key=key)
        for call in blocks_of(message.get("toolCalls")):
            status = text_at(call, "status").lower()
            if status in ("success", "error", "cancelled") and self._is_new(text_at(call, "id")):
                output = _output(call)
                failed = status == "error" or _EXIT_CODE.findall(output)[-1:] not in ([], ["0"])
                action = action_of(
                    text_at(call, "name"), call.get("args"), _FRAME.sub("", output), failed
                )
                self.turns.act(None if status == "cancelled" else action)
        return None


def _output(call: Line) -> str:
    for part in blocks_of(call.get("result")):
        match part:
            case {"functionResponse": {"response": {"output": str(text)} | {"error": str(text)}}}:
                return text
    return ""
