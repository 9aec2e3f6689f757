"""What the readers of all hosts have in common."""

import json
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Any, ClassVar

from hmsync.model.exchanges import cleaned
from hmsync.transcripts.actions import action_of
from hmsync.transcripts.turns import Header, TurnBuilder

LINE_BYTES_MAX = 64 * 2**20
TITLE_CHARS_MAX = 200
SUMMARY_CHARS_MAX = 16_000

# Why a line gave nothing. An import counts lines by these.
BOOKKEEPING = "reasoning, picture or bookkeeping"
HOST_TEXT = "text that the agent's host inserted"
SUBAGENT = "a subagent's or the host's own conversation"
UNKNOWN = "line of an unknown kind"

Line = dict[str, Any]
_TEXT_BLOCKS = ("text", "input_text", "output_text")


class BadLine(ValueError):
    """A line of a known kind, with a field that is missing or of the wrong type."""


def iso_time(value: object) -> datetime | None:
    try:
        at = datetime.fromisoformat(str(value))
    except ValueError:
        return None
    return at.astimezone(UTC) if at.tzinfo else at.replace(tzinfo=UTC)


class Reader:
    """Reads one transcript, a line at a time, into `self.turns`."""

    host: ClassVar[str]

    def __init__(
        self,
        header: Header,
        path: Path | None = None,
        time_of: Callable[[object], datetime | None] = iso_time,
    ) -> None:
        self.header = header
        self.path = path
        self.turns = TurnBuilder(self.host, header)
        self._time_of = time_of
        self._title = self._summary = ""
        self._calls: dict[str, tuple[str, Any]] = {}

    @staticmethod
    def recognises(line: Line) -> bool:
        """Whether only this host writes such a line."""
        raise NotImplementedError

    def read(self, line: Line) -> str | None:
        """Returns why the line was skipped, if it was. Raises `BadLine`."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        title = "" if self.header.has_private else cleaned(self._title, TITLE_CHARS_MAX)
        return " ".join(title.split())

    @property
    def summary(self) -> str:
        """What the host's model wrote of the session when its context was last compacted."""
        return "" if self.header.has_private else cleaned(self._summary, SUMMARY_CHARS_MAX)

    def _call(self, id: str, tool: str, given: Any) -> None:
        self._calls[id] = tool, given
        self.turns.act()

    def _result(self, id: str, output: str, failed: bool | None) -> None:
        if call := self._calls.pop(id, None):
            self.turns.act(action_of(*call, output, failed))


def json_lines(file: IO[bytes], offset: int = 0) -> Iterator[tuple[int, Any]]:
    """The offset and value of each line. That of a broken or unfinished line is None."""
    file.seek(offset)
    while line := file.readline(LINE_BYTES_MAX):
        if not line.isspace():
            yield offset, decoded(line)
        offset += len(line)


def decoded(line: bytes) -> Any:
    try:
        return json.loads(line.decode("utf-8-sig", "replace"))
    except (ValueError, RecursionError):
        return None


def text_at(fields: Line, name: str) -> str:
    """A field that is text, or absent."""
    value = fields.get(name)
    if value is None or isinstance(value, str):
        return value or ""
    raise BadLine(f"`{name}` is not text. Correct that field.")


def object_at(fields: Line, name: str) -> Line:
    value = fields.get(name)
    if value is None or isinstance(value, dict):
        return value or {}
    raise BadLine(f"`{name}` is not an object. Correct that field.")


def blocks_of(content: object) -> list[Line]:
    """A message's content, which may be a text, a block, or a list of either."""
    items: list[Any] = (
        content if isinstance(content, list) else [] if content is None else [content]
    )
    if not all(isinstance(item, str | dict) for item in items):
        raise BadLine("`content` is neither text nor a list of blocks. Correct that field.")
    return [{"text": item} if isinstance(item, str) else item for item in items]


def texts_of(content: object) -> list[str]:
    return [
        text
        for block in blocks_of(content)
        if str(block.get("type", "text")).lower() in _TEXT_BLOCKS and not block.get("thought")
        if (text := text_at(block, "text"))
    ]


def text_of(content: object) -> str:
    return "\n\n".join(texts_of(content))
