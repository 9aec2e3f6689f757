"""The recovery key: twelve words that stand in for a lost device, and that open backups."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from hmsync.model.errors import InvalidInput
from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.home import explaining_file_errors, write_private
from hmsync.sync.errors import WrongRecoveryKey
from hmsync.sync.formats import keys
from hmsync.sync.formats.keys import Keys
from hmsync.sync.tables import space_state
from hmsync_protocol.records import Identity
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Invalid

if TYPE_CHECKING:
    from mnemonic import Mnemonic

BOX_FILE = "recovery.box"
DEVICE_FILE = "device.box"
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

    @property
    def keys(self) -> Keys | None:
        return Keys(self.seed) if self.seed else None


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
            keep(core, key := generate(core))
        return key


def generate(core: Core) -> RecoveryKey:
    seed = core.random_bytes(SEED_BYTES)
    return RecoveryKey(Keys(seed).identity, seed, seen=False)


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
    return (home / DEVICE_FILE).exists()


def home_secret(home: Path, words: str) -> bytes:
    if not (home / BOX_FILE).exists():
        raise WrongRecoveryKey(
            f"{home} never had a recovery key.", "Restore its key, or start again in a new home."
        )
    with explaining_file_errors(home):
        return unlock((home / BOX_FILE).read_bytes(), words)


def consented(key: bytes, roster: Roster) -> bool:
    member = roster.current.get(key)
    signed = any(record.author == key for record in roster.records.values())
    return member is not None and member.kind == "recovery" and signed


def reveal(core: Core) -> str | None:
    """The words, if this device still has them. Once it is in any space, it shows them once."""
    with core.db.write() as sql:
        key = current(core)
        if key.seed is None:
            return None
        connected = space_state.connected(sql)
        keep(core, RecoveryKey(key.identity, None if connected else key.seed, seen=True))
    if connected:
        core.db.secure_vacuum()  # the log still holds the seed
    return to_words(key.seed)
