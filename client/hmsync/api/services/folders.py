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
    for provider, path in _candidates(Path.home()):
        with suppress(HmsyncError):  # it is not a folder, or cannot be listed
            if os.access(path, os.W_OK):
                folder = SyncedFolder(provider, path, bool(space_folders(path)))
                found.setdefault(path.resolve(), folder)
    return list(found.values())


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
