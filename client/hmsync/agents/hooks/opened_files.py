"""Which files a session has opened, kept outside the store so that a repeat costs next to nothing.

Each session has a file of short hashes, keyed by its id. Neither paths nor ids can be read there.
A hook may need nothing but this module, so it does without `pathlib` and `hashlib`.
"""

# ruff: noqa: PTH103, PTH108, PTH110, PTH112, PTH118, PTH120, PTH123

import json
import os
import time
from _blake2 import blake2b

_FOLDER = "opened"
_HASH_BYTES = 8
_FILES_MAX = 20_000  # in one session; any more count as opened before
_KEPT_SECONDS = 7 * 24 * 3600
_QUICK_BYTES_MAX = 1024 * 1024


class OpenedFiles:
    def __init__(self, home: str | os.PathLike[str], session: str) -> None:
        self._session = session
        self._path = os.path.join(home, _FOLDER, _hash(session).hex())

    def new_among(self, paths: list[str]) -> list[str]:
        if not os.path.exists(self._path):
            return paths
        with open(self._path, "rb") as file:
            known = file.read()
        if len(known) >= _FILES_MAX * _HASH_BYTES:
            return []
        return [path for path in paths if _hash(self._session, path) not in known]

    def add(self, paths: list[str]) -> None:
        os.makedirs(os.path.dirname(self._path), mode=0o700, exist_ok=True)
        self._write("ab", b"".join(_hash(self._session, path) for path in paths))

    def clear(self) -> None:
        if os.path.exists(self._path):
            self._write("wb", b"")

    def _write(self, mode: str, hashes: bytes) -> None:
        with open(self._path, mode, opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(hashes)


def is_repeat(home: str, payload: bytes) -> bool:
    """Whether Claude Code's event is one more read or edit of a file, as most of its events are."""
    try:
        event = json.loads(payload) if len(payload) <= _QUICK_BYTES_MAX else None
    except (ValueError, RecursionError):
        return False
    match event:
        case {"session_id": str(session), "tool_input": {"file_path": str(path)}}:
            return not OpenedFiles(home, session).new_among([os.path.normpath(path)])
        case _:
            return False


def drop_old(home: str | os.PathLike[str]) -> None:
    folder, oldest = os.path.join(home, _FOLDER), time.time() - _KEPT_SECONDS
    for entry in list(os.scandir(folder)) if os.path.isdir(folder) else ():
        if entry.stat().st_mtime < oldest:
            os.unlink(entry)


def _hash(*parts: str) -> bytes:
    return blake2b("\0".join(parts).encode(errors="replace"), digest_size=_HASH_BYTES).digest()
