"""Cursor's agent transcripts: a message a line, with no ids and no results of tool calls."""

import re
from datetime import datetime, timedelta, timezone

from hmsync.transcripts.actions import action_of
from hmsync.transcripts.reader import (
    BOOKKEEPING,
    SUBAGENT,
    UNKNOWN,
    Line,
    Reader,
    blocks_of,
    object_at,
    text_at,
    text_of,
)

_TIME = re.compile(r"<timestamp>\w+, ([^<(]{1,40}) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)<")
_HIDDEN_REASONING = "[REDACTED]"


class Cursor(Reader):
    host = "cursor"

    @staticmethod
    def recognises(line: Line) -> bool:
        is_message = line.get("role") in ("user", "assistant") and "type" not in line
        return is_message and isinstance(line.get("message"), dict)

    def read(self, line: Line) -> str | None:
        if not self.recognises(line):
            if "role" in line:
                self.turns.notice(mid_turn=True)
            return BOOKKEEPING if line.get("type") == "turn_ended" else UNKNOWN
        if self.header.is_subagent:
            return SUBAGENT
        blocks = blocks_of(object_at(line, "message").get("content"))
        text = text_of(blocks)
        if line["role"] == "user":
            self.turns.prompt(text, at=_time_in(text))
            return None
        self.turns.say(text.rstrip().removesuffix(_HIDDEN_REASONING))
        for call in (block for block in blocks if block.get("type") == "tool_use"):
            self.turns.act(action_of(text_at(call, "name"), call.get("input"), failed=None))
        return None


def _time_in(prompt: str) -> datetime | None:
    """From `<timestamp>Tuesday, Aug 4, 2026, 3:28 PM (UTC-7)</timestamp>`."""
    if not (found := _TIME.search(prompt)):
        return None
    ahead = timedelta(hours=int(found[3] or 0), minutes=int(found[4] or 0))
    try:
        zone = timezone(-ahead if found[2] == "-" else ahead)
        return datetime.strptime(found[1], "%b %d, %Y, %I:%M %p").replace(tzinfo=zone)
    except ValueError:
        return None
