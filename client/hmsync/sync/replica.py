"""This device's copy of one connected space, as seen inside one transaction."""

from collections.abc import Callable
from dataclasses import dataclass, field

import apsw

from hmsync.model.errors import NotAllowed
from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.edit_rows import Received
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.formats.keys import Keys
from hmsync.sync.formats.payloads import Vector
from hmsync.sync.tables import space_state
from hmsync_protocol.records import Role
from hmsync_protocol.roster import Roster

FORMER_SEEDS = "sync.former seeds"


@dataclass
class Replica:
    core: Core
    sql: apsw.Connection
    space: int
    id: bytes
    keys: Keys
    roster: Roster
    # `personal`, in the same transaction, if it is connected.
    load_personal: Callable[[], "Replica | None"]
    # What `receiving.apply` has yet to do in this transaction: memories to work out again from
    # their chunks, and decrypted edits and vectors to give to the ledger.
    dirty: set[str] = field(default_factory=set)
    new_edits: list[Received] = field(default_factory=list)
    new_vectors: list[tuple[str, Vector]] = field(default_factory=list)
    new_bytes: int = 0

    @property
    def name(self) -> str:
        return self.core.spaces.get(self.space).name

    @property
    def personal(self) -> bool:
        return self.space == PERSONAL_ID

    @property
    def role(self) -> Role | None:
        return self.roster.role(self.keys.public)

    @property
    def person(self) -> bytes:
        return self.person_of(self.keys.public)

    @property
    def active(self) -> bool:
        """Whether this device may sign records here."""
        return self.role is not None and not self.upgrade_needed

    @property
    def can_write(self) -> bool:
        return self.active and self.role != "reader"

    @property
    def upgrade_needed(self) -> bool:
        """Only a current admin's word counts, so that removing one can undo it."""
        authors = space_state.authors_needing_upgrade(self.sql, self.space)
        by_admin = any(self.roster.role(author) == "admin" for author in authors)
        return bool(by_admin or self.roster.unknown_features)

    @property
    def former_seeds(self) -> list[bytes]:
        """Of the devices that this one is a restored copy of."""
        return local_values.get(self.sql, FORMER_SEEDS, list[bytes]) or []

    def require_writer(self) -> None:
        if not self.can_write:
            reason = self.core.spaces.get(self.space).read_only or "Ask an admin."
            raise NotAllowed(f"This device cannot write in {self.name!r}.", reason)

    def person_of(self, key: bytes) -> bytes:
        member = self.roster.membership.members.get(key)
        return member.person if member else b""

    def space_key(self, key_id: bytes) -> bytes | None:
        return space_state.key(self.sql, self.space, key_id)

    def space_keys(self) -> dict[bytes, bytes]:
        return space_state.keys(self.sql, self.space)

    def request_maintenance(self) -> None:
        """Something has changed that this device may have to answer: see `session.maintenance`."""
        space_state.set_needs_maintenance(self.sql, self.space, True)
