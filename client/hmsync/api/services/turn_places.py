"""A turn's project and paths, from folders that may be gone or on another machine."""

import os
import posixpath
import re
from pathlib import Path

from msgspec.structs import replace

from hmsync.api.services.places import Location, locate
from hmsync.model.exchanges import FILES_MAX, Turn
from hmsync.model.projects import project_of_folder, project_of_remote
from hmsync.transcripts.shell_changes import FROM_ROOT
from hmsync.transcripts.turns import RecordedTurn

_WORKTREE = re.compile(r"/(?:\.\w+/worktrees|\.worktrees)/[^/]+(?=/|$)")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")


class TurnPlaces:
    """Looks at each folder once."""

    def __init__(self) -> None:
        self._locations: dict[str, Location | None] = {}

    def project(self, recorded: RecordedTurn) -> str | None:
        """That of the folder's repository, else of the remote on record, else the folder's name."""
        if location := self._location(recorded.folder):
            return location.project
        named = project_of_folder(_WORKTREE.sub("", _slashed(recorded.folder)))
        return project_of_remote(recorded.remote) or named

    def is_here(self, recorded: RecordedTurn) -> bool:
        return self._location(recorded.folder) is not None

    def with_relative_paths(self, recorded: RecordedTurn) -> Turn:
        """Files outside the repository are left out."""

        def relative(paths: list[str]) -> list[str]:
            found = (self._relative(recorded.folder, path) for path in paths[: 10 * FILES_MAX])
            return list(dict.fromkeys(filter(None, found)))

        turn = recorded.turn
        return replace(turn, files=relative(turn.files), files_read=relative(turn.files_read))

    def _relative(self, folder: str, path: str) -> str | None:
        ran_in, is_from_root, path_there = path.partition(FROM_ROOT)
        if is_from_root:
            return path_there if self._relative(folder, f"{ran_in}/{path_there}") else None
        if location := self._location(folder):
            return location.relative(Path(folder, path))
        root, path = _WORKTREE.sub("", _slashed(folder)).rstrip("/"), _slashed(path)
        path = posixpath.normpath(_WORKTREE.sub("", path))
        if root and path.startswith(f"{root}/"):
            return path.removeprefix(f"{root}/")
        return None if path.startswith(("/", "..", "~")) or _DRIVE.match(path) else path

    def _location(self, folder: str) -> Location | None:
        if folder not in self._locations:
            self._locations[folder] = _locate(folder)
        return self._locations[folder]


def _locate(folder: str) -> Location | None:
    """None unless the folder, or a repository above it, is on this machine."""
    if not Path(folder).is_absolute():
        return None
    try:
        location = locate(folder)
    except (OSError, ValueError):  # a name that this system cannot have
        return None
    return location if os.path.isdir(location.root) else None  # noqa: PTH112 (it takes any name)


def _slashed(path: str) -> str:
    return path[0].upper() + path[1:].replace("\\", "/") if _DRIVE.match(path) else path
