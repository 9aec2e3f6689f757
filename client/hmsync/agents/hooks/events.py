"""Each host's hook input as one kind of event, and context in the form that the host expects."""

import json
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from hmsync.agents.hooks.entry import INPUT_BYTES_MAX
from hmsync.model.errors import InvalidInput


class Moment(Enum):
    START = auto()
    PROMPT = auto()
    RECALL = auto()  # a prompt that is to be answered with memories, and not recorded
    REPLY = auto()
    COMPACT = auto()
    END = auto()
    STATUS = auto()

    @property
    def recalls(self) -> bool:
        return self in (Moment.PROMPT, Moment.RECALL)

    @property
    def may_leave_work(self) -> bool:
        """Whether a checkpoint may be due afterwards, or something may need sending."""
        return not self.recalls and self is not Moment.STATUS


_MOMENTS = {
    "sessionstart": Moment.START,
    **dict.fromkeys(("userpromptsubmit", "beforeagent", "beforesubmitprompt"), Moment.PROMPT),
    "recall": Moment.RECALL,
    **dict.fromkeys(("stop", "afteragent", "afteragentresponse"), Moment.REPLY),
    **dict.fromkeys(("precompact", "precompress"), Moment.COMPACT),
    "sessionend": Moment.END,
}


@dataclass(frozen=True)
class Dialect:
    """How a host takes context. Past its caps it would show the model a file's path instead."""

    form: str = "text"
    tokens_max: int = 8_000
    bytes_max: int = 9_900  # UTF-8 bytes of all the output, which no count of characters exceeds
    takes_prompt_context: bool = True


DIALECTS = {
    "claude-code": Dialect("nested"),
    "codex": Dialect("nested", tokens_max=2_400, bytes_max=9_500),
    "gemini": Dialect("nested"),
    "cursor": Dialect("flat", takes_prompt_context=False),
    "opencode": Dialect(),
    "pi": Dialect(),
    "hermes": Dialect(),
    "status-line": Dialect(),
}


@dataclass(frozen=True)
class Event:
    host: str
    name: str
    moment: Moment
    session: str
    folder: str
    prompt: str
    reply: str
    transcript: str
    is_resumed: bool

    @property
    def dialect(self) -> Dialect:
        return DIALECTS[self.host]


def parse_event(host: str, payload: bytes) -> Event | None:
    """None for an event that hmsync has no use for."""
    if host not in DIALECTS:
        raise InvalidInput(f"There are no hooks for {host!r}.", f"Use {', '.join(DIALECTS)}.")
    fields = _fields(payload)
    name = _text(fields, "hook_event_name")
    moment = Moment.STATUS if host == "status-line" else _MOMENTS.get(name.lower())
    # Cursor also runs Claude Code's hooks, and a subagent's turns are not the user's.
    is_echo = host == "claude-code" and "cursor_version" in fields
    if moment is None or is_echo or fields.get("agent_id"):
        return None
    return Event(
        host=host,
        name=name,
        moment=moment,
        session=" ".join(_text(fields, "conversation_id", "session_id").split())[:200],
        folder=_folder(fields),
        prompt=_text(fields, "prompt"),
        reply=_text(fields, "last_assistant_message", "prompt_response", "text"),
        transcript=_text(fields, "transcript_path"),
        is_resumed=fields.get("source") in ("resume", "fork"),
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


def _fields(payload: bytes) -> dict[str, Any]:
    if len(payload) > INPUT_BYTES_MAX:
        raise InvalidInput("The event is over 64 MiB.", "Send less text.")
    try:
        fields = json.loads(payload.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise InvalidInput("The event is not a JSON object.", "Send one on standard input.")
    return fields


def _text(fields: dict[str, Any], *names: str) -> str:
    """The first of the fields that holds text, less what cannot be stored."""
    text = next((v for v in map(fields.get, names) if v and isinstance(v, str)), "")
    return text.encode("utf-8", "replace").decode().replace("\0", "")


def _folder(fields: dict[str, Any]) -> str:
    match fields:
        case {"workspace_roots": [str(root), *_]}:
            # Cursor writes a Windows folder as /c:/code.
            return root.removeprefix("/") if root[2:3] == ":" else root
        case _:
            return _text(fields, "cwd")
