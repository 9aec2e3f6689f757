"""One JSON object a line. Callers name each field, so no header, body or address gets in."""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

_STANDARD_FIELDS = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
        }
        if record.name.startswith("hmsync_relay"):
            line["event"] = record.getMessage()
            line |= {k: v for k, v in vars(record).items() if k not in _STANDARD_FIELDS}
        else:
            # A library's arguments may quote a request, with its address or its token.
            line |= {"event": str(record.msg).partition("\n")[0], "logger": record.name}
        if record.exc_info and (error := record.exc_info[1]):
            line |= {"error": type(error).__name__, "stack": _stack(error)}
        return json.dumps(line, default=str)


def _stack(error: BaseException) -> list[str]:
    """Where it was raised, without its message, which may quote what a client sent."""
    return [f"{f.filename}:{f.lineno} {f.name}" for f in traceback.extract_tb(error.__traceback__)]


def log_to_stderr(level: str) -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("hmsync_relay").setLevel(level.upper())
