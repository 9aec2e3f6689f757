"""Where things are on this machine: a folder's project and branch, and the home's files.

Nothing here needs a store, or is slow to import.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

from hmsync.storage.home import (
    DATABASE_FILE,
    KEY_FILE,
    SETTINGS_FILE,
    access_key,
    find_home,
    write_private,
)
from hmsync.storage.repositories import PROJECT_FILE, branch_of, checkout_of, project_at, root_of

__all__ = [
    "DATABASE_FILE",
    "KEY_FILE",
    "PROJECT_FILE",
    "SETTINGS_FILE",
    "Location",
    "access_key",
    "find_home",
    "locate",
    "project_at",
    "root_of",
    "write_private",
]

# Where agents and people put worktrees inside a checkout. It tells one that is deleted by now.
_NESTED_WORKTREE = re.compile(r"^(?:\.\w+/worktrees|\.worktrees)/[^/]+/")


class Location(NamedTuple):
    project: str | None
    root: Path  # of the clone or worktree
    branch: str | None

    def relative(self, path: str | Path) -> str | None:
        """A file's path in the repository, which is the same in each of its worktrees.

        None for a file that belongs to something else. A relative `path` starts at the root.
        """
        try:
            file = (self.root / path).resolve()
            root = checkout_of(file.parent)
            if root != self.root and not self._is_worktree(root):
                root = self.root
            name = os.fsencode(file.relative_to(root).as_posix()).decode(errors="replace")
            return _NESTED_WORKTREE.sub("", name)
        except (OSError, ValueError, RuntimeError):  # outside, too long, or a loop of links
            return None

    def _is_worktree(self, folder: Path) -> bool:
        return (folder / ".git").exists() and project_at(folder) == project_at(self.root)


def locate(folder: str | Path) -> Location:
    """A folder that no longer exists belongs to the nearest repository above it."""
    root = checkout_of(Path(folder))
    return Location(project_at(Path(folder)), root, branch_of(root))
