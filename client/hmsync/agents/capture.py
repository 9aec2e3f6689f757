"""Turns a prompt and its reply into a memory, without credentials or recalled text."""

import hashlib
import re

from hmsync.api.services.agent_sessions import SessionState as Session
from hmsync.model.exchanges import join_exchange
from hmsync.model.memory import title_of
from hmsync.model.redaction import redact
from hmsync.store import Store

SIDE_CHARS_MAX = 64_000

# Our blocks, and the wrappers in which Gemini CLI and Claude Code put hooks' output into a prompt.
_INSERTED = re.compile(
    r"<(hmsync-(?:memory|context|overview)|hook_context|system-reminder)>(?:(?!<\1>).)*?</\1>",
    re.DOTALL,
)
# Commands to the host, such as `/model opus`, and its own notices are not conversation.
_FOR_THE_HOST = re.compile(r"/[\w:-]+(?: \S+)?$|<(?:task-notification|command-name|local-command)")


def cleaned(text: str) -> str:
    """What may be stored of a prompt or reply. A longer one keeps its start and its end."""
    # The first cut bounds the work. The second drops any half credential that the first left.
    text = redact(_INSERTED.sub("", _clip(text, 2 * SIDE_CHARS_MAX)))
    return _clip(text.strip(), SIDE_CHARS_MAX)


def is_conversation(prompt: str) -> bool:
    return bool(prompt) and not _FOR_THE_HOST.match(prompt)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def record(store: Store, session: Session, prompt: str, reply: str) -> None:
    """Stores cleaned text, once however often it comes, and only ever in the personal space."""
    memory = store.add(
        join_exchange(prompt, reply),
        kind="exchange",
        title=title_of(prompt or reply),
        project=session.project,
        session=session.id or None,
        source=session.host,
        meta={"captured": True},
        key=f"exchange:{digest(session.id, session.project or '', prompt, reply)}",
    )
    if memory.id not in session.new_exchanges:
        session.new_exchanges.append(memory.id)


def record_unanswered(store: Store, session: Session) -> None:
    """Hosts report no reply to a turn that was interrupted, but the request still counts."""
    if session.prompt:
        record(store, session, session.prompt, "")
        session.prompt = ""


def _clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 2]}\n[…]\n{text[-limit // 2 :]}"
