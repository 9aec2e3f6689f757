"""The frozen bytes of everything that is encrypted or derived, whole and damaged."""

import json
import struct
from contextlib import suppress
from pathlib import Path
from typing import get_args

import pytest
import zstandard
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from hmsync import HmsyncError
from hmsync.sync import recovery
from hmsync.sync.formats import payloads, sealing
from hmsync.sync.formats.keys import Keys
from hmsync.sync.formats.payloads import Content, Piece
from hmsync.sync.log.roster_log import WRAP_LABEL
from hmsync.sync.spaces import invites
from hmsync_protocol import wire
from hmsync_protocol.limits import PLAINTEXT_BYTES_MAX
from hmsync_protocol.wire import Invalid, NewerFormat
from tests.support.damage import flips, mutants

VECTORS = json.loads(Path(__file__).with_name("vectors.json").read_bytes())
SPACE_KEY, SPACE, AUTHOR, SALT = (bytes([n]) * 32 for n in (1, 2, 3, 4))
SEED, MEMORY, SOURCE = bytes(range(16)), bytes([5]) * 16, bytes([6]) * 16
WORDS = "abandon amount liar amount expire adjust cage candy arch gather drum buyer"

CONTENT = Content(b"data", MEMORY, (SOURCE,), Piece(SALT, 1, 2))
CODE = invites.Code(True, SEED, SPACE, SALT, ("https://relay.example.com",))
WELCOME = invites.Welcome((invites.Admission(SPACE, "acme", CODE.relays, (SPACE_KEY,)),))
PAYLOADS = {
    "changes": payloads.Changes((b"change set",), payloads.Vector("model", b"hash", b"values")),
    "purge": payloads.Purge((MEMORY,)),
    "copy": payloads.Copy(SALT, 3, b"chunk"),
    "want": payloads.Want((SALT,)),
    "note": payloads.Note("topic", "name", 2, b"value"),
    "announce": payloads.Announce("Héllo", 1_800_000_000, 1_800_086_400),
    "proposal": payloads.Propose(
        SEED, 7, "replace", payloads.Values("Héllo", kind="rule"), "05" * 16, "06" * 16, "mcp", "hi"
    ),
    "decision": payloads.Decide("04" * 16, "accepted", 8, "05" * 16, "06" * 16),
    "restriction": payloads.Restrict(True, 9, MEMORY, (SALT,)),
}
CIPHER = sealing.EntryCipher(SPACE_KEY, SPACE, AUTHOR, SALT)
KEYS = Keys(SEED)

# How each frozen ciphertext is opened, and what it holds.
SEALED = {
    "chunk": (lambda box: CIPHER.open(7, box), CONTENT),
    "wrap": (lambda box: KEYS.unwrap(WRAP_LABEL, SPACE, box), SPACE_KEY),
    "welcome": (lambda box: invites.open_welcome(CODE, box), WELCOME),
}


def frozen(name):
    return bytes.fromhex(VECTORS[name])


def framed(packed):
    return struct.pack(">BBI", 1, 1, len(packed)) + packed


def test_derived_keys_and_codes_have_not_changed():
    assert (recovery.to_words(SEED), recovery.from_words(WORDS).seed) == (WORDS, SEED)
    assert wire.encode(KEYS.identity) == frozen("identity")
    assert recovery.unlock(frozen("recovery box"), WORDS) == SPACE_KEY
    assert sealing.key_id(SPACE_KEY) == frozen("key id")
    assert CODE.keys().public == frozen("invite key")
    assert (invites.encode_code(CODE), invites.decode_code(VECTORS["code"])) == (
        VECTORS["code"],
        CODE,
    )


def test_payloads_have_not_changed():
    assert {type(payload) for payload in PAYLOADS.values()} == {*get_args(payloads.Payload)}
    for name, payload in PAYLOADS.items():
        assert (wire.encode(payload), payloads.decode_payload(frozen(name))) == (
            frozen(name),
            payload,
        )


def test_a_chunk_follows_from_the_primitives_alone():
    key = HKDF(SHA256(), 32, None, b"hmsync/1/entry key\0" + SPACE + AUTHOR + SALT).derive(
        SPACE_KEY
    )
    frame = AESGCM(key).decrypt((7).to_bytes(12), frozen("chunk"), None)
    schema, codec, length = struct.unpack_from(">BBI", frame)
    assert (schema, codec, frame[6 + length :]) == (1, 1, bytes(256 - 6 - length))
    assert zstandard.decompress(frame[6 : 6 + length]) == wire.encode(CONTENT)
    assert CIPHER.seal(7, frame) == frozen("chunk")


@pytest.mark.parametrize("name", SEALED)
def test_a_ciphertext_opens_and_each_flipped_byte_is_rejected(name):
    unseal, expected = SEALED[name]
    box = frozen(name)
    assert unseal(box) == expected
    for damaged in (*flips(box), box[:-1], box + b"\0", box[:5], b""):
        with pytest.raises(Invalid):
            unseal(damaged)


def test_a_ciphertext_opens_only_where_it_was_made_for():
    other, chunk, wrap = bytes(32), frozen("chunk"), frozen("wrap")
    for attempt in (
        lambda: CIPHER.open(8, chunk),
        lambda: sealing.EntryCipher(SPACE_KEY, other, AUTHOR, SALT).open(7, chunk),
        lambda: sealing.EntryCipher(SPACE_KEY, SPACE, other, SALT).open(7, chunk),
        lambda: KEYS.unwrap(WRAP_LABEL, other, wrap),
        lambda: KEYS.unwrap(WRAP_LABEL, b"", frozen("recovery box")),
        lambda: Keys(other).unwrap(WRAP_LABEL, SPACE, wrap),
    ):
        with pytest.raises(Invalid):
            attempt()


def test_each_mistyped_or_missing_letter_of_a_code_is_caught():
    code = VECTORS["code"]
    for at, letter in enumerate(code):
        for typed in {"a", "7", "é", "\ud800", ""} - {letter}:
            with pytest.raises(HmsyncError):
                invites.decode_code(code[:at] + typed + code[at + 1 :])


def test_decompression_is_bounded():
    bomb = wire.encode({"data": b"", "padding": bytes(PLAINTEXT_BYTES_MAX)})
    undeclared = zstandard.ZstdCompressor(write_content_size=False).compress(bomb)
    # A frame's header ends with its declared size, here in four bytes.
    honest = zstandard.compress(bomb)
    end = zstandard.frame_header_size(honest)
    understated = honest[: end - 4] + (1000).to_bytes(4, "little") + honest[end:]
    assert zstandard.frame_content_size(understated) == 1000
    for packed in (honest, undeclared, understated):
        with pytest.raises(Invalid):
            sealing.unframe(framed(packed))


def test_an_unknown_schema_codec_or_payload_asks_for_an_upgrade():
    frame = sealing.frame(CONTENT)
    for newer in (b"\2\1" + frame[2:], b"\1\2" + frame[2:]):
        with pytest.raises(NewerFormat):
            sealing.unframe(newer)
    with pytest.raises(NewerFormat):
        payloads.decode_payload(wire.encode({"type": "later"}))


def test_whatever_a_member_encrypts_is_decoded_or_invalid():
    frames = [framed(zstandard.compress(data)) for data in mutants(wire.encode(CONTENT))]
    frames += flips(sealing.frame(CONTENT))
    attempts = [(sealing.unframe, frame) for frame in frames]
    attempts += [
        (payloads.decode_payload, data) for name in PAYLOADS for data in mutants(frozen(name))
    ]
    decoded = []
    for decode, data in attempts:
        with suppress(Invalid):
            decoded.append(decode(data))
    assert 0 < len(decoded) < len(attempts)


def test_padding_hides_small_differences_and_costs_little():
    assert {sealing.padded_length(n) for n in range(257)} == {256}
    assert [sealing.padded_length(n) for n in (257, 1000, 100_000)] == [272, 1024, 100_352]
    assert all(n <= sealing.padded_length(n) <= n * 1.12 for n in range(256, 600_000, 997))
