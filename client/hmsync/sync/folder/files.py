"""A folder on disk: `hmsync-SPACE/DEVICE/HASH.pack`, and what sync programs make of those names."""

import errno
import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from hmsync.sync.errors import RelayRefused, RelayUnreachable
from hmsync.sync.folder import packs
from hmsync_protocol import wire
from hmsync_protocol.wire import Invalid

SPACE_FOLDER = re.compile(r"hmsync-[0-9a-f]{16}")

# A "conflicted copy" has words added before or after the extension, and is read like any pack.
_PACK = re.compile(r"([0-9a-f]{32}).*\.pack.*(?<!\.tmp)")
_ICLOUD_PLACEHOLDER = re.compile(r"\.(.+)\.icloud")
# Syncthing passes over names that begin so, and Dropbox over "~*.tmp". One that tried to carry a
# file which is about to be renamed would stall, and leave a copy that no purge reaches.
_TEMPORARY = "~syncthing~{}.tmp"
_TEMPORARY_SECONDS = 3600


class Listed(NamedTuple):
    """What a listing says of a file. A placeholder has zeros, and cannot be read."""

    modified: int = 0
    size: int = 0
    changed: int = 0


def name_in(path: str) -> str:
    """The hash that a pack's path promises."""
    return PurePosixPath(path).name[:32]


class Folder:
    """Paths of packs are relative to `root`, with forward slashes."""

    def __init__(self, root: Path, space: bytes) -> None:
        self.root, self.space = root, space
        self.name = "hmsync-" + wire.digest("folder", space)[:8].hex()

    def subfolder(self, device: bytes) -> str:
        return f"{self.name}/{wire.digest('subfolder', self.space + device)[:8].hex()}"

    def is_present(self) -> bool:
        """Whether the space's own folder is in `root`. Raises if only another's is."""
        found = space_folders(self.root)
        if found and self.name not in found:
            raise RelayRefused(
                f"{self.root} holds another person's memory, or one from an earlier setup.",
                "Check the path, or choose a folder of your own.",
                "foreign",
            )
        return bool(found)

    def create(self, device: bytes) -> None:
        """Makes the space's folder if need be, and shows that this device can write in it."""
        present = self.is_present()
        with explaining_errors(self.root):
            (self.root / self.name).mkdir(exist_ok=True)
        try:
            with self._temporary(device, os.urandom(4096)):
                pass
        except (RelayRefused, RelayUnreachable):
            for made in () if present else (self.subfolder(device), self.name):
                with suppress(OSError):  # the first failure is the one to report
                    (self.root / made).rmdir()
            raise

    def list(self) -> dict[str, Listed]:
        """Opens no file. Nothing is written where the space's folder is missing, as that is
        also how the place of an unmounted drive looks."""
        if not self.is_present():
            raise RelayUnreachable(
                f"{self.root} has no hmsync files: its drive is not mounted, or it was emptied.",
                "Nothing here was deleted. Mount the drive, or fill the folder again with"
                f" `hmsync connect --folder {quoted(self.root)}`.",
            )
        return list_packs(self.root, self.name)

    def write(self, device: bytes, data: bytes) -> tuple[str, Listed]:
        """By rename, so that no one finds part of a pack under its name."""
        path = f"{self.subfolder(device)}/{packs.name_of(data)}.pack"
        with self._temporary(device, data) as temporary:
            listed = _listed(temporary.stat())
            temporary.replace(self.root / path)
        return path, listed

    def delete(self, path: str) -> None:
        with explaining_errors(self.root):
            (self.root / path).unlink(missing_ok=True)

    def delete_abandoned(self) -> None:
        """Deletes what a crash left half written, which no purge would otherwise reach."""
        with explaining_errors(self.root), suppress(FileNotFoundError):
            for path in (self.root / self.name).glob("*/" + _TEMPORARY.format("?" * 32)):
                if time.time() - path.stat().st_mtime > _TEMPORARY_SECONDS:
                    path.unlink()

    @contextmanager
    def _temporary(self, device: bytes, data: bytes) -> Iterator[Path]:
        """A durable file in the device's subfolder, which is deleted unless it is renamed."""
        path = self.root / self.subfolder(device) / _TEMPORARY.format(packs.name_of(data))
        with explaining_errors(self.root):
            path.parent.mkdir(exist_ok=True)
            try:
                with path.open("wb") as file:
                    file.write(data)
                    file.flush()
                    os.fsync(file.fileno())
                yield path
            finally:
                with suppress(OSError):  # `delete_abandoned` tries again
                    path.unlink()


def space_folders(root: Path) -> set[str]:
    with explaining_errors(root):
        return {path.name for path in root.iterdir() if SPACE_FOLDER.fullmatch(path.name)}


def list_packs(root: Path, space_folder: str) -> dict[str, Listed]:
    """The packs in a space's folder, and in any copy that a sync program has made of that."""
    found: dict[str, Listed] = {}
    with explaining_errors(root):
        tops = [path.name for path in root.iterdir() if path.name.startswith(space_folder)]
        for folder, entry in (each for top in tops for each in _walk(root, top)):
            placeholder = _ICLOUD_PLACEHOLDER.fullmatch(entry.name)
            if placeholder and _PACK.fullmatch(placeholder[1]):
                found.setdefault(f"{folder}/{placeholder[1]}", Listed())
            elif _PACK.fullmatch(entry.name):
                with suppress(FileNotFoundError):  # merged away since the listing
                    if stat.S_ISREG((facts := entry.stat()).st_mode):
                        found[f"{folder}/{entry.name}"] = _listed(facts)
    return found


def read(root: Path, path: str) -> bytes:
    """Raises `Invalid` unless all of the file is there, or `OSError`."""
    with (root / path).open("rb") as file:
        fits = os.fstat(file.fileno()).st_size <= packs.PACK_BYTES_MAX
        data = file.read() if fits else b""
    if packs.name_of(data) != name_in(path):
        raise Invalid("the pack is not what its name says")
    return data


def quoted(root: Path | str) -> str:
    """For a command that the user is to run, in any shell."""
    return str(root) if re.fullmatch(r"[\w/\\:.~-]+", str(root)) else f'"{root}"'


@contextmanager
def explaining_errors(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _explain(root, error) from error


def _explain(root: Path, error: OSError) -> RelayRefused | RelayUnreachable:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return RelayRefused(f"{root} is full.", "Free some room there. Nothing is lost.", "quota")
    if error.errno in (errno.EROFS, errno.EACCES, errno.EPERM):
        return RelayRefused(
            f"{root} is read-only, or closed to this user.",
            "Give this user the right to read and write all of it. Nothing is lost.",
            "read_only",
        )
    if error.errno == errno.ENOENT:
        step = "Check the path, and mount its drive or create the folder."
        return RelayUnreachable(f"The folder {root} is missing.", step)
    if error.errno == errno.ENOTDIR:
        return RelayUnreachable(f"{root} is not a folder.", "Check the path.")
    problem = f"{root} cannot be used: {error.strerror or error}."
    return RelayUnreachable(problem, "Check that its drive is mounted, and working.")


def _walk(root: Path, folder: str) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file with its folder. Hidden folders are the sync program's own."""
    try:
        with os.scandir(root / folder) as listing:
            entries = [entry for entry in listing if entry.name.isprintable()]
    except (FileNotFoundError, NotADirectoryError):
        return
    for entry in entries:
        if not entry.is_dir(follow_symlinks=False):
            yield folder, entry
        elif not entry.name.startswith("."):
            yield from _walk(root, f"{folder}/{entry.name}")


def _listed(facts: os.stat_result) -> Listed:
    return Listed(facts.st_mtime_ns, facts.st_size, facts.st_ctime_ns)
