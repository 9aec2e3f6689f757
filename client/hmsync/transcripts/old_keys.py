"""The keys under which 0.1.0 stored conversations, by which they are known again. All is frozen."""

import hashlib
import re
from collections.abc import Iterable
from datetime import datetime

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
    return _key(host, identity, speaker, _spoken(texts))


def json_key(id: object, at: datetime | None, content: str | list[str]) -> str:
    """Of a line of Gemini CLI's, which it took for plain JSON."""
    text = content if isinstance(content, str) else _spoken(content)
    return _key("json", id, None, None, None, at and at.isoformat(), text)


def captured_text(text: str) -> str:
    """A prompt or a reply as hooks stored it."""
    text = redact(_LEFT_OUT_BY_HOOKS.sub("", _clip(text, 2 * _SIDE_CHARS_MAX)))
    return _clip(text.strip(), _SIDE_CHARS_MAX)


def captured_key(session: str, project: str, prompt: str, reply: str) -> str:
    return f"exchange:{digest(session, project, prompt, reply)}"


def _spoken(texts: Iterable[str]) -> str:
    return "\n\n".join(filter(None, (_LEFT_OUT_BY_IMPORT.sub("", text).strip() for text in texts)))


def _key(source: str, *parts: object) -> str:
    joined = "\x1f".join(map(str, parts)).encode(errors="surrogatepass")
    return f"import:{source}:{hashlib.sha256(joined).hexdigest()[:32]}"


def _clip(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"
