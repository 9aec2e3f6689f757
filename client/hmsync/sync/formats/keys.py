"""Private keys of a device or of recovery words, all derived from one seed."""

from functools import cached_property

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hashes, hpke
from cryptography.hazmat.primitives.asymmetric import mlkem, x25519
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from hmsync_protocol import wire
from hmsync_protocol.records import Identity
from hmsync_protocol.wire import Invalid

SUITE = "ed25519+hpke-mlkem768x25519-sha256-aes256gcm"

_HPKE = hpke.Suite(hpke.KEM.MLKEM768_X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_256_GCM)
_X25519_BYTES = 32


def derive(secret: bytes, label: str, context: bytes = b"", *, length: int = 32) -> bytes:
    return HKDF(hashes.SHA256(), length, None, wire.labelled(label, context)).derive(secret)


def wrap(to: Identity, label: str, context: bytes, secret: bytes) -> bytes:
    """Raises `Invalid` if the identity's wrapping key cannot be used."""
    if to.suite != SUITE:
        raise Invalid("the key is of an unknown suite")
    try:
        key = hpke.MLKEM768X25519PublicKey(
            mlkem.MLKEM768PublicKey.from_public_bytes(to.wrapping[:-_X25519_BYTES]),
            x25519.X25519PublicKey.from_public_bytes(to.wrapping[-_X25519_BYTES:]),
        )
        return _HPKE.encrypt(secret, key, info=wire.labelled(label, context))
    except ValueError:
        raise Invalid("the wrapping key is malformed") from None


class Keys:
    def __init__(self, seed: bytes) -> None:
        self.seed = seed
        self.signing = Ed25519PrivateKey.from_private_bytes(derive(seed, "signing key"))
        self.public = wire.public_key(self.signing)

    def __repr__(self) -> str:
        return f"Keys({self.public.hex()[:12]})"

    @cached_property
    def identity(self) -> Identity:
        wrapping = b"".join(half.public_key().public_bytes_raw() for half in self._halves)
        return Identity(self.public, SUITE, wrapping)

    def unwrap(self, label: str, context: bytes, box: bytes) -> bytes:
        key = hpke.MLKEM768X25519PrivateKey(*self._halves)
        try:
            return _HPKE.decrypt(box, key, info=wire.labelled(label, context))
        except (InvalidTag, ValueError):
            raise Invalid("the box does not open with this key") from None

    @cached_property
    def _halves(self) -> tuple[mlkem.MLKEM768PrivateKey, x25519.X25519PrivateKey]:
        return (
            mlkem.MLKEM768PrivateKey.from_seed_bytes(derive(self.seed, "ml-kem key", length=64)),
            x25519.X25519PrivateKey.from_private_bytes(derive(self.seed, "x25519 key")),
        )
