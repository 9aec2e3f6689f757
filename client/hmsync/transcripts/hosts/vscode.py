"""VS Code's agent: one event a line. Written from others' descriptions of the format."""

from hmsync.transcripts.reader import (
    BOOKKEEPING,
    SUBAGENT,
    UNKNOWN,
    Line,
    Reader,
    object_at,
    text_at,
)

_BOOKKEEPING = ("assistant.turn_start", "assistant.turn_end")


class VsCode(Reader):
    host = "vscode"

    @staticmethod
    def recognises(line: Line) -> bool:
        data = line.get("data")
        is_start = line.get("type") == "session.start"
        return is_start and isinstance(data, dict) and "vscodeVersion" in data

    def read(self, line: Line) -> str | None:
        if line.get("agentId"):
            return SUBAGENT
        data, id = object_at(line, "data"), text_at(line, "id")
        call = text_at(data, "toolCallId")
        match kind := text_at(line, "type"):
            case "session.start":
                self.header.session = text_at(data, "sessionId")
                self.header.folder = text_at(object_at(data, "context"), "cwd")
            case "user.message":
                at = self._time_of(line.get("timestamp"))
                self.turns.prompt(text_at(data, "content"), id, at)
            case "assistant.message":
                self.turns.say(text_at(data, "content"), id, self._time_of(line.get("timestamp")))
            case "tool.execution_start":
                self._call(call, text_at(data, "toolName"), data.get("arguments"))
            case "tool.execution_complete":
                # `success` says that the tool ran, and nothing of a command's exit code.
                failed = None if data.get("success") else True
                self._result(call, text_at(object_at(data, "result"), "content"), failed)
            case _:
                return BOOKKEEPING if kind in _BOOKKEEPING else UNKNOWN
        return None
