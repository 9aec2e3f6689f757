"""A 64-bit SimHash: texts that share nearly all their words differ in few bits."""

from collections.abc import Iterable
from hashlib import blake2b

from hmsync.recall.analysis import words

NEAR_BITS_MAX = 6  # Unrelated texts differ in about 32.

# The 64 counters are lanes of one big integer, so that a word's votes are one addition.
_LANE_BYTES = 4
_LANE_TOP = 1 << 8 * _LANE_BYTES - 1
_ONE_PER_LANE = int.from_bytes((1).to_bytes(_LANE_BYTES) * 64)
_SPREAD = [
    b"".join((byte >> bit & 1).to_bytes(_LANE_BYTES) for bit in range(8)) for byte in range(256)
]
_TOP_BIT_AS_DIGIT = b"0" * 128 + b"1" * 128


def simhash(text: str) -> int:
    terms = [word.term for word in words(text)]
    return majority(votes(terms), len(terms))


def is_near(first: int, second: int) -> bool:
    return ((first ^ second) % 2**64).bit_count() <= NEAR_BITS_MAX


def votes(terms: Iterable[str]) -> int:
    """The votes of `terms`. Add up those of a text's parts, and give the sum to `majority`."""
    digests = (blake2b(term.encode(), digest_size=8).digest() for term in terms)
    return sum(int.from_bytes(b"".join([_SPREAD[byte] for byte in digest])) for digest in digests)


def majority(all_votes: int, voters: int) -> int:
    # Raise each lane so that its top bit is set exactly when over half voted for it.
    raised = all_votes + (_LANE_TOP - voters // 2 - 1) * _ONE_PER_LANE
    return int(raised.to_bytes(64 * _LANE_BYTES)[::_LANE_BYTES].translate(_TOP_BIT_AS_DIGIT), 2)
