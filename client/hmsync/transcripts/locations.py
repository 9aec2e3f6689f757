"""Where hosts keep their transcripts, and what a transcript's place says about it."""

import os
import re
from collections.abc import Mapping
from pathlib import Path, PurePath

from hmsync.transcripts.turns import Header

# By host: the variable that moves its folder, the usual folder, and the transcripts in it.
_PLACES = {
    "claude-code": ("CLAUDE_CONFIG_DIR", ".claude", ("projects/*/*.jsonl",)),
    "codex": ("CODEX_HOME", ".codex", ("*sessions/**/rollout-*.json*",)),
    "gemini": ("GEMINI_CLI_HOME", "", (".gemini/tmp/*/chats/session-*.json*",)),
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent", ("sessions/*/*.jsonl",)),
    "cursor": (
        "",
        ".cursor",
        ("projects/*/agent-transcripts/*.jsonl", "projects/*/agent-transcripts/*/*.jsonl"),
    ),
}
_NOT_IN_A_SLUG = re.compile(r"[^A-Za-z0-9]+")


def transcripts_of(
    host: str, home: Path | None = None, environment: Mapping[str, str] = os.environ
) -> list[Path]:
    """A host's transcripts on this machine, oldest first. None for a host without a reader."""
    variable, usual, patterns = _PLACES.get(host, ("", "", ()))
    folder = Path(environment.get(variable) or (home or Path.home()) / usual)
    found = [path for pattern in patterns for path in folder.glob(pattern) if path.is_file()]
    return sorted(found, key=lambda path: (path.stat().st_mtime, path))


def header_from_place(host: str, path: Path) -> Header:
    """What some hosts leave out of the transcript itself."""
    above = {parent.name: parent.parent for parent in path.parents}
    if host == "cursor":
        slug = above.get("agent-transcripts", PurePath()).name
        folder = _folder_of_slug(Path(path.absolute().anchor), slug) if slug else None
        is_subagent = path.parent.name == "subagents"
        return Header(path.stem, str(folder or slug), is_subagent=is_subagent)
    if (
        host == "gemini"
        and "chats" in above
        and (root := above["chats"] / ".project_root").is_file()
    ):
        return Header(folder=root.read_text("utf-8", "replace").strip())
    if host == "specstory":
        return Header(path.stem, str(above.get(".specstory", "")))
    return Header()


def _folder_of_slug(start: Path, slug: str) -> Path | None:
    """Cursor names a workspace by its path with dashes, which only the disk can tell apart."""
    try:
        folders = sorted(path for path in start.iterdir() if os.path.isdir(path))  # noqa: PTH112
    except OSError:
        return None
    for folder in folders:
        name = _NOT_IN_A_SLUG.sub("-", folder.name).strip("-")
        if name == slug:
            return folder
        rest = slug.removeprefix(f"{name}-")
        if rest != slug and (found := _folder_of_slug(folder, rest)):
            return found
    return None
