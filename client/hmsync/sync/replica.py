"""This device's copy of one connected space, as seen inside one transaction."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import apsw

from hmsync.model.edits import Edit
from hmsync.model.errors import NotAllowed
from hmsync.storage.core import Core
from hmsync.storage.ledger import Received
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.formats.keys import Keys
from hmsync.sync.formats.payloads import Content, Vector
from hmsync_protocol.records import Role
from hmsync_protocol.roster import Roster


class Opened(NamedTuple):
    """A chunk of changes, decrypted and decoded."""

    content: Content
    edits: list[tuple[Edit, bytes]]
    vector: Vector | None


# By their entry's id, their index and their own bytes.
OpenedChunks = Mapping[tuple[bytes, int, bytes], Opened]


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
    # Keys that this person has removed from `personal`, as they go by in this space.
    outcasts: Callable[["Replica"], set[bytes]]
    # Memories whose valid edits must be worked out again before the transaction ends.
    dirty: set[str] = field(default_factory=set)
    # Opened, and not given to the ledger yet. Vectors come with their memory's id.
    arrived_edits: list[Received] = field(default_factory=list)
    arrived_vectors: list[tuple[str, Vector]] = field(default_factory=list)
    arrived_bytes: int = 0
    opened_ahead: OpenedChunks = field(default_factory=dict)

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
        authors = self.sql.execute(
            "SELECT author FROM sync_notes AS n CROSS JOIN sync_entries ON sequence = entry"
            " WHERE n.space = ? AND topic = 'needs' AND role = 'admin'",
            (self.space,),
        )
        by_admin = [author for (author,) in authors if self.roster.role(author) == "admin"]
        return bool(by_admin or self.roster.unknown_features)

    def require_writer(self) -> None:
        if not self.can_write:
            reason = self.core.spaces.get(self.space).read_only or "Ask an admin."
            raise NotAllowed(f"This device cannot write in {self.name!r}.", reason)

    def person_of(self, key: bytes) -> bytes:
        member = self.roster.membership.members.get(key)
        return member.person if member else b""

    def space_key(self, key_id: bytes) -> bytes | None:
        query = "SELECT key FROM sync_keys WHERE space = ? AND id = ?"
        key: bytes | None = self.sql.execute(query, (self.space, key_id)).get
        return key

    def space_keys(self) -> dict[bytes, bytes]:
        return dict(
            self.sql.execute("SELECT id, key FROM sync_keys WHERE space = ?", (self.space,))
        )

    def request_maintenance(self) -> None:
        self.sql.execute("UPDATE sync_spaces SET untidy = 1 WHERE space = ?", (self.space,))
