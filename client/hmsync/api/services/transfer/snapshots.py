"""The memories of an export, all read from one snapshot."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import NamedTuple

import apsw
from msgspec.structs import replace

from hmsync.api.base import Calls
from hmsync.api.services.transfer.export_format import Json, edit_to_json
from hmsync.model.filters import OWNER, parse_filters
from hmsync.model.kinds import layer_of
from hmsync.model.memory import Memory
from hmsync.storage import restrictions
from hmsync.storage.database import Database
from hmsync.storage.reader import Reader
from hmsync.storage.spaces import Spaces

_ROWS_AT_ONCE = 100


class WithHistory(NamedTuple):
    memory: Memory
    user: str
    namespace: str
    edits: list[Json]


class InTree(NamedTuple):
    memory: Memory
    user: str
    namespace: str
    depth: int  # 0 for a root


class Snapshot:
    """A store from `for_user` gives that user's memories. Any other gives everyone's."""

    def __init__(
        self, store: Calls, space: str | None, project: str | None, kinds: Sequence[str] = ()
    ) -> None:
        self._core = store._synced_device().core
        for kind in kinds:
            layer_of(kind, self._core.settings.kinds)  # raises for an unknown one
        chosen = {"space": space, "project": project, "kind": tuple(kinds) or None}
        filters = parse_filters(
            chosen | {"status": "any", "layer": tuple(range(7))},
            None if store._scope == OWNER else store._scope,
        )
        self._filters = replace(filters, with_removed=not restrictions.is_agent())

    def count(self) -> int:
        return self._core.reader.count(self._filters)

    def with_history(self) -> Iterator[WithHistory]:
        with self._reading() as (reader, connection):
            condition, values = reader.where(self._filters)
            found = connection.execute(
                "SELECT row, space, user, namespace FROM memories AS m NOT INDEXED"
                f" WHERE {condition} ORDER BY row",
                values,
            )
            while places := list(islice(found, _ROWS_AT_ONCE)):
                memories = reader.memories(row for row, *_ in places)
                for row, space, user, namespace in places:
                    bodies = connection.execute(
                        "SELECT body FROM edits WHERE memory = ? AND space = ? ORDER BY sequence",
                        (memories[row].id, space),
                    )
                    edits = [edit_to_json(body) for (body,) in bodies]
                    yield WithHistory(memories[row], user, namespace, edits)

    def in_trees(self) -> Iterator[InTree]:
        """By space and project, oldest first, each before its children. None that is forgotten."""
        with self._reading() as (reader, connection):
            condition, values = reader.where(self._filters)
            shown = f"({condition}) AND m.forgotten_at IS NULL"
            # Within the subquery, `m` is the parent.
            roots = connection.execute(
                "SELECT row, space, user, namespace"
                f" FROM (SELECT * FROM memories AS m WHERE {shown}) AS c"
                " WHERE c.parent IS NULL OR NOT EXISTS (SELECT 1 FROM memories AS m"
                f" WHERE m.id = c.parent AND m.space = c.space AND {shown})"
                " ORDER BY space, namespace, user, project, at, row",
                values * 2,
            )
            children = (
                "SELECT row FROM memories AS m INDEXED BY memories_by_parent"
                f" WHERE m.parent = ? AND m.space = ? AND {shown} ORDER BY at DESC, row DESC"
            )
            for root, space, user, namespace in roots:
                pending = [(root, 0)]
                while pending:
                    row, depth = pending.pop()
                    memory = reader.memory(row)
                    yield InTree(memory, user, namespace, depth)
                    under = connection.execute(children, (memory.id, space, *values))
                    pending += [(child, depth + 1) for (child,) in under]

    @contextmanager
    def _reading(self) -> Iterator[tuple[Reader, apsw.Connection]]:
        # A database of its own, so that a caller who writes meanwhile is not in this snapshot.
        core = self._core
        with closing(Database(core.db.path, core.secret)) as db, db.read() as connection:
            yield Reader(db, Spaces(db), core.clock), connection
