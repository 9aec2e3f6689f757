"""Codex rollouts. The conversation is in `event_msg` lines, which have had two shapes."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import msgspec

from hmsync.model.projects import project_of_remote
from hmsync.transfer.readers.messages import NOT_CONVERSATION, Block, message, spoken
from hmsync.transfer.records import Item, Problem, Reading
from hmsync.transfer.sources import Source
from hmsync.transfer.streams import guarded, json_lines, shaped
from hmsync.transfer.times import parse_time

_SPEAKERS = {
    "user_message": "user",
    "agent_message": "assistant",
    "UserMessage": "user",
    "AgentMessage": "assistant",
}


class _Line(msgspec.Struct):
    type: str = ""
    payload: Any = None
    timestamp: str | float | None = None


class _Git(msgspec.Struct):
    repository_url: str | None = None


class _Session(msgspec.Struct):
    id: str | None = None
    cwd: str | None = None
    git: _Git | None = None


class _Event(msgspec.Struct):
    type: str = ""
    item: dict[str, Any] | None = None


class _Said(msgspec.Struct):
    message: str | None = None
    content: str | list[Block | str] | None = None


def read(source: Source, reading: Reading) -> Iterator[Item]:
    rollout = _Rollout(reading)
    for number, value in json_lines(source, live=True):
        if isinstance(value, Problem):
            yield value
        else:
            yield from guarded(partial(rollout.items, value, number), number)


class _Rollout:
    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        self._session: str | None = None
        self._project: str | None = None
        self._previous = ("", "", False)

    def items(self, value: object, number: int) -> Iterator[Item]:
        line = shaped(value, _Line)
        if line.type == "session_meta":
            self._begin(shaped(line.payload, _Session))
        said = self._said(line.payload) if line.type == "event_msg" else None
        if said is None:
            yield NOT_CONVERSATION
            return
        at = parse_time(line.timestamp, self._reading.dates)
        record = message("codex", (self._session, at and at.isoformat()), *said)
        record.line, record.at = number, at
        record.session, record.project = self._session, self._project
        yield record

    def _begin(self, session: _Session) -> None:
        remote = session.git and session.git.repository_url
        self._session = session.id
        self._project = project_of_remote(remote) if remote else None
        if self._project is None and session.cwd:
            self._project = self._reading.project_of(session.cwd)

    def _said(self, payload: dict[str, Any]) -> tuple[str, str] | None:
        event = shaped(payload, _Event)
        is_item = event.type == "item_completed"
        body = (event.item or {}) if is_item else payload
        speaker = _SPEAKERS.get(str(body.get("type")))
        if speaker is None:
            return None
        said = shaped(body, _Said)
        text = spoken(said.message or said.content)
        # A version between the two shapes may write one message in both.
        if not text or self._previous == (speaker, text, not is_item):
            return None
        self._previous = (speaker, text, is_item)
        return speaker, text
