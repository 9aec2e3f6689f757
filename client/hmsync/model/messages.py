"""Reads a chat's messages, in the shapes that model APIs and agent frameworks use."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, NamedTuple

from hmsync.model.errors import InvalidInput
from hmsync.model.redaction import is_off_the_record, redact, without_private

MESSAGES_MAX = 100_000
USER, ASSISTANT = "user", "assistant"
_SPEAKERS = {
    "user": USER,
    "human": USER,
    "assistant": ASSISTANT,
    "ai": ASSISTANT,
    "model": ASSISTANT,
}
# The application's own instructions and its tools' output, which nobody said.
_SKIPPED_ROLES = (
    *("system", "developer", "tool", "function"),
    *("function_call", "function_call_output", "reasoning"),  # items of OpenAI's Responses API
)
_TEXT_PARTS = (None, "text", "input_text", "output_text")
_SHAPE = 'Pass a list like [{"role": "user", "content": "..."}].'


class Message(NamedTuple):
    position: int  # in the list that was given
    speaker: str
    text: str


def read_messages(messages: Iterable[Any]) -> Iterator[Message]:
    """What the person and the assistant said, without credentials or private text.

    A message that is off the record is left out, with the answers to it.
    """
    is_withholding = False
    if isinstance(messages, str | bytes | Mapping) or not isinstance(messages, Iterable):
        raise InvalidInput("`messages` is not a list of messages.", _SHAPE, "messages")
    for position, message in enumerate(islice(messages, MESSAGES_MAX + 1)):
        if position == MESSAGES_MAX:
            problem = f"One call adds at most {MESSAGES_MAX:,} messages."
            raise InvalidInput(problem, "Add them in batches.", "messages")
        if isinstance(message, tuple | list) and len(message) == 2:
            message = {"role": message[0], "content": message[1]}
        role = _field(message, "role") or _field(message, "type")
        if role in _SKIPPED_ROLES:
            continue
        if not isinstance(role, str) or role not in _SPEAKERS:
            raise _refusal(position, "role", "it is not user, assistant, system or tool")
        whole, speaker = _text(message, position).strip(), _SPEAKERS[role]
        text = redact(without_private(whole)).strip()
        if whole and speaker == USER:
            is_withholding = not text or is_off_the_record(text)
        if text and not is_withholding:
            name = _field(message, "name")
            yield Message(position, name if name and speaker == USER else speaker, text)


def _text(message: object, position: int) -> str:
    content = _field(message, "content")
    if content is None and (_field(message, "tool_calls") or _has(message, "content")):
        return ""
    if not isinstance(content, str | list):
        raise _refusal(position, "content", "it is neither text nor a list of parts")
    parts = [
        part if isinstance(part, str) else _field(part, "text")
        for part in ([content] if isinstance(content, str) else content)
        if _field(part, "type") in _TEXT_PARTS
    ]
    return "\n".join(part for part in parts if isinstance(part, str))


def _field(value: object, name: str) -> Any:
    return value.get(name) if isinstance(value, Mapping) else getattr(value, name, None)


def _has(value: object, name: str) -> bool:
    return name in value if isinstance(value, Mapping) else hasattr(value, name)


def _refusal(position: int, field: str, why: str) -> InvalidInput:
    problem = f"Nothing was added, because of the `{field}` of message {position + 1}: {why}."
    refusal = InvalidInput(problem, _SHAPE, field)
    refusal.item = position
    return refusal
