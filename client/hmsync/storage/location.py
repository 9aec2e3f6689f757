"""Places where a SQLite database is not safe."""

import re
from pathlib import Path

from hmsync.model.reports import Check

_NETWORK_FILE_SYSTEMS = re.compile(r"nfs4?|cifs|smb3|smbfs|9p|afs|ceph|fuse\.(sshfs|rclone|s3fs)")
_SYNCED_FOLDERS = re.compile(
    r"(Dropbox|OneDrive)( .*)?|Google Drive|My Drive|iCloud ?Drive|Mobile Documents|CloudStorage"
    r"|Nextcloud|ownCloud"
)
_SYNC_MARKERS = (".dropbox.cache", ".stfolder")
_MOUNTS = Path("/proc/self/mounts")


def location_hazard(home: Path) -> Check | None:
    home = home.resolve()
    mounts = _MOUNTS.read_text("utf-8", errors="replace") if _MOUNTS.exists() else ""
    if is_on_network(home, mounts):
        danger = "on a network drive, where SQLite's locks do not hold"
    elif any(_is_synced(folder) for folder in (home, *home.parents)):
        danger = "in a folder that another program syncs, which can damage the database"
    else:
        return None
    return Check(
        "Location",
        "warning",
        f"{home} is {danger}.",
        "Move it to a local disk, set HMSYNC_HOME, and share memories with `hmsync connect`.",
    )


def is_on_network(path: Path, mounts: str) -> bool:
    """`mounts` is Linux's table of them. On Windows a share shows in the path itself."""
    types = {
        Path(point.replace(r"\040", " ")): type
        for _, point, type, *_ in map(str.split, mounts.splitlines())
    }
    type = next((types[folder] for folder in (path, *path.parents) if folder in types), "")
    return path.drive.startswith("\\\\") or bool(_NETWORK_FILE_SYSTEMS.fullmatch(type))


def _is_synced(folder: Path) -> bool:
    return bool(_SYNCED_FOLDERS.fullmatch(folder.name)) or any(
        (folder / marker).exists() for marker in _SYNC_MARKERS
    )
