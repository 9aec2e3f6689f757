"""The two kinds of file that an install touches, as pure functions of their text."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from hmsync.agents.hosts.entries import Entry, Slot
from hmsync.agents.hosts.formats import Data, Format, rewrite

_NOTICE = "Installed by hmsync, which updates and removes this file while this line is in it."


@dataclass(frozen=True)
class SettingsFile:
    """A file of the host's, in which hmsync has some entries."""

    path: Path
    syntax: Format
    entries: tuple[Entry, ...]

    def installed(self, text: str | None) -> str | None:
        settings = self._load(text)
        for entry in self.entries:
            entry.add(settings)
        return rewrite(self.syntax, text or "", settings)

    def uninstalled(self, text: str | None) -> str | None:
        settings = self._load(text)
        for entry in self.entries:
            entry.remove(settings)
        if not settings and self.path.stem == "hmsync":
            return None
        return text and rewrite(self.syntax, text, settings)

    def left_alone(self, text: str | None) -> list[str]:
        taken = [e for e in self.entries if isinstance(e, Slot) and e.is_taken(self._load(text))]
        return [f"`{'.'.join(slot.keys)}` in {self.path}" for slot in taken]

    def _load(self, text: str | None) -> Data:
        settings = self.syntax.load(text or "")
        if not isinstance(settings, dict):
            raise ValueError("it should hold a set of keys")
        return settings


@dataclass(frozen=True)
class OwnFile:
    """A skill or plugin. Once the user takes the notice out of it, it is theirs."""

    path: Path
    text: str

    def installed(self, text: str | None) -> str | None:
        return text if self.left_alone(text) else self.text

    def uninstalled(self, text: str | None) -> str | None:
        return text if self.left_alone(text) else None

    def left_alone(self, text: str | None) -> list[str]:
        return [str(self.path)] if text and _NOTICE not in text else []


File = SettingsFile | OwnFile


def skills(folder: Path) -> list[OwnFile]:
    sources = sorted((files(__package__) / "skills").iterdir(), key=lambda source: source.name)
    return [
        OwnFile(
            folder / source.name.removesuffix(".md") / "SKILL.md",
            f"{source.read_text('utf-8')}\n<!-- {_NOTICE} -->\n",
        )
        for source in sources
    ]


def plugin(path: Path, launcher: tuple[str, ...], *sources: str) -> OwnFile:
    """Joins a plugin's sources, and points their `HMSYNC` constant at this installation."""
    text = "\n".join((files(__package__) / "plugins" / name).read_text("utf-8") for name in sources)
    text = text.replace(
        'HMSYNC = ["hmsync"]', f"HMSYNC = {json.dumps(launcher, ensure_ascii=False)}"
    )
    return OwnFile(path, f"{'//' if path.suffix == '.js' else '#'} {_NOTICE}\n{text}")
