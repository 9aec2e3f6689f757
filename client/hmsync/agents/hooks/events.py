"""Each host's hook input as one kind of event, and context in the form that the host expects."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from hmsync.agents.hosts.payloads import Fields
from hmsync.agents.hosts.tools import ToolCall, tool_call
from hmsync.model.errors import InvalidInput


class Moment(Enum):
    START = auto()
    PROMPT = auto()
    RECALL = auto()  # a prompt that is to be answered with memories, and not recorded
    FILE = auto()  # a tool has read or changed files, for the first time or not
    FAILURE = auto()  # a command has failed
    TOOL = auto()  # a command has worked; only from a host without a transcript
    SUBAGENT = auto()  # a subagent starts
    REPLY = auto()
    COMPACT = auto()  # the conversation is about to be summarised
    COMPACTED = auto()  # it has been, and `Event.summary` is what the model wrote
    END = auto()
    STATUS = auto()

    @property
    def recalls(self) -> bool:
        return self in (Moment.PROMPT, Moment.RECALL)

    @property
    def may_leave_work(self) -> bool:
        """Whether a checkpoint may be due afterwards, or something may need sending."""
        return self in (Moment.START, Moment.REPLY, Moment.COMPACT, Moment.COMPACTED, Moment.END)


_EVENT_NAMES = {
    Moment.START: "sessionstart",
    Moment.PROMPT: "userpromptsubmit beforeagent beforesubmitprompt pre_user_prompt",
    Moment.RECALL: "recall",
    Moment.TOOL: "posttooluse posttoolusefailure aftertool post_write_code",
    Moment.SUBAGENT: "subagentstart",
    Moment.REPLY: "stop afteragent afteragentresponse post_cascade_response",
    Moment.COMPACT: "precompact precompress",
    Moment.COMPACTED: "postcompact",
    Moment.END: "sessionend",
}
_MOMENTS = {name: moment for moment, names in _EVENT_NAMES.items() for name in names.split()}
_CONTEXT_MOMENTS = frozenset(
    (Moment.START, Moment.PROMPT, Moment.RECALL, Moment.FILE, Moment.FAILURE, Moment.SUBAGENT)
)
# Claude Code's `source` for a prompt that nobody typed.
_AUTOMATIC_SOURCES = ("loop_wakeup", "schedule_wakeup", "system", "poll_event")


@dataclass(frozen=True)
class Dialect:
    """How a host takes context. Past its caps it would show the model a file's path instead."""

    form: str = "text"
    tokens_max: int = 8_000
    bytes_max: int = 9_900  # UTF-8 bytes of all the output, which no count of characters exceeds
    context_moments: frozenset[Moment] = _CONTEXT_MOMENTS
    has_transcript: bool = False  # one that tells what its tools did; else its events do
    folder_variable: str = ""  # names the folder that the session began in


DIALECTS = {
    "claude-code": Dialect("nested", has_transcript=True, folder_variable="CLAUDE_PROJECT_DIR"),
    "codex": Dialect("nested", tokens_max=2_400, bytes_max=9_500, has_transcript=True),
    "gemini": Dialect("nested", has_transcript=True, folder_variable="GEMINI_PROJECT_DIR"),
    "cursor": Dialect("flat"),
    "vscode": Dialect("nested", context_moments=_CONTEXT_MOMENTS - {Moment.PROMPT}),
    "windsurf": Dialect(context_moments=frozenset()),
    "devin": Dialect("nested", folder_variable="DEVIN_PROJECT_DIR"),
    "opencode": Dialect(),
    "pi": Dialect(has_transcript=True),
    "hermes": Dialect(context_moments=frozenset((Moment.START, Moment.RECALL, Moment.PROMPT))),
    "status-line": Dialect(),
}


@dataclass(frozen=True)
class Event:
    host: str
    name: str
    moment: Moment
    session: str
    folder: str  # the project's, which stays the same when the agent changes folder
    cwd: str = ""  # where the agent is now
    transcript: str = ""
    source: str = ""  # of a start: startup, resume, fork, clear or compact
    prompt: str = ""
    reply: str = ""
    title: str = ""  # the host's own name for the session
    summary: str = ""
    agent: str = ""  # the subagent that is starting, or that called the tool
    agent_type: str = ""
    tool: ToolCall | None = None

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.host]

    @property
    def takes_context(self) -> bool:
        """Whether the host would show the model what this hook prints."""
        return self.moment in self.dialect.context_moments

    @property
    def is_resumed(self) -> bool:
        return self.source in ("resume", "fork")

    @property
    def is_from_person(self) -> bool:
        return self.source not in _AUTOMATIC_SOURCES


def parse_event(
    host: str, payload: bytes, environment: Mapping[str, str] | None = None
) -> Event | None:
    """None for an event that hmsync has no use for.

    `environment` holds the hook's variables whose names end in `_PROJECT_DIR`.
    """
    if host not in DIALECTS:
        raise InvalidInput(f"There are no hooks for {host!r}.", f"Use {', '.join(DIALECTS)}.")
    fields, environment = Fields.parse(payload), environment or {}
    if host == "claude-code":  # Other hosts run Claude Code's hooks too.
        if environment.get("DEVIN_PROJECT_DIR"):
            host = "devin"
        elif fields.has("cursor_version") or fields.has("timestamp"):
            return None  # Cursor and VS Code, which send the same event to hooks of their own.
    name = fields.text("hook_event_name", "hookEventName", "agent_action_name")
    moment = Moment.STATUS if host == "status-line" else _MOMENTS.get(name.lower())
    tool = tool_call(name, fields) if moment is Moment.TOOL else None
    if moment is Moment.TOOL:
        moment = _moment_of(tool, DIALECTS[host]) if tool else None
    agent = _one_line(fields.text("agent_id"))
    # A subagent's prompts and replies are not the person's conversation.
    if moment is None or (agent and not tool and moment is not Moment.SUBAGENT):
        return None
    session = fields.text("conversation_id", "trajectory_id", "session_id", "sessionId")
    folder = environment.get(DIALECTS[host].folder_variable) or _folder(fields)
    info = fields.child("tool_info")
    reply = fields.text("last_assistant_message", "prompt_response", "text")
    return Event(
        host=host,
        name=name,
        moment=moment,
        session=_one_line(session),
        folder=folder,
        cwd=fields.text("cwd") or folder,
        transcript=fields.text("transcript_path"),
        source=fields.text("source"),
        prompt=fields.text("prompt") or info.text("user_prompt"),
        reply=reply or info.text("response"),
        title=_one_line(fields.text("session_title")),
        summary=fields.text("compact_summary"),
        agent=agent,
        agent_type=_one_line(fields.text("agent_type")),
        tool=tool,
    )


def render(event: Event, context: str) -> bytes:
    if event.dialect.form == "text":
        return context.encode()
    output: dict[str, Any]
    if event.dialect.form == "flat":
        output = {"continue": True} if event.moment is Moment.PROMPT else {}
        output |= {"additional_context": context} if context else {}
    else:
        inner = {"hookEventName": event.name, "additionalContext": context}
        output = {"hookSpecificOutput": inner} if context else {}
    return json.dumps(output, ensure_ascii=False).encode() if output else b""


def _moment_of(tool: ToolCall, dialect: Dialect) -> Moment | None:
    if tool.failed:
        return Moment.FAILURE
    if tool.files:
        return Moment.FILE
    return None if dialect.has_transcript else Moment.TOOL


def _folder(fields: Fields) -> str:
    root = next(iter(fields.texts("workspace_roots")), "")
    # Cursor writes a Windows folder as /c:/code.
    return (root.removeprefix("/") if root[2:3] == ":" else root) or fields.text("cwd")


def _one_line(text: str) -> str:
    return " ".join(text[:10_000].split())[:200]
