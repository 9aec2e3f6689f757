"""A 64-bit SimHash: texts that share nearly all their words differ in few bits."""

from collections.abc import Iterable
from hashlib import blake2b

from hmsync.recall.analysis import words

NEAR_BITS_MAX = 6  # Unrelated texts differ in about 32.

_BYTES = 8


def simhash(text: str) -> int:
    return majority(votes(word.term for word in words(text)))


def is_near(first: int, second: int) -> bool:
    return ((first ^ second) % 2**64).bit_count() <= NEAR_BITS_MAX


def votes(terms: Iterable[str]) -> bytes:
    """The hashes of `terms`. Join those of a text's parts, and give them to `majority`."""
    return b"".join([blake2b(term.encode(), digest_size=_BYTES).digest() for term in terms])


def majority(hashes: bytes) -> int:
    """Has each bit that over half of the hashes have."""
    count = len(hashes) // _BYTES
    # The same byte of every hash makes one big integer, so that a bit is counted in one step.
    columns = [int.from_bytes(hashes[place::_BYTES]) for place in range(_BYTES)]
    lowest_bits = int.from_bytes(b"\1" * count)
    masks, half = [lowest_bits << bit for bit in range(8)], count // 2
    digits = ["1" if (c & mask).bit_count() > half else "0" for c in columns for mask in masks]
    return int("".join(digits), 2)
