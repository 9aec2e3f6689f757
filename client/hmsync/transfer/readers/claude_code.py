"""Claude Code transcripts: one JSON object a line, of which few are conversation."""

import re
from collections.abc import Iterator
from functools import partial

import msgspec

from hmsync.transfer.readers.messages import NOT_CONVERSATION, Block, message, spoken
from hmsync.transfer.records import Item, Problem, Reading, Record, Skipped
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded, json_lines, shaped
from hmsync.transfer.times import parse_time

_FROM_THE_HOST = re.compile(
    r"\s*(<(command-(name|message|args)|local-command-\w+|task-notification|bash-\w+)>"
    r"|\[Request interrupted by user)"
)
_HOST_TEXT = Skipped("text that the agent's host inserted")


class _Message(msgspec.Struct):
    content: str | list[Block | str] | None = None
    id: str | None = None


class _Line(msgspec.Struct, rename="camel"):
    type: str
    message: _Message
    uuid: str | None = None
    session_id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    is_api_error_message: bool | None = None


def read(source: Source, reading: Reading) -> Iterator[Item]:
    # One reply spans lines that share its id, so a message is held until the next begins.
    held: Record | None = None
    held_id = None
    for number, value in json_lines(source, live=True):
        for item in guarded(partial(_items, value, number, reading), number):
            if not isinstance(item, Record):
                yield item
                continue
            reply_id = value["message"].get("id") if value["type"] == "assistant" else None
            if held and reply_id and reply_id == held_id:
                held = _joined(held, item)
                continue
            if held:
                yield held
            held, held_id = item, reply_id
    if held:
        yield held


def _joined(first: Record, more: Record) -> Record:
    if first.text.endswith(more.text):
        return first
    return msgspec.structs.replace(first, text=f"{first.text}\n\n{more.text}")


def _items(value: object, number: int, reading: Reading) -> Iterator[Item]:
    if isinstance(value, Problem):
        yield value
        return
    if isinstance(value, dict) and value.get("type") not in ("user", "assistant"):
        yield NOT_CONVERSATION
        return
    line = shaped(value, _Line)
    text = spoken(line.message.content)
    if line.is_meta or line.is_compact_summary or line.is_api_error_message:
        yield _HOST_TEXT
    elif not text:
        yield NOT_CONVERSATION
    elif _FROM_THE_HOST.match(text):
        yield _HOST_TEXT
    else:
        # A resumed session repeats earlier lines under a new session id, so that is no part of it.
        record = message("claude-code", line.uuid or line.session_id, line.type, text)
        record.line, record.session = number, line.session_id
        record.at = parse_time(line.timestamp, reading.dates)
        record.project = reading.project_of(line.cwd) if line.cwd else None
        if line.git_branch:
            record.meta["branch"] = line.git_branch
        if line.is_sidechain:
            record.speaker = "assistant"
            record.meta["subagent"] = True
        yield record
