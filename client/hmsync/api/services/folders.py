"""Choosing a folder to sync through."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from hmsync.model.errors import HmsyncError

# Where each program puts its folder, from the user's home. On macOS most are in CloudStorage.
_USUAL_PLACES = {
    "Dropbox": ("Dropbox", "Dropbox (*)", "Library/CloudStorage/Dropbox*"),
    "iCloud Drive": ("Library/Mobile Documents/com~apple~CloudDocs", "iCloudDrive"),
    "OneDrive": ("OneDrive", "OneDrive - *", "Library/CloudStorage/OneDrive*"),
    "Google Drive": (
        "My Drive",
        "Google Drive/My Drive",
        "Library/CloudStorage/GoogleDrive*/My Drive",
    ),
    "Nextcloud": ("Nextcloud",),
    "ownCloud": ("ownCloud",),
}
_SYNCTHING_MARKER = ".stfolder"
# macOS asks the user before it lets a program look inside these.
_PROTECTED = ("Desktop", "Documents", "Downloads")


class SyncedFolder(Struct, frozen=True):
    provider: str
    path: Path
    in_use: bool  # it holds someone's memory, so it takes a code or a recovery key


def synced_folders() -> list[SyncedFolder]:
    """The folders in the usual places that another program syncs, and that this user can write."""
    from hmsync.sync.folder.files import space_folders

    found: dict[Path, SyncedFolder] = {}
    for provider, top in _candidates(Path.home()):
        # A first device may have chosen a folder inside it, which the next must be offered.
        inside = sorted({path.parent for path in top.glob("*/hmsync-*")})
        for path in (top, *inside):
            with suppress(HmsyncError):  # it is not a folder, or cannot be listed
                in_use = bool(space_folders(path))
                if os.access(path, os.W_OK) and (in_use or path == top):
                    found.setdefault(path.resolve(), SyncedFolder(provider, path, in_use))
    return list(found.values())


def make_if_synced(path: str) -> None:
    """Makes a missing folder in a synced one. Elsewhere it may be a slip, or an unmounted drive."""
    from hmsync.sync.folder.files import explaining_errors
    from hmsync.sync.folder.setup import parse_path

    root = parse_path(path)
    if any(root.parent.is_relative_to(synced.path) for synced in synced_folders()):
        with explaining_errors(root), suppress(FileExistsError):
            root.mkdir()


def code_needs_folder(code: str) -> bool:
    """Whether the code's maker syncs only through a folder, whose path the joiner must give."""
    from hmsync.sync.spaces.invites import decode_code

    return not decode_code(code).addresses


def _candidates(home: Path) -> list[tuple[str, Path]]:
    usual = [
        (provider, path)
        for provider, patterns in _USUAL_PLACES.items()
        for pattern in patterns
        for path in sorted(home.glob(pattern))
    ]
    others = (path for path in sorted(home.glob("*")) if path.name not in _PROTECTED)
    marked = (path for path in others if os.access(path / _SYNCTHING_MARKER, os.F_OK))
    return usual + [("Syncthing", path) for path in marked]
