"""Where a home's database key is kept. None of this opens the store."""

import secrets
from pathlib import Path

from hmsync.storage import homekey
from hmsync.storage.health import check_key
from hmsync.storage.home import NEW_DATABASE_FILE
from hmsync.storage.homekey import Keeper, move
from hmsync.sync.recovery import home_secret

__all__ = ["Keeper", "create_in_file", "describe", "move", "restore"]


def describe(home: Path) -> tuple[Keeper, str]:
    """The keeper, and a sentence about it."""
    return homekey.read_key_file(home).keeper, check_key(home).detail


def restore(home: Path, recovery_key: str) -> None:
    homekey.keep(home, home_secret(home, recovery_key))


def create_in_file(home: Path) -> None:
    """Give a new home a key that leaves nothing in the user's keyring."""
    (home / NEW_DATABASE_FILE).touch(mode=0o600)
    homekey.keep(home, secrets.token_bytes(homekey.SECRET_BYTES), "file")
