"""What each host loads from rules files by itself, and so need not be given again.

Only files that a host loads in every session are listed: in doubt, a rule is given twice.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from hmsync.model.rules_files import RULES_FILE_BYTES_MAX, plain_lines

# From the repository's root. Of each group, a host takes the first file that exists.
_FILES: dict[str, tuple[tuple[str, ...], ...]] = {
    "claude-code": (("CLAUDE.md",), (".claude/CLAUDE.md",), ("CLAUDE.local.md",)),
    "codex": (("AGENTS.override.md", "AGENTS.md"),),
    "gemini": (("GEMINI.md",),),
    "cursor": (("AGENTS.md",), (".cursorrules",)),
    "vscode": ((".github/copilot-instructions.md",),),
    "opencode": (("AGENTS.md", "CLAUDE.md"),),
    "pi": (("AGENTS.md", "CLAUDE.md"),),
}
_BYTES_LOADED = {"codex": 32 * 1024}
_FOLLOW_IMPORTS = ("claude-code", "gemini")
_IMPORT = re.compile(r"(?m)^@(\S+\.md)[ \t\r]*$")
_FILES_MAX = 64
_COMMENT = re.compile(r"(?ms)^<!--.*?(?:-->|\Z)")  # Claude Code leaves these out.
_ONLY_FOR_PATHS = re.compile(r"\A---\s*\n(?:(?!---).*\n)*?paths:")


def loaded_lines(host: str, root: Path | None) -> set[str]:
    """As `plain_lines` gives them."""
    lines: set[str] = set()
    files = list(_files(host, root))[:_FILES_MAX] if root else []
    for file in files:
        text = _COMMENT.sub("", _read(file, _BYTES_LOADED.get(host, RULES_FILE_BYTES_MAX)))
        if _ONLY_FOR_PATHS.match(text):
            continue
        lines |= plain_lines(text)
        for name in _IMPORT.findall(text) if host in _FOLLOW_IMPORTS else ():
            if len(files) < _FILES_MAX and file.parent / name not in files:
                files.append(file.parent / name)
    return lines


def subagent_loads_files(host: str, agent_type: str) -> bool:
    """Claude Code's Explore and Plan do without. OpenCode's subagents are ordinary sessions."""
    if host == "claude-code":
        return agent_type not in ("", "Explore", "Plan")
    return host == "opencode"


def _files(host: str, root: Path) -> Iterator[Path]:
    for group in _FILES.get(host, ()):
        yield from [root / name for name in group if (root / name).is_file()][:1]
    if host == "claude-code":
        yield from sorted((root / ".claude/rules").rglob("*.md"))


def _read(file: Path, bytes_max: int) -> str:
    try:
        if not file.is_file():
            return ""
        with file.open("rb") as stream:
            return stream.read(bytes_max).decode("utf-8-sig", errors="replace")
    except (OSError, ValueError):
        return ""  # Then the host has not loaded it either.
