"""Memories as a document to read: by space and project, oldest first, with trees as headings."""

import re
from collections.abc import Iterable, Iterator

from hmsync.api.services.transfer.snapshots import InTree
from hmsync.model.memory import Memory

_HEADING_LEVELS = 6
_MARKUP = re.compile(r"[\\`*\[\]<>#&]")
_FENCE = re.compile(r"`{3,}")
# A line that Markdown would take as more than prose: it could swallow or forge what follows it.
_STRUCTURE = re.compile(
    r"^[^\S\n]*+(#{1,6}\s|```|~~~|[=-]++[^\S\n]*+$)|^(\t| {4})|<[a-zA-Z/!?]|!\[", re.MULTILINE
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def sections(memories: Iterable[InTree]) -> Iterator[str]:
    """One section a memory."""
    group = None
    for memory, user, namespace, depth in memories:
        opening = ""
        if not depth and (name := _group(memory, user, namespace)) != group:
            group, opening = name, f"# {name}\n\n"
        yield opening + _section(memory, depth + 2)


def _group(memory: Memory, user: str, namespace: str) -> str:
    parts = (memory.space, namespace, user and f"user {user}", memory.project)
    return _inline(" / ".join(filter(None, parts)))


def _section(memory: Memory, level: int) -> str:
    facts = [
        memory.kind,
        f"{memory.at:%Y-%m-%d %H:%M} UTC",
        memory.speaker,
        "pinned" if memory.pinned else None,
        memory.tags and "tags: " + ", ".join(memory.tags),
        "no longer holds" if memory.status == "superseded" else None,
        memory.superseded_by and f"replaced by {memory.superseded_by[:8]}",
        memory.conflict and f"in conflict, with {len(memory.conflict)} versions",
        memory.short_id,
    ]
    texts = memory.conflict or ([] if memory.text == memory.title else [memory.text])
    parts = [
        f"{'#' * min(level, _HEADING_LEVELS)} {_inline(memory.title)}",
        f"*{_inline(' · '.join(fact for fact in facts if fact))}*",
        *map(_block, texts),
    ]
    return _CONTROL.sub("\ufffd", "\n\n".join(parts).replace("\r\n", "\n")) + "\n\n"


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _block(text: str) -> str:
    if not _STRUCTURE.search(text):
        return text.strip()
    fence = "`" * (1 + max(map(len, _FENCE.findall(text)), default=2))
    return f"{fence}\n{text}\n{fence}"
