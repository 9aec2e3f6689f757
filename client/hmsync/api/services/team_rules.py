"""Keeps a block of a team's accepted rules in a repository's rules files."""

import difflib
import os
import re
from pathlib import Path

from msgspec import Struct

from hmsync.api.base import Calls
from hmsync.api.services.jobs import default_space
from hmsync.api.services.project_links import ProjectLinks
from hmsync.model.errors import InvalidInput, NotAllowed
from hmsync.model.filters import Filters
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.redaction import redact, without_private
from hmsync.model.rules_files import (
    BLOCK_END,
    BLOCK_START,
    RULES_FILE,
    RULES_FILE_BYTES_MAX,
    is_among,
    plain_lines,
)
from hmsync.recall.blocks import disarm, is_for_agents
from hmsync.storage.repositories import checkout_of, root_of
from hmsync.sync.errors import RelayUnreachable

_HEADING = (
    "<!-- Written by `hmsync project write-rules`. Change these rules in hmsync, not here. -->",
    "## Team rules",
    "",
)
_USUAL_FILES = ("AGENTS.md", "CLAUDE.md")
_IMPORTS_AGENTS = re.compile(r"(?m)^@(?:\./)?AGENTS\.md\s*$")
# Code, which stays as it is; or `@name`, for which a host would load the file of that name.
_CODE_OR_MENTION = re.compile(r"(`[^`\n]+`)|(?<![^\s(\[*_>\"'])@[^\s`]*[^\s`.,;:)]")


class RulesFile(Struct, frozen=True):
    path: str
    rules: int
    changed: bool  # or with `check`, out of date
    diff: list[str]


class TeamRules:
    def __init__(self, store: Calls, folder: Path) -> None:
        self._store, self._folder = store, folder
        self._core = store._owner_device().core

    def write(self, paths: list[Path], space: str | None, *, check: bool) -> list[RulesFile]:
        """Without `paths`, the project's own. No file is written unless all can be."""
        rules = self._accepted(space)
        before = {path: _read(path) for path in paths or _usual_files(root_of(self._folder))}
        after = {
            path: _with_block(path, text, [rule for rule in rules if not _is_from(rule, path)])
            for path, text in before.items()
        }
        found = []
        for path, (text, count) in after.items():
            changed = text != before[path]
            if changed and not check:
                path.write_bytes(text.encode())
            lines = difflib.ndiff(before[path].splitlines(), text.splitlines()) if changed else ()
            diff = [line for line in lines if line.startswith(("+", "-")) and line[1:].strip()]
            found.append(RulesFile(str(path), count, changed, diff))
        return found

    def _accepted(self, space: str | None) -> list[Memory]:
        """Oldest first, which is one order on every device."""
        link = ProjectLinks(self._store).status(self._folder)
        name = space or (link.space if link.state == "linked" else default_space(self._store))
        if not name or name == PERSONAL:
            raise InvalidInput(
                "Team rules come from a company space, and this repository is linked to none.",
                link.advice or "Run `hmsync project link --space NAME`, or add --space NAME.",
            )
        self._require_current(name)
        wanted = Filters(
            space=name,
            project=link.project or "",
            with_projectless=True,
            kind=("rule", "convention"),
        )
        rules = filter(is_for_agents, self._core.reader.matching(wanted))
        return sorted(rules, key=lambda rule: (rule.at, rule.id))

    def _require_current(self, name: str) -> None:
        """An old copy of the space would pass a check, or take new rules out of the file."""
        from hmsync.sync import status

        sync = self._store._owner_device().sync
        space = sync.replicas.named(name)
        sync.scheduler.sync()
        if space in self._core.spaces.removed():
            raise NotAllowed(f"You are no longer in {name!r}.", "Ask one of its members to do it.")
        with sync.replicas.reading(space) as replica:
            if problem := status.why_unread(replica):
                raise RelayUnreachable(f"The latest rules of {name!r} could not be read.", problem)


def _usual_files(root: Path) -> list[Path]:
    """Those that have a block; or else those that exist, and do not lead to the other."""
    paths = [root / name for name in _USUAL_FILES]
    for path in paths:
        if not Path(os.path.realpath(path)).is_relative_to(checkout_of(root)):
            raise NotAllowed(f"{path} is a link out of the repository.", "Name the file to write.")
    texts = {path.resolve(): _read(path) for path in paths if path.exists()}
    marked = [path for path, text in texts.items() if BLOCK_START in text]
    own = [path for path, text in texts.items() if not _IMPORTS_AGENTS.search(text)]
    return marked or own or paths[:1]


def _is_from(rule: Memory, path: Path) -> bool:
    """Such a rule is in the file already, or someone has just deleted it there."""
    file = Path(os.path.realpath(path))
    return rule.meta.get(RULES_FILE) == file.relative_to(checkout_of(file.parent)).as_posix()


def _read(path: Path) -> str:
    if not path.exists():
        return ""
    if not path.is_file() or path.stat().st_size > RULES_FILE_BYTES_MAX:
        raise InvalidInput(f"{path} is not a file of at most 1 MiB.", "Name a rules file.")
    try:
        text = path.read_bytes().decode()
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise InvalidInput(f"{path} is not UTF-8 text.", "Save it as UTF-8.")
    return text


def _with_block(path: Path, text: str, rules: list[Memory]) -> tuple[str, int]:
    """The file's new text, and how many rules its block has. All else stays byte for byte."""
    newline = "\r\n" if "\r\n" in text else "\n"
    starts, ends = (
        list(re.finditer(rf"(?m)(?:^|(?<=\A\ufeff)){re.escape(mark)}(?=[ \t\r]*$)", text))
        for mark in (BLOCK_START, BLOCK_END)
    )
    if not starts and not ends:
        gap = 0 if not text or text.endswith(2 * newline) else 1 if text.endswith("\n") else 2
        head, tail = text + gap * newline, newline
    elif len(starts) == len(ends) == 1 and starts[0].end() < ends[0].start():
        head, tail = text[: starts[0].start()], text[ends[0].end() :]
    else:
        raise InvalidInput(
            f"The marks of the block in {path} are not one start and then one end.",
            "Delete the block with its marks, and run this again.",
        )
    written = plain_lines(f"{head}\n{tail}")
    items = dict.fromkeys(_item(rule.text) for rule in rules if not is_among(rule, written))
    items.pop("", None)
    body = "\n".join([BLOCK_START, *_HEADING, *(items or ["None yet."]), BLOCK_END])
    return head + body.replace("\n", newline) + tail, len(items)


def _item(text: str) -> str:
    """A rule stays text: it cannot end the block, load a file, or hide words from its reviewer."""
    safe = redact(without_private(disarm(text))).replace("<!--", "&lt;!--")
    safe = _CODE_OR_MENTION.sub(lambda found: found[1] or f"`{found[0]}`", safe)
    lines = [f"  {line}".rstrip() for line in safe.strip().splitlines()]
    return "-" + "\n".join(lines)[1:] if lines else ""
