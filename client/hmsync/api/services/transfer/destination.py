"""Where an import writes, and what it finds there."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import apsw

from hmsync.api.services.transfer.records import Skipped
from hmsync.model import ids
from hmsync.model.filters import Scope
from hmsync.storage import edit_rows
from hmsync.storage.core import Core
from hmsync.storage.spaces import Space

PURGED = Skipped("purged here; --include-purged imports it anew")
OFF_THE_RECORD = Skipped("off the record, or private")

Outcome = Literal["added", "updated", "already_present"] | Skipped


@dataclass(frozen=True)
class Destination:
    core: Core
    scope: Scope
    space: Space | None  # None leaves it to the input
    project: str | None
    include_purged: bool
    rehearsal: "Rehearsal | None"  # set in a dry run

    def living_id(self, space: Space, id_: str) -> str:
        """A purged id takes no more edits, so what is imported anew takes the one after it."""
        while self.include_purged and self.core.ledger.is_purged(space.id, id_):
            id_ = ids.id_after(id_)
        return id_

    def any_purged(
        self, connection: apsw.Connection, space: Space, memories: Iterable[str]
    ) -> bool:
        return any(edit_rows.is_purged(connection, space.id, id_) for id_ in memories)


class Rehearsal:
    """The ids that a dry run would have written, on disk so that memory use stays flat."""

    def __init__(self) -> None:
        self._table = apsw.Connection("")
        self._table.execute("CREATE TABLE seen (id TEXT PRIMARY KEY) WITHOUT ROWID; BEGIN")

    def add(self, space: Space, id_: str) -> Outcome:
        self._table.execute("INSERT OR IGNORE INTO seen VALUES (?)", (f"{space.id}:{id_}",))
        return "added" if self._table.changes() else "already_present"

    def close(self) -> None:
        self._table.close()
