"""Bearer tokens for this device's local servers."""

import re
import secrets
from pathlib import Path

from hmsync.model.errors import InvalidInput
from hmsync.storage.home import explaining_file_errors, home_lock, write_private

_TOKEN = re.compile(r"[!-~]{16,1000}")


def new_token() -> str:
    return secrets.token_urlsafe(32)


def kept_token(path: Path) -> str:
    """Made on first use and kept in the home, so that clients' settings outlast a restart."""
    with explaining_file_errors(path.parent):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with home_lock(path.parent):
        if not path.exists():
            write_private(path, new_token().encode())
        return checked_token(path.read_text("utf-8-sig", "replace").strip(), str(path))


def checked_token(token: str, place: str) -> str:
    if not _TOKEN.fullmatch(token):
        raise InvalidInput(
            f"{place} must hold 16 to 1,000 ASCII characters without spaces.",
            "Correct it, or remove it to have a token made.",
        )
    return token
