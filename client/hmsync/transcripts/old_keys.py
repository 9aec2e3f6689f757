"""The keys under which 0.1.0 stored conversations, by which they are known again. All is frozen."""

import hashlib
import re
from collections.abc import Iterable

from hmsync.model.redaction import redact
from hmsync.transcripts.turns import digest

_LEFT_OUT_BY_IMPORT = re.compile(
    r"^[ \t]*<(system-reminder|ide_opened_file|ide_selection|hmsync-[a-z]+)\b[^<>]*>.*?(</\1>|\Z)",
    re.DOTALL | re.MULTILINE,
)
_LEFT_OUT_BY_HOOKS = re.compile(
    r"<(hmsync-(?:memory|context|overview)|hook_context|system-reminder)>(?:(?!<\1>).)*?</\1>",
    re.DOTALL,
)
_SIDE_CHARS_MAX = 64_000


def imported_key(host: str, identity: object, speaker: str, texts: Iterable[str]) -> str:
    """Of one message, from its blocks of text."""
    kept = filter(None, (_LEFT_OUT_BY_IMPORT.sub("", text).strip() for text in texts))
    joined = "\x1f".join((str(identity), speaker, "\n\n".join(kept)))
    return f"import:{host}:{hashlib.sha256(joined.encode(errors='surrogatepass')).hexdigest()[:32]}"


def captured_text(text: str) -> str:
    """A prompt or a reply as hooks stored it."""
    text = redact(_LEFT_OUT_BY_HOOKS.sub("", _clip(text, 2 * _SIDE_CHARS_MAX)))
    return _clip(text.strip(), _SIDE_CHARS_MAX)


def captured_key(session: str, project: str, prompt: str, reply: str) -> str:
    return f"exchange:{digest(session, project, prompt, reply)}"


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"
