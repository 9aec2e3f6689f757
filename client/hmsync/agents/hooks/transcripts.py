"""The last turn of a host's transcript, for when the events did not carry it."""

import io
from pathlib import Path

from hmsync.transfer.readers import claude_code, codex
from hmsync.transfer.records import Reading, Record
from hmsync.transfer.sources import Source

_TAIL_BYTES = 2 * 1024 * 1024
_READERS = {"claude-code": claude_code.read, "codex": codex.read}


def last_turn(host: str, path: Path) -> tuple[str, str]:
    """The last prompt, and the last reply after it. Either may be empty."""
    if host not in _READERS or not path.is_file():
        return "", ""
    with path.open("rb") as file:
        if file.seek(max(0, path.stat().st_size - _TAIL_BYTES)):
            file.readline()
        tail = file.read(_TAIL_BYTES)
    source = Source(path.name, len(tail), lambda: io.BytesIO(tail))
    prompt = reply = ""
    for item in _READERS[host](source, Reading(None, lambda _: None, lambda _: None)):
        if isinstance(item, Record) and not item.meta.get("subagent"):
            prompt, reply = (item.text, "") if item.speaker == "user" else (prompt, item.text)
    return prompt, reply
