"""Which files a session has opened, kept outside the store so that a repeat costs next to nothing.

Each session has a file of short hashes, keyed by its id. Neither paths nor ids can be read there.
"""

import hashlib
import os
import time
from collections.abc import Iterable
from pathlib import Path

_FOLDER = "opened"
_HASH_BYTES = 8
_FILES_MAX = 20_000  # in one session; any more count as opened before
_KEPT_SECONDS = 7 * 24 * 3600


class OpenedFiles:
    def __init__(self, home: Path, session: str) -> None:
        self._session = session
        self._path = home / _FOLDER / _hash(session).hex()

    def new_among(self, paths: Iterable[str]) -> list[str]:
        try:
            known = self._path.read_bytes()
        except FileNotFoundError:
            known = b""
        if len(known) >= _FILES_MAX * _HASH_BYTES:
            return []
        return [path for path in paths if _hash(self._session, path) not in known]

    def add(self, paths: Iterable[str]) -> None:
        self._path.parent.mkdir(mode=0o700, exist_ok=True)
        with open(self._path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(b"".join(_hash(self._session, path) for path in paths))

    def clear(self) -> None:
        self._path.unlink(missing_ok=True)


def drop_old(home: Path) -> None:
    oldest = time.time() - _KEPT_SECONDS
    for path in (home / _FOLDER).glob("*"):
        if path.stat().st_mtime < oldest:
            path.unlink(missing_ok=True)


def _hash(*parts: str) -> bytes:
    return hashlib.blake2b("\0".join(parts).encode(), digest_size=_HASH_BYTES).digest()
