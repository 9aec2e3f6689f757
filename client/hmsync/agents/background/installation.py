"""Notices when what a running process was started from has changed on disk."""

import os
import site
import sys
from collections.abc import Iterator
from pathlib import Path

import hmsync
import hmsync_protocol
from hmsync.api.services.places import DATABASE_FILE, KEY_FILE, SETTINGS_FILE

_PACKAGES = [*hmsync.__path__, *hmsync_protocol.__path__]


def code_state() -> int:
    """Changes with any file of hmsync, the list of installed packages, or Python itself.

    Files that are not imported yet count too: loading one later would mix two versions. An
    installer may keep a file's size and modification time, but not its inode and change time.
    """
    sources = (path for package in _PACKAGES for path in _files(package))
    installed = (name for folder in site.getsitepackages() for name in _distributions(folder))
    versions = ((path, _file_version(path)) for path in (sys.executable, *sources))
    return hash((frozenset(versions), frozenset(installed)))


def home_state(home: Path) -> list[object]:
    """Changes with the settings or the key, or when the database is replaced."""
    names = SETTINGS_FILE, KEY_FILE, DATABASE_FILE
    settings, key, database = (_file_version(home / name) for name in names)
    return [settings, key, database and database[0]]


def _files(package: str) -> Iterator[str]:
    for folder, folders, names in os.walk(package):
        folders[:] = [name for name in folders if name != "__pycache__"]
        yield from (f"{folder}/{name}" for name in names if name.endswith((".py", ".sql")))


def _distributions(folder: str) -> list[str]:
    """Each folder's name holds a package's version."""
    return [path.name for path in Path(folder).glob("*.dist-info")]


def _file_version(path: str | Path) -> tuple[int, ...] | None:
    try:
        found = os.stat(path)  # noqa: PTH116 (a Path for each of 400 files costs more than this)
    except OSError:
        return None
    return found.st_ino, found.st_size, found.st_mtime_ns, found.st_ctime_ns
