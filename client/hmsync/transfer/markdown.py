"""Memories as a document to read: by space and project, oldest first, with trees as headings."""

import re
from collections.abc import Iterator

import apsw

from hmsync.model.filters import Filters
from hmsync.model.memory import Memory
from hmsync.storage.reader import Reader

_HEADING_LEVELS = 6
_MARKUP = re.compile(r"[\\`*\[\]<>#&]")
_FENCE = re.compile(r"`{3,}")
# A line that Markdown would take as more than prose: it could swallow or forge what follows it.
_STRUCTURE = re.compile(
    r"^\s*(#{1,6}\s|```|~~~|[=-]+\s*$)|^(\t| {4})|<[a-zA-Z/!?]|!\[", re.MULTILINE
)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def sections(reader: Reader, connection: apsw.Connection, filters: Filters) -> Iterator[str]:
    """One section a memory. What is forgotten is left out."""
    condition, values = reader.where(filters)
    shown = f"({condition}) AND m.forgotten_at IS NULL"
    # Within the subquery, `m` is the parent.
    roots = connection.execute(
        f"SELECT row, space, user, namespace FROM (SELECT * FROM memories AS m WHERE {shown}) AS c"
        " WHERE c.parent IS NULL OR NOT EXISTS"
        f" (SELECT 1 FROM memories AS m WHERE m.id = c.parent AND m.space = c.space AND {shown})"
        " ORDER BY space, namespace, user, project, at, row",
        values * 2,
    )
    children = (
        f"SELECT row FROM memories AS m INDEXED BY memories_by_parent"
        f" WHERE m.parent = ? AND m.space = ? AND {shown} ORDER BY at DESC, row DESC"
    )
    group = None
    for root, space, user, namespace in roots:
        pending = [(root, 2)]
        while pending:
            row, level = pending.pop()
            memory = reader.memory(row)
            opening = ""
            if row == root and (name := _group(memory, user, namespace)) != group:
                group, opening = name, f"# {name}\n\n"
            yield opening + _section(memory, level)
            under = connection.execute(children, (memory.id, space, *values))
            pending += [(child, level + 1) for (child,) in under]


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
