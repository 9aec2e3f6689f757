"""ChatGPT's export: each conversation is a tree of messages, of which one branch was kept."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from hmsync.transfer.errors import Unreadable
from hmsync.transfer.readers.messages import NOT_CONVERSATION, conversations, message
from hmsync.transfer.records import Item, Reading, Skipped, shaped
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded
from hmsync.transfer.times import parse_time

_OTHER_BRANCH = Skipped("message that was edited away or regenerated")
_UNSPOKEN = ("user_editable_context", "model_editable_context", "thoughts", "reasoning_recap")


class _Author(msgspec.Struct):
    role: str


class _Content(msgspec.Struct):
    content_type: str = "text"
    parts: list[Any] | None = None
    text: str | None = None


class _Message(msgspec.Struct):
    author: _Author
    content: _Content | None = None
    create_time: str | float | None = None
    recipient: str | None = None
    metadata: dict[str, Any] | None = None


class _Node(msgspec.Struct):
    parent: str | None = None
    message: Any = None


class _Conversation(msgspec.Struct):
    mapping: dict[str, _Node]
    id: str | None = None
    conversation_id: str | None = None
    title: str | None = None
    create_time: str | float | None = None
    current_node: str | None = None


def read(source: Source, reading: Reading) -> Iterator[Item]:
    return conversations(source, partial(_conversation, reading))


def _conversation(reading: Reading, value: object, line: int, name: str) -> Iterator[Item]:
    conversation = shaped(value, _Conversation)
    branch = _kept_branch(conversation)
    for node_id in branch:
        if conversation.mapping[node_id].message is not None:
            read_node = partial(_message, conversation, node_id, line, reading)
            yield from guarded(read_node, line, f"{name}, message {node_id}")
    for node_id in conversation.mapping.keys() - branch:
        if conversation.mapping[node_id].message is not None:
            yield _OTHER_BRANCH


def _kept_branch(conversation: _Conversation) -> list[str]:
    nodes = conversation.mapping
    node_id = conversation.current_node
    if node_id not in nodes:
        parents = {node.parent for node in nodes.values()}
        node_id = next((leaf for leaf in reversed(nodes) if leaf not in parents), None)
    branch: list[str] = []
    while node_id is not None and node_id in nodes:
        if len(branch) == len(nodes):
            raise Unreadable("Its messages are each other's parents. Export it again.")
        branch.append(node_id)
        node_id = nodes[node_id].parent
    return branch[::-1]


def _message(
    conversation: _Conversation, node_id: str, line: int, reading: Reading
) -> Iterator[Item]:
    said = shaped(conversation.mapping[node_id].message, _Message)
    text = _shown_text(said)
    if not text:
        yield NOT_CONVERSATION
        return
    session = conversation.id or conversation.conversation_id
    record = message("chatgpt", (session, node_id), said.author.role, text)
    record.line, record.session = line, session
    record.at = parse_time(said.create_time or conversation.create_time, reading.dates)
    if conversation.title:
        record.meta["conversation"] = conversation.title
    yield record


def _shown_text(said: _Message) -> str:
    if (
        said.content is None
        or said.content.content_type in _UNSPOKEN
        or said.author.role not in ("user", "assistant")
        or said.recipient not in (None, "all")
        or (said.metadata or {}).get("is_visually_hidden_from_conversation")
    ):
        return ""
    # A part that is an object is a picture, or speech with its transcription in `text`.
    parts = said.content.parts or [said.content.text]
    texts = (part.get("text") if isinstance(part, dict) else part for part in parts)
    return "\n\n".join(text.strip() for text in texts if isinstance(text, str) and text.strip())
