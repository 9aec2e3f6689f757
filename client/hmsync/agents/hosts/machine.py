"""What an installer needs to know of this computer, and how its shells start hmsync."""

import os
import re
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Machine:
    user: Path
    platform: str
    environment: Mapping[str, str]
    # The words that run hmsync on this device's home. Hosts pass on little of the environment.
    launcher: tuple[str, ...]

    @classmethod
    def here(cls, home: Path) -> "Machine":
        launcher = (*_program(), "--home", str(home.absolute()))
        return cls(Path.home(), sys.platform, os.environ, launcher)

    @property
    def is_windows(self) -> bool:
        return self.platform == "win32"

    def folder(self, variable: str, default: str | Path) -> Path:
        """The folder that `variable` names, else `default` in the user's home."""
        return Path(self.environment.get(variable) or self.user / default).expanduser()

    @property
    def xdg_config(self) -> Path:
        return self.folder("XDG_CONFIG_HOME", ".config")

    @property
    def app_config(self) -> Path:
        if self.is_windows:
            return self.folder("APPDATA", "AppData/Roaming")
        if self.platform == "darwin":
            return self.user / "Library/Application Support"
        return self.xdg_config

    def has_program(self, name: str) -> bool:
        return shutil.which(name, path=self.environment.get("PATH", "")) is not None

    def command_line(self, *arguments: str, git_bash: bool = False) -> str:
        """hmsync with `arguments`, for `sh`, or on Windows for PowerShell or Git Bash."""
        words = [*self.launcher, *arguments]
        if not self.is_windows:
            return shlex.join(words)
        # Forward slashes mean the same to cmd, PowerShell and Git Bash.
        words = [word.replace("\\", "/") for word in words]
        return shlex.join(words) if git_bash else _for_powershell(words)


def _program() -> tuple[str, ...]:
    if script := shutil.which("hmsync", path=sysconfig.get_path("scripts")):
        return (script,)
    # -P keeps a folder called hmsync in the user's project from being imported instead.
    return (sys.executable, "-P", "-m", "hmsync")


def _for_powershell(words: Sequence[str]) -> str:
    line = " ".join(
        word
        if re.fullmatch(r"[\w./:-]+", word)
        else "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"
        for word in words
    )
    return f"& {line}" if line.startswith("'") else line
