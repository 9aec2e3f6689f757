"""Claude.ai's export: an array of conversations, each a list of messages."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from hmsync.transfer.readers.messages import (
    NOT_CONVERSATION,
    Block,
    conversations,
    message,
    spoken,
)
from hmsync.transfer.records import Item, Reading, Skipped, shaped
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded
from hmsync.transfer.times import parse_time

_ATTACHED = Skipped("file attached to a message")


class _Message(msgspec.Struct):
    sender: str
    uuid: str | None = None
    text: str | None = None
    content: str | list[Block | str] | None = None
    created_at: str | float | None = None
    attachments: list[Any] | None = None


class _Conversation(msgspec.Struct):
    chat_messages: list[Any]
    uuid: str | None = None
    name: str | None = None
    created_at: str | float | None = None


def read(source: Source, reading: Reading) -> Iterator[Item]:
    return conversations(source, partial(_conversation, reading))


def _conversation(reading: Reading, value: object, line: int, name: str) -> Iterator[Item]:
    conversation = shaped(value, _Conversation)
    for index in range(len(conversation.chat_messages)):
        read_message = partial(_message, conversation, index, line, reading)
        yield from guarded(read_message, line, f"{name}, message {index + 1}")


def _message(
    conversation: _Conversation, index: int, line: int, reading: Reading
) -> Iterator[Item]:
    said = shaped(conversation.chat_messages[index], _Message)
    yield from (_ATTACHED for _ in said.attachments or [])
    text = spoken(said.content) or spoken(said.text)
    if not text:
        yield NOT_CONVERSATION
        return
    speaker = "user" if said.sender == "human" else said.sender
    record = message("claude-ai", (conversation.uuid, said.uuid or index), speaker, text)
    record.line, record.session = line, conversation.uuid
    record.at = parse_time(said.created_at or conversation.created_at, reading.dates)
    if conversation.name:
        record.meta["conversation"] = conversation.name
    yield record
