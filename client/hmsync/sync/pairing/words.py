"""The short code: a mailbox's number and two words, as in `7-maple-river`."""

import re
import secrets
from typing import NamedTuple

from mnemonic import Mnemonic

from hmsync.sync.errors import BadInvite

_WORDS = 2  # of the recovery key's 2,048, so one guess in four million is right
_SHAPE = re.compile(r"([0-9]{1,9})[-\s]+([a-z]+)[-\s]+([a-z]+)")
_TYPE_AGAIN = "Check it against the other screen. The code has not been spent."


class ShortCode(NamedTuple):
    number: int
    words: str

    def __str__(self) -> str:
        return f"{self.number}-{self.words}"


def choose_words() -> str:
    known = Mnemonic("english").wordlist
    return "-".join(secrets.choice(known) for _ in range(_WORDS))


def parse(text: str) -> ShortCode:
    """Case does not matter, and spaces do for dashes."""
    found = _SHAPE.fullmatch(text.strip().lower()) if isinstance(text, str) else None
    if found is None:
        raise BadInvite("A short code is a number and two words, like 7-maple-river.", _TYPE_AGAIN)
    number, *words = found.groups()
    return ShortCode(int(number), "-".join(words))


def check_spelling(code: ShortCode) -> None:
    """For where the person can be asked again, before a slip costs the one attempt."""
    known = Mnemonic("english").wordlist
    for place, word in enumerate(code.words.split("-"), 1):
        if word not in known:
            raise BadInvite(f"Word {place} of the code is misspelt.", _TYPE_AGAIN)
