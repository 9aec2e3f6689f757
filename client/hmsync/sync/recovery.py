"""The recovery key: twelve words that stand in for a lost device, and that open backups."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from hmsync.model.errors import InvalidInput
from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.home import explaining_file_errors, write_private
from hmsync.sync import keys
from hmsync.sync.errors import WrongRecoveryKey
from hmsync.sync.keys import Keys
from hmsync_protocol import wire
from hmsync_protocol.records import Identity
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid

if TYPE_CHECKING:
    from mnemonic import Mnemonic

BOX_FILE = "recovery.box"
LIFELINE_FILE = "device.box"
SEED_BYTES = 16

_WORDS = 12
_NAME = "sync.recovery"
_LABEL = "recovery box"
_COPY_AGAIN = "Check it against your copy."


class RecoveryKey(Struct, frozen=True):
    """The seed is dropped on connecting: a stolen device must not hold the key that outranks it."""

    identity: Identity
    seed: bytes | None
    seen: bool


def _english() -> "Mnemonic":
    from mnemonic import Mnemonic

    return Mnemonic("english")


def to_words(seed: bytes) -> str:
    return _english().to_mnemonic(seed)


def from_words(text: str) -> Keys:
    """Case, numbering and punctuation between the words do not matter."""
    if not isinstance(text, str):
        raise InvalidInput("A recovery key is a string of words.", "Pass them as one string.")
    words, english = re.findall(r"[^\W\d_]+", text.lower()), _english()
    if len(words) != _WORDS:
        raise InvalidInput(f"A recovery key has {_WORDS} words, not {len(words)}.", _COPY_AGAIN)
    for place, word in enumerate(words, 1):
        if word not in english.wordlist:
            raise InvalidInput(f"Word {place} of the recovery key is misspelt.", _COPY_AGAIN)
    try:
        return Keys(bytes(english.to_entropy(words)))
    except ValueError:
        raise InvalidInput(
            "A word of the recovery key is wrong or out of order.", _COPY_AGAIN
        ) from None


def stored(core: Core) -> RecoveryKey | None:
    with core.db.read() as connection:
        return local_values.get(connection, _NAME, RecoveryKey)


def current(core: Core) -> RecoveryKey:
    """The home's recovery key, which is made on first need."""
    if key := stored(core):
        return key
    with core.db.write():
        if not (key := stored(core)):
            seed = core.random_bytes(SEED_BYTES)
            keep(core, key := RecoveryKey(Keys(seed).identity, seed, seen=False))
        return key


def keep(core: Core, key: RecoveryKey) -> None:
    """Makes `key` the home's recovery key, and lets it unlock the home."""

    def write_box() -> None:
        with explaining_file_errors(core.home):
            write_private(core.home / BOX_FILE, keys.wrap(key.identity, _LABEL, b"", core.secret))

    with core.db.write() as connection:
        local_values.put(connection, _NAME, key)
        if core.db.path:
            core.db.after_commit(write_box)


def lock(core: Core, secret: bytes) -> bytes:
    """A box that the home's recovery key opens."""
    return keys.wrap(current(core).identity, _LABEL, b"", secret)


def unlock(box: bytes, words: str) -> bytes:
    try:
        return from_words(words).unwrap(_LABEL, b"", box)
    except Invalid:
        raise WrongRecoveryKey(
            "This recovery key does not open it.",
            "Use the words that were current when it was written.",
        ) from None


def can_rebuild(home: Path) -> bool:
    """Whether the home has had a relay. This works while its database is damaged."""
    return (home / LIFELINE_FILE).exists()


def home_secret(home: Path, words: str) -> bytes:
    if not (home / BOX_FILE).exists():
        raise WrongRecoveryKey(
            f"{home} never had a recovery key.", "Restore its key, or start again in a new home."
        )
    with explaining_file_errors(home):
        return unlock((home / BOX_FILE).read_bytes(), words)


def consent(seed: bytes | None, subject: bytes) -> bytes:
    """Anyone can name a public key in a roster. This shows that its holder meant to be there."""
    return wire.sign(Keys(seed).signing, "consent", subject) if seed else b""


def consented(key: bytes, roster: Roster) -> bool:
    member = roster.current.get(key)
    if member is None or member.kind != "recovery":
        return False
    record = roster.records[member.added_by]
    # The first record cannot name its own hash, so it names the only key that can sign it.
    subject = next(iter(roster.records)) if record.parents else record.author
    try:
        wire.verify(key, "consent", subject, getattr(record.action, "consent", b""))
    except Invalid:
        return False
    return True


def reveal(core: Core, *, connected: bool) -> str | None:
    """The words, if this device still has them. Once connected, it has them only until seen."""
    with core.db.write():
        key = current(core)
        if key.seed is None:
            return None
        keep(core, RecoveryKey(key.identity, None if connected else key.seed, seen=True))
    return to_words(key.seed)
