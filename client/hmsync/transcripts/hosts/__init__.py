"""One reader for each host's transcripts. `claude_code.py` is the fullest example."""

from hmsync.transcripts.hosts.claude_code import ClaudeCode
from hmsync.transcripts.hosts.codex import Codex
from hmsync.transcripts.hosts.cursor import Cursor
from hmsync.transcripts.hosts.gemini import Gemini
from hmsync.transcripts.hosts.pi import Pi
from hmsync.transcripts.hosts.vscode import VsCode
from hmsync.transcripts.reader import Line, Reader

READERS: dict[str, type[Reader]] = {
    reader.host: reader for reader in (Pi, VsCode, Gemini, Codex, Cursor, ClaudeCode)
}


def reader_for(line: Line) -> type[Reader] | None:
    return next((reader for reader in READERS.values() if reader.recognises(line)), None)
