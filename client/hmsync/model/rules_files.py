"""Rules files, such as CLAUDE.md and AGENTS.md, and the *block* of team rules that one may hold."""

import re
from collections.abc import Set
from pathlib import PurePath

from hmsync.model.memory import Memory

RULES_FILE_BYTES_MAX = 2**20
BLOCK_START, BLOCK_END = "<!-- hmsync:rules:start -->", "<!-- hmsync:rules:end -->"
# In an imported rule's `meta`: the headings that lead its text, and its file in the repository.
SECTION, RULES_FILE = "section", "rules_file"

_NAME = re.compile(
    r"(?:claude|agents?|gemini)(?:\.local|\.override)?\.md|\.(?:cursor|windsurf|cline)rules"
    r"|copilot-instructions\.md|.+\.instructions\.md|.+\.mdc"
)
_FOLDER = re.compile(r"(?:^|/)\.(?:(?:claude|cursor|windsurf)/rules|clinerules)/.+\.md$")
_LINE_LEAD = re.compile(r"^(?:[\s>]|#+ |[-*+] |\d+[.)] )*")
_MARKS = str.maketrans("’", "'", "`*")


def is_rules_file(path: PurePath) -> bool:
    return bool(_NAME.fullmatch(path.name.lower()) or _FOLDER.search(path.as_posix()))


def is_uncommitted(path: PurePath) -> bool:
    """Such a file is one person's, and differs from clone to clone."""
    return path.name.lower().endswith((".local.md", ".override.md"))


def plain_lines(text: str) -> set[str]:
    """A text's lines, without what Markdown, case or a full stop adds."""
    lines = (_LINE_LEAD.sub("", line).translate(_MARKS) for line in text.casefold().splitlines())
    return {" ".join(line.split()).rstrip(".") for line in lines} - {""}


def is_among(memory: Memory, lines: Set[str]) -> bool:
    """Whether a file's `plain_lines` hold all of a memory. Half a line could mean the opposite."""
    if not lines or memory.conflict:
        return False
    without_section = memory.text.removeprefix(f"{memory.meta.get(SECTION)}:")
    return plain_lines(memory.text) <= lines or plain_lines(without_section) <= lines
