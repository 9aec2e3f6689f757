"""JSON, with or without comments and trailing commas, edited in place."""

import json
import re
from dataclasses import dataclass, field
from typing import Any

from hmsync.agents.hosts.formats import Keys

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_STRING_OR_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[\]}}])")
_TOKEN = re.compile(rf'{_STRING}|[\[\]{{}}]|[^\s\[\]{{}}:,"]+')


@dataclass
class _Node:
    """A value's place in the text. `head` is where its key starts, if it has one."""

    head: int
    start: int
    end: int
    children: dict[str | int, "_Node"] = field(default_factory=dict)


@dataclass(frozen=True)
class Json:
    comments: bool

    def load(self, text: str) -> Any:
        if self.comments:
            text = _blank(_STRING_OR_LAST_COMMA, _bare(text))
        return json.loads(text) if text.strip() else {}

    def put(self, text: str, keys: Keys, value: Any) -> str:
        if not _bare(text).strip():
            text += "{}\n" if text.endswith("\n") or not text else "\n{}\n"
        parent = _find(text, keys[:-1])
        if node := parent.children.get(keys[-1]):
            lines = [*_comments(text, node.start, node.end), *_dump(text, value).split("\n")]
            written = f"\n{_indent_at(text, node.head)}".join(lines)
            return text[: node.start] + written + text[node.end :]
        label = f"{json.dumps(keys[-1])}: " if isinstance(keys[-1], str) else ""
        return _append(text, parent, label + _dump(text, value))

    def remove(self, text: str, keys: Keys) -> str:
        parent = _find(text, keys[:-1])
        node, bare = parent.children[keys[-1]], _bare(text)
        start = len(text[: node.head].rstrip())
        notes = _comments(text, node.head, node.end)
        if not notes and "\n" not in text[node.end : parent.end] and bare[start - 1] == " ":
            start = node.head  # The line break in front ends a comment.
        before, after = text[:start], text[node.end :]
        following = len(bare) - len(bare[node.end :].lstrip())
        if bare[following] == ",":
            after = text[node.end : following] + text[following + 1 :]
        elif len(parent.children) > 1:
            comma = bare.rindex(",", 0, node.head)
            before = before[:comma] + before[comma + 1 :]
        elif not notes and start == parent.start + 1:
            after = after.lstrip() if after.lstrip()[0] in "]}" else after
        kept = "".join(f"\n{_indent_at(text, node.head)}{note}" for note in notes)
        return before + kept + ("\n" if notes and not after.startswith("\n") else "") + after


def _append(text: str, parent: _Node, member: str) -> str:
    outer = _indent_at(text, parent.start)
    inner = outer + _step(text)
    inside_end = len(text[: parent.end - 1].rstrip())
    before, closing = text[:inside_end], text[inside_end:]
    if not parent.children and "\n" not in text[inside_end : parent.end]:
        closing = f"\n{outer}{closing.lstrip()}"
    if parent.children:
        last = max(parent.children.values(), key=lambda child: child.end)
        if "\n" in text[parent.start : last.head]:
            inner = _indent_at(text, last.head)
        if "," in _bare(text)[last.end : parent.end]:
            member += ","
        else:
            before = f"{before[: last.end]},{before[last.end :]}"
    return before + f"\n{member}".replace("\n", f"\n{inner}") + closing


def _find(text: str, keys: Keys) -> _Node:
    node = _parse(text)
    for key in keys:
        node = node.children[key]
    return node


def _parse(text: str) -> _Node:
    top = _Node(0, 0, len(text))
    parents, key = [top], None
    for token in _TOKEN.finditer(_bare(text)):
        parent = parents[-1]
        if token[0] in ("]", "}"):
            parents.pop().end = token.end()
        elif key is None and parent is not top and text[parent.start] == "{":
            key = token
        else:
            node = _Node((key or token).start(), token.start(), token.end())
            parent.children[json.loads(key[0]) if key else len(parent.children)] = node
            key = None
            if token[0] in ("[", "{"):
                parents.append(node)
    return top.children[0]


def _bare(text: str) -> str:
    """The text with its comments blanked out, so that every offset still holds."""
    return _blank(_STRING_OR_COMMENT, text)


def _blank(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda m: m[0] if m[0][0] == '"' else re.sub(".", " ", m[0]), text)


def _comments(text: str, start: int, end: int) -> list[str]:
    return [found for found in _STRING_OR_COMMENT.findall(text, start, end) if found[0] != '"']


def _dump(text: str, value: Any) -> str:
    return json.dumps(value, indent=_step(text), ensure_ascii=False)


def _step(text: str) -> str:
    indented = re.search(r'^([ \t]+)"', text, re.MULTILINE)
    return indented[1] if indented else "  "


def _indent_at(text: str, offset: int) -> str:
    line = text[text.rfind("\n", 0, offset) + 1 : offset]
    return line[: len(line) - len(line.lstrip())]
