"""The spool: a folder in the home where entries wait while the database is busy or locked.

Each entry is a file, sealed with HPKE to a public key. So it can be written without the home's
secret, and read only with it.
"""

import hashlib
import hmac
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from hmsync.model.errors import StorageFailed
from hmsync.storage.home import explaining_file_errors, write_private

if TYPE_CHECKING:
    from cryptography.hazmat.primitives import hpke
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

ENTRIES_MAX = 20_000
BYTES_MAX = 64 * 1024 * 1024

_FOLDER = "spool"
_PUBLIC_KEY_FILE = "spool.pub"  # a hash that tells whose key it is, then the key
_KEY_BYTES = 32
_LABEL = b"hmsync spool 1"
_NEXT_STEP = "Run `hmsync doctor`, and unlock or repair the store."


def publish_key(home: Path, secret: bytes) -> None:
    """Make sure that the home has the public key that belongs to `secret`."""
    path, owner = home / _PUBLIC_KEY_FILE, hashlib.sha256(_seed(secret)).digest()
    with suppress(FileNotFoundError):
        if path.read_bytes()[:-_KEY_BYTES] == owner:
            return
    write_private(path, owner + _private_key(secret).public_key().public_bytes_raw())


def has_key(home: Path) -> bool:
    return (home / _PUBLIC_KEY_FILE).exists()


def put(home: Path, name: str, content: bytes) -> None:
    """Entries are read in the order of their names."""
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PublicKey

    with explaining_file_errors(home):
        try:
            key = (home / _PUBLIC_KEY_FILE).read_bytes()[_KEY_BYTES:]
            public_key = X25519PublicKey.from_public_bytes(key)
        except (FileNotFoundError, ValueError):
            raise StorageFailed(
                "The spool has no key until the store has been opened once.", _NEXT_STEP
            ) from None
        sizes = [_size_of(path) for path in waiting(home)]
        if len(sizes) >= ENTRIES_MAX or sum(sizes) + len(content) > BYTES_MAX:
            raise StorageFailed("The spool is full.", _NEXT_STEP)
        (home / _FOLDER).mkdir(mode=0o700, exist_ok=True)
        write_private(home / _FOLDER / name, _suite().encrypt(content, public_key, info=_LABEL))


def waiting(home: Path) -> list[Path]:
    try:
        names = os.listdir(home / _FOLDER)  # noqa: PTH208 (each hook checks, and this is quicker)
    except FileNotFoundError:
        return []
    # A name with a leading dot is a file that is still being written.
    return [home / _FOLDER / name for name in sorted(names) if not name.startswith(".")]


def take(home: Path, secret: bytes) -> Iterator[bytes | None]:
    """Each entry, or None for one that does not open. It is deleted when the next is asked for.

    Two processes that take at once can both be given an entry.
    """
    for path in waiting(home):
        try:
            sealed = path.read_bytes()
        except FileNotFoundError:
            continue
        yield _open(sealed, secret)
        path.unlink(missing_ok=True)


def _open(sealed: bytes, secret: bytes) -> bytes | None:
    from cryptography.exceptions import InvalidTag

    try:
        return _suite().decrypt(sealed, _private_key(secret), info=_LABEL)
    except (InvalidTag, ValueError):
        return None


def _size_of(path: Path) -> int:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return 0


def _seed(secret: bytes) -> bytes:
    return hmac.digest(secret, _LABEL, "sha256")


def _private_key(secret: bytes) -> "X25519PrivateKey":
    from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

    return X25519PrivateKey.from_private_bytes(_seed(secret))


def _suite() -> "hpke.Suite":
    from cryptography.hazmat.primitives import hpke

    return hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
