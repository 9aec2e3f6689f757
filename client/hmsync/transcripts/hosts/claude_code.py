"""Claude Code: one JSON object a line. Tool results and notices are `user` lines too."""

import re
from contextlib import suppress
from datetime import datetime
from functools import cached_property

from hmsync.transcripts.old_keys import imported_key
from hmsync.transcripts.reader import (
    BOOKKEEPING,
    HOST_TEXT,
    SUBAGENT,
    UNKNOWN,
    BadLine,
    Line,
    Reader,
    blocks_of,
    json_lines,
    object_at,
    text_at,
    text_of,
    texts_of,
)
from hmsync.transcripts.words import agent_words, is_notice

_BOOKKEEPING = frozenset(
    {"system", "progress", "attachment", "queue-operation", "file-history-snapshot", "last-prompt"}
    | {"permission-mode", "mode", "agent-name", "agent-setting", "pr-link", "tag", "worktree-state"}
    | {"api-request", "api-request-blob", "api-request-route", "api-request-shape", "atis-latch"}
    | {"tools-used", "call-started", "cost-state"}
)
_OWN_KINDS = ("queue-operation", "file-history-snapshot", "permission-mode", "ai-title")
_AGENT_ID = re.compile(r"[\w-]{1,100}")
_INTERRUPTED = "[Request interrupted by user"
_REJECTED = "The user doesn't want to proceed with this tool use"
_SAID = re.compile(r"the user said:\n|The user provided the following reason for the rejection:")
_AFTER_SAID = "\n\nNote: The user's next message"
_ANSWER = re.compile(r'"([^"]{1,2000})"="(.{0,20000}?)"(?=, "|\.? |\.?$)', re.S)
_AFTER_SUMMARY = re.compile(
    r"\n(?:If you need specific details from before compaction|(?:Please c|C)ontinue the conversat)"
)


class ClaudeCode(Reader):
    host = "claude-code"
    _is_named = False  # by the person, whose title stands
    _is_scheduled = False  # the next prompt

    @staticmethod
    def recognises(line: Line) -> bool:
        is_message = line.get("type") in ("user", "assistant") and "text" not in line
        if is_message and isinstance(line.get("message"), dict):
            return True
        is_marked = line.keys() & {"parentUuid", "leafUuid"} or line.get("type") in _OWN_KINDS
        return "type" in line and bool(is_marked)

    def read(self, line: Line) -> str | None:
        kind = text_at(line, "type")
        if kind in ("user", "assistant"):
            return self._message(line, kind)
        if kind in ("summary", "ai-title", "custom-title"):
            self._entitle(line)
            return None
        queued = object_at(line, "attachment")
        if queued.get("type") == "queued_command" and not line.get("isSidechain"):
            if queued.get("commandMode", "prompt") != "prompt" or not _is_human(queued):
                return HOST_TEXT
            at = self._time_of(line.get("timestamp"))
            self.turns.interject(text_of(queued.get("prompt")), _id(line), at)
            return None
        if line.get("subtype") == "scheduled_task_fire":
            self._is_scheduled = True
            self.turns.notice(_id(line), self._time_of(line.get("timestamp")))
        return BOOKKEEPING if kind in _BOOKKEEPING else UNKNOWN

    @cached_property
    def _titles(self) -> dict[str, str]:
        """By the last line of the session that each is for, which is often another file's."""
        return {}

    def _entitle(self, line: Line) -> None:
        if named := text_at(line, "customTitle"):
            self._title, self._is_named = named, True
        elif not self._is_named:
            self._title = text_at(line, "aiTitle") or self._title
        self._titles[text_at(line, "leafUuid")] = text_at(line, "summary")

    def _message(self, line: Line, kind: str) -> str | None:
        if not (message := object_at(line, "message")):
            raise BadLine("`message` is missing. Correct that field.")
        blocks, at = blocks_of(message.get("content")), self._time_of(line.get("timestamp"))
        if line.get("isSidechain"):
            self._subagent_tools(line)
            return SUBAGENT
        self._locate(line)
        self._title = self._title or self._titles.get(_id(line), "")
        texts = texts_of(blocks)
        key = texts and imported_key(self.host, _id(line) or line.get("sessionId"), kind, texts)
        if kind == "user":
            return self._user(line, blocks, at, key or "")
        self._is_scheduled = False
        if line.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return HOST_TEXT
        calls = [block for block in blocks if block.get("type") == "tool_use"]
        said = "\n\n".join(texts)
        self.turns.say(said, _id(line), at, message=text_at(message, "id"), key=key or "")
        for call in calls:
            self._call(text_at(call, "id"), text_at(call, "name"), _given(call, line))
        return None if texts or calls else BOOKKEEPING

    def _locate(self, line: Line) -> None:
        session, folder, branch = (text_at(line, n) for n in ("sessionId", "cwd", "gitBranch"))
        if session and session != self.header.session:
            self.header.session, self.header.folder = session, folder
        self.header.folder = self.header.folder or folder
        if branch:
            self.header.branch = "" if branch == "HEAD" else branch

    def _user(self, line: Line, blocks: list[Line], at: datetime | None, key: str) -> str | None:
        text = text_of(blocks)
        if results := [block for block in blocks if block.get("type") == "tool_result"]:
            for result in results:
                self._tool_result(result, _id(line), at)
            self._add_subagent_work(line.get("toolUseResult"))
            if text and self.turns.current:
                self.turns.interject(text, _id(line), at)
            return None
        if line.get("isCompactSummary"):
            summary = agent_words(text.partition("\n")[2] or text)
            self._summary = _AFTER_SUMMARY.split(summary.split("Summary:\n", 1)[-1])[0]
        elif text.startswith(_INTERRUPTED):
            self.turns.stop()
        elif self._is_scheduled:
            self._is_scheduled = False
        elif line.get("isMeta") or not _is_human(line):
            self.turns.notice(_id(line), at, mid_turn=bool(line.get("isMeta")))
        else:
            self.turns.prompt(text, _id(line), at, key)
            return HOST_TEXT if is_notice(text) else None
        return HOST_TEXT

    def _add_subagent_work(self, result: object) -> None:
        """What a subagent changed and ran is in a transcript of its own, beside the session's."""
        agent = result.get("agentId") if isinstance(result, dict) else None
        if not (self.path and isinstance(agent, str) and _AGENT_ID.fullmatch(agent)):
            return
        path = self.path.with_suffix("") / "subagents" / f"agent-{agent}.jsonl"
        if not path.is_file():
            return
        with path.open("rb") as file:
            for _, line in json_lines(file):
                with suppress(BadLine):
                    self._subagent_tools(line if isinstance(line, dict) else {})

    def _subagent_tools(self, line: Line) -> None:
        for block in blocks_of(object_at(line, "message").get("content")):
            if block.get("type") == "tool_use":
                self._calls[text_at(block, "id")] = text_at(block, "name"), _given(block, line)
            elif block.get("type") == "tool_result":
                output, failed = text_of(block.get("content")), bool(block.get("is_error"))
                self._result(text_at(block, "tool_use_id"), output, failed)

    def _tool_result(self, result: Line, id: str, at: datetime | None) -> None:
        call, output = text_at(result, "tool_use_id"), text_of(result.get("content"))
        tool, given = self._calls.get(call, ("", None))
        self._result(call, output, bool(result.get("is_error")))
        if output.startswith(_REJECTED):
            if said := "".join(_SAID.split(output, maxsplit=1)[1:]):
                self.turns.interject(said.partition(_AFTER_SAID)[0], id, at)
        elif tool == "AskUserQuestion":
            offered = _labels(given)
            for question, answer in _ANSWER.findall(output):
                # A choice from the agent's menu is in the agent's words.
                is_chosen = answer in offered or set(answer.split(", ")) <= offered
                self.turns.remark(f"{question} (Chosen: {answer})" if is_chosen else question)
                if not is_chosen:
                    self.turns.interject(answer, id, at)


def _id(line: Line) -> str:
    """A resumed session repeats earlier lines under a new session id, so that is no part of it."""
    return text_at(line, "uuid")


def _given(call: Line, line: Line) -> Line:
    """With the folder that the shell is in, which a `cd` changes for later commands too."""
    given = call.get("input")
    return {"cwd": line.get("cwd")} | (given if isinstance(given, dict) else {"command": given})


def _is_human(fields: Line) -> bool:
    origin = fields.get("origin") or fields.get("turnOrigin") or "human"
    kind = origin.get("kind") if isinstance(origin, dict) else origin
    return kind in ("human", "user", "sdk") and not fields.get("isMeta")


def _labels(given: object) -> set[str]:
    questions = blocks_of(given.get("questions")) if isinstance(given, dict) else []
    options = (option for question in questions for option in blocks_of(question.get("options")))
    return {text_at(option, "label") for option in options}
