"""Reads the few fields that hmsync needs from a hook's JSON, and builds nothing for the rest.

An event can hold a tool's whole output. Built as Python objects, 60 MB of it could take 1.6 GB.
"""

import json

import msgspec

from hmsync.model.errors import InvalidInput

INPUT_BYTES_MAX = 64 * 1024 * 1024
# A list or object with more members than this is a tool's data, not an event's fields.
_MEMBERS_MAX = 10_000
_NAMES = """
    hook_event_name hookEventName agent_action_name session_id sessionId conversation_id
    trajectory_id agent_id agent_type cwd workspace_roots cursor_version timestamp transcript_path
    source prompt user_prompt last_assistant_message prompt_response response text session_title
    compact_summary tool_name tool_input tool_info tool_response tool_output is_interrupt error
    error_message output llmContent returnDisplay stdout stderr exitCode exit_code command
    input patch patchText file_path filePath notebook_path path files
""".split()  # noqa: SIM905
_Object = msgspec.defstruct("_Object", [(name, msgspec.Raw, msgspec.Raw()) for name in _NAMES])

# JavaScript can cut text in the middle of an emoji, and msgspec refuses the half that is left. So
# it is shown each `\u` escape as `\/` and a byte that UTF-8 never uses, and `_load` puts it back.
_ESCAPE, _HIDDEN_ESCAPE = b"\\u", b"\\/\xff"
_NOT_JSON = ("The event is not a JSON object.", "Send one on standard input.")


class Fields:
    """A JSON object. A field that is missing, or of another type than asked for, is empty."""

    def __init__(self, values: msgspec.Struct | None = None) -> None:
        self._values = values or _Object()

    @classmethod
    def parse(cls, payload: bytes) -> "Fields":
        if len(payload) > INPUT_BYTES_MAX:
            raise InvalidInput("The event is over 64 MiB.", "Send less text.")
        if (values := _decode(payload.removeprefix(b"\xef\xbb\xbf"))) is None:
            raise InvalidInput(*_NOT_JSON)
        return cls(values)

    def has(self, name: str) -> bool:
        return self._raw(name)[:5] not in (b"", b"null", b"false")

    def text(self, *names: str) -> str:
        """The first of the fields that holds text."""
        found = (raw for raw in map(self._raw, names) if raw[:1] == b'"' and len(raw) > 2)
        return next((_load(raw) for raw in found), "")

    def texts(self, name: str) -> list[str]:
        raw = self._raw(name)
        if raw[:1] != b"[" or sum(map(raw.count, (b",", b"[", b"{"))) > _MEMBERS_MAX:
            return []
        items = msgspec.json.decode(raw, type=list[msgspec.Raw])
        return [_load(item) for item in map(bytes, items) if item[:1] == b'"']

    def number(self, *names: str) -> int | None:
        found = (self._raw(name)[:12] for name in names)
        return next((int(raw) for raw in found if raw.removeprefix(b"-").isdigit()), None)

    def child(self, *names: str) -> "Fields":
        """The first of the fields that holds an object. Cursor sends some as JSON in a string."""
        for name in names:
            if (raw := self._raw(name))[:1] == b"{":
                return Fields(_decode(raw))
            if raw[:2] == b'"{':
                return Fields(_decode(self.text(name).encode()))
        return Fields()

    def _raw(self, name: str) -> bytes:
        return bytes(getattr(self._values, name))


def _decode(payload: bytes) -> msgspec.Struct | None:
    try:
        return msgspec.json.decode(payload.replace(_ESCAPE, _HIDDEN_ESCAPE), type=_Object)
    except (ValueError, RecursionError):
        return None


def _load(raw: bytes) -> str:
    """A JSON string, less what cannot be stored."""
    restored = raw.replace(_HIDDEN_ESCAPE, _ESCAPE)
    try:
        text: str = json.loads(restored.decode("utf-8", "replace"))
    except ValueError:
        raise InvalidInput(*_NOT_JSON) from None
    return text.encode("utf-8", "replace").decode().replace("\0", "")
