"""The secret that unlocks a home's database, and where it rests."""

import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec
from msgspec import Struct

from hmsync.model.errors import HomeLocked, InvalidInput, UpgradeNeeded
from hmsync.storage import system_keyring
from hmsync.storage.home import (
    DATABASE_FILE,
    KEY_FILE,
    NEW_DATABASE_FILE,
    access_key,
    home_lock,
    write_private,
)
from hmsync.storage.system_keyring import KeyringUnavailable

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

Keeper = Literal["keyring", "passphrase", "file"]

_FORMAT = 1
SECRET_BYTES = 32
_WRAP_LABEL = b"hmsync home secret 1"
_RECOVER = "run `hmsync home unlock` with your recovery key"


class _Stretching(Struct):
    """Argon2id's parameters: RFC 9106's choice for machines without gigabytes to spare."""

    salt: bytes
    iterations: int = 3
    lanes: int = 4
    memory_kib: int = 64 * 1024


class _Wrapped(Struct):
    stretching: _Stretching
    nonce: bytes
    ciphertext: bytes


class _Versioned(Struct):
    format: int


class KeyFile(_Versioned, omit_defaults=True):
    """key.json: where the secret is, and how to tell that it is the right one."""

    fingerprint: str  # also the secret's name in the keyring
    keeper: Keeper
    wrapped: _Wrapped | None = None
    secret: bytes | None = None
    why_file: str | None = None


def unlock(home: Path) -> bytes:
    """The home's secret. One is made only for a home that has neither a key nor a database."""
    if not (home / KEY_FILE).exists():
        with home_lock(home):
            if not (home / KEY_FILE).exists():
                return _create(home)
    key_file = read_key_file(home)
    secret = _fetch(home, key_file)
    if _fingerprint(secret) != key_file.fingerprint:
        raise HomeLocked(
            f"The key in the {key_file.keeper} is not the key of {home}.",
            f"Restore the right one, or {_RECOVER}.",
        )
    return secret


def keep(home: Path, secret: bytes, keeper: Keeper | None = None) -> None:
    """Put the secret with `keeper`, or else with the best one that this machine offers."""
    passphrase = os.environ.get("HMSYNC_PASSPHRASE")
    chosen = keeper or ("passphrase" if passphrase else "keyring")
    key_file = KeyFile(_FORMAT, _fingerprint(secret), chosen)
    if chosen == "passphrase":
        if not passphrase:
            raise InvalidInput("There is no passphrase to use.", "Set HMSYNC_PASSPHRASE.")
        key_file.wrapped = _wrap(secret, passphrase)
    elif chosen == "keyring":
        try:
            system_keyring.write(key_file.fingerprint, secret.hex())
        except KeyringUnavailable as reason:
            if keeper:
                raise HomeLocked(
                    f"The key was not moved: {reason}.", "Use HMSYNC_PASSPHRASE instead."
                ) from None
            key_file.keeper, key_file.why_file = "file", str(reason)
    if key_file.keeper == "file":
        key_file.secret = secret
    write_private(home / KEY_FILE, msgspec.json.encode(key_file))


def move(home: Path, keeper: Keeper) -> None:
    """Put the secret with another keeper, and take it from the one that had it."""
    before = read_key_file(home)
    keep(home, unlock(home), keeper)
    if before.keeper == "keyring" != keeper:
        try:
            system_keyring.delete(before.fingerprint)
        except KeyringUnavailable as reason:
            raise HomeLocked(
                f"The key was moved, but its old copy is still in the keyring: {reason}.",
                f"Delete the entry hmsync/{before.fingerprint} there.",
            ) from None


def read_key_file(home: Path) -> KeyFile:
    path = home / KEY_FILE
    content = path.read_bytes()
    try:
        if msgspec.json.decode(content, type=_Versioned).format > _FORMAT:
            raise UpgradeNeeded(
                f"{path} was written by a newer hmsync.", "Upgrade hmsync on this device."
            )
        return msgspec.json.decode(content, type=KeyFile)
    except (msgspec.DecodeError, UnicodeDecodeError):
        raise HomeLocked(f"{path} is damaged.", f"Restore it from a copy, or {_RECOVER}.") from None


def _create(home: Path) -> bytes:
    if (home / DATABASE_FILE).exists():
        raise HomeLocked(
            f"{home} has a database, but its key file {KEY_FILE} is missing.",
            f"Put the file back, or {_RECOVER}.",
        )
    (home / NEW_DATABASE_FILE).touch(mode=0o600)
    secret = os.urandom(SECRET_BYTES)
    # Each job's home would leave an entry in the keyring.
    is_passing = access_key() and not os.environ.get("HMSYNC_PASSPHRASE")
    keep(home, secret, "file" if is_passing else None)
    return secret


def _fetch(home: Path, key_file: KeyFile) -> bytes:
    if key_file.wrapped:
        return _unwrap(home, key_file.wrapped)
    if key_file.secret:
        return key_file.secret
    try:
        return bytes.fromhex(system_keyring.read(key_file.fingerprint))
    except ValueError:
        return b""  # whatever is there, it is not this home's key
    except KeyringUnavailable as reason:
        raise HomeLocked(
            f"The key of {home} is in the system keyring, and {reason}.",
            f"Unlock the keyring and try again, or set HMSYNC_PASSPHRASE and {_RECOVER}.",
        ) from None


def _fingerprint(secret: bytes) -> str:
    return hashlib.sha256(b"hmsync home fingerprint 1\0" + secret).hexdigest()[:32]


def _wrap(secret: bytes, passphrase: str) -> _Wrapped:
    stretching, nonce = _Stretching(salt=os.urandom(16)), os.urandom(12)
    ciphertext = _cipher(passphrase, stretching).encrypt(nonce, secret, _WRAP_LABEL)
    return _Wrapped(stretching, nonce, ciphertext)


def _unwrap(home: Path, wrapped: _Wrapped) -> bytes:
    from cryptography.exceptions import InvalidTag

    passphrase = os.environ.get("HMSYNC_PASSPHRASE")
    if not passphrase:
        raise HomeLocked(f"{home} is locked with a passphrase.", "Set HMSYNC_PASSPHRASE to it.")
    try:
        cipher = _cipher(passphrase, wrapped.stretching)
        return cipher.decrypt(wrapped.nonce, wrapped.ciphertext, _WRAP_LABEL)
    except InvalidTag:
        raise HomeLocked(
            f"The passphrase is wrong for {home}.", f"Correct HMSYNC_PASSPHRASE, or {_RECOVER}."
        ) from None


def _cipher(passphrase: str, stretching: _Stretching) -> "AESGCM":
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM
    from cryptography.hazmat.primitives.kdf.argon2 import Argon2id

    argon2 = Argon2id(
        salt=stretching.salt,
        length=32,
        iterations=stretching.iterations,
        lanes=stretching.lanes,
        memory_cost=stretching.memory_kib,
    )
    return AESGCM(argon2.derive(os.fsencode(passphrase)))
