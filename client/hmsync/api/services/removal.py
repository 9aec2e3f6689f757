"""Removing a home. HMSYNC_HOME may name any folder, so only files that hmsync wrote are touched."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hmsync.model.errors import HmsyncError, HomeLocked, NotFound
from hmsync.settings import load_settings
from hmsync.storage import homekey, system_keyring
from hmsync.storage.home import KEY_FILE, explaining_file_errors
from hmsync.storage.system_keyring import KeyringUnavailable

_SUFFIX = "[a-z0-9_]{8}"  # of a temporary name
_FILES = (
    r"(memory|before-migration-\d+)\.db(-wal|-shm|-journal)?|new-database|key\.json"
    r"|settings(\.restored)?\.toml|(recovery|device)\.box|(api|mcp)-token|(setup|daemon|model)\.lock"
    r"|daemon\.address|agents\.log(\.1)?|keyring\.admitted|spool\.pub|last-hook\.[a-z-]+"
)
# Each folder's name, and the names of hmsync's files in it.
_FOLDERS = {
    "spool": r"\d{20}-\d+",
    "opened": "[0-9a-f]{16}",
    rf"(damaged|before-restore|\.copy)-{_SUFFIX}": _FILES,
}


class Removal(NamedTuple):
    files: int
    kept: list[Path]  # what else the folder holds
    keyring_problem: HomeLocked | None


def is_home(folder: Path) -> bool:
    """Only its key file tells: the other names could be any program's."""
    try:
        homekey.read_key_file(folder)
    except (OSError, HmsyncError):
        return False
    return True


def would_remove(home: Path, path: Path) -> bool:
    """Whether a file that is written at `path` could go with the home."""
    path, home = path.resolve(), home.resolve()
    if path.parent == home:
        return _matches(_FILES, path.name)
    return path.parent.parent == home and _matches(_names_in(path.parent), path.name)


def remove_home(home: Path) -> Removal:
    """The folder goes too, if nothing else is in it. Links are never followed."""
    if not is_home(home):
        raise NotFound(f"{home} is not an hmsync home.", "Check HMSYNC_HOME.")
    with explaining_file_errors(home):
        folders = [path for path in home.iterdir() if _names_in(path)]
        files = [file for folder in folders for file in _own_files(folder, _names_in(folder))]
        # The key file goes last, so that a removal that fails can be run again.
        files += sorted(_own_files(home, _FILES), key=lambda file: file.name == KEY_FILE)
        keys = [homekey.read_key_file(each) for each in (home, *folders) if is_home(each)]
        for file in files:
            file.unlink(missing_ok=True)
        for folder in (*folders, home):
            with suppress(OSError):  # It holds something else, or is a link or a mount point.
                folder.rmdir()
        kept = sorted(home.iterdir()) if home.exists() else []
    in_keyring = sorted({key.fingerprint for key in keys if key.keeper == "keyring"})
    return Removal(len(files), kept, _delete_from_keyring(in_keyring))


def _names_in(folder: Path) -> str:
    """Empty for a folder that is not hmsync's."""
    found = (names for name, names in _FOLDERS.items() if re.fullmatch(name, folder.name))
    return next(found, "") if folder.is_dir() and not folder.is_symlink() else ""


def _own_files(folder: Path, names: str) -> Iterator[Path]:
    for path in folder.iterdir():
        is_file = path.is_file() or path.is_symlink()
        if is_file and _matches(names, path.name) and not _is_anothers_settings(path):
            yield path


def _matches(names: str, name: str) -> bool:
    """A write that was cut short leaves the name between a dot and a suffix."""
    return bool(names and re.fullmatch(rf"({names})|\.({names})\.{_SUFFIX}", name))


def _is_anothers_settings(path: Path) -> bool:
    if path.suffix == ".toml":
        try:
            load_settings(path)
        except HmsyncError:
            return True
    return False


def _delete_from_keyring(fingerprints: list[str]) -> HomeLocked | None:
    problem = None
    for fingerprint in fingerprints:
        try:
            system_keyring.delete(fingerprint)
        except KeyringUnavailable as reason:
            problem = HomeLocked(
                f"The home's files are gone, but its key may still be in the keyring: {reason}.",
                f"Delete any entry hmsync/{', '.join(fingerprints)} there.",
            )
    return problem
