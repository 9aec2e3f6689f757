"""Pi: a header, then one entry a line. A fork copies its parent's entries with their ids."""

from hmsync.transcripts.reader import (
    BOOKKEEPING,
    HOST_TEXT,
    UNKNOWN,
    Line,
    Reader,
    blocks_of,
    object_at,
    text_at,
    text_of,
)

_BOOKKEEPING = ("model_change", "thinking_level_change", "branch_summary", "custom", "label")
_HOST_ROLES = (None, "system", "custom", "hookMessage", "bashExecution")


class Pi(Reader):
    host = "pi"
    _is_working = False  # so a message from the person steers the turn

    @staticmethod
    def recognises(line: Line) -> bool:
        return line.get("type") == "session" and {"id", "cwd"} <= line.keys()

    def read(self, line: Line) -> str | None:
        match kind := text_at(line, "type"):
            case "session":
                self.header.session, self.header.folder = text_at(line, "id"), text_at(line, "cwd")
            case "message":
                return self._message(line, object_at(line, "message"))
            case "session_info":
                self._title = text_at(line, "name")
            case "compaction":
                self._summary = text_at(line, "summary")
            case "custom_message":
                return self._message(line, {})
            case _:
                return BOOKKEEPING if kind in _BOOKKEEPING else UNKNOWN
        return None

    def _message(self, line: Line, message: Line) -> str | None:
        at, blocks = self._time_of(line.get("timestamp")), blocks_of(message.get("content"))
        id, text = f"{line.get('id')}/{at}" if at else "", text_of(blocks)
        match message.get("role"):
            case "user":
                (self.turns.interject if self._is_working else self.turns.prompt)(text, id, at)
            case "assistant":
                self.turns.say(text, id, at)
                self._is_working = message.get("stopReason") == "toolUse"
                for call in (block for block in blocks if block.get("type") == "toolCall"):
                    self._call(text_at(call, "id"), text_at(call, "name"), call.get("arguments"))
            case "toolResult":
                self._result(text_at(message, "toolCallId"), text, bool(message.get("isError")))
            case role:
                self.turns.notice(id, at, mid_turn=True)
                return HOST_TEXT if role in _HOST_ROLES else UNKNOWN
        return None
