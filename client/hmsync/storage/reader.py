"""Reading memories out of the view."""

import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import msgspec

from hmsync.model.errors import InvalidInput, NotFound, with_field
from hmsync.model.filters import Filters, Scope
from hmsync.model.limits import ID_CHARS, ID_PREFIX_CHARS_MIN
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.retention import retention
from hmsync.model.times import Clock, from_micros, to_micros
from hmsync.model.versions import version_of
from hmsync.storage import authorship, restrictions
from hmsync.storage.conditions import LAYER, PARENT, STATUS, Condition, all_of, conditions_of
from hmsync.storage.database import Database
from hmsync.storage.spaces import Spaces

_ID_PREFIX = re.compile(rf"[0-9a-f]{{{ID_PREFIX_CHARS_MIN},{ID_CHARS}}}")

_MEMORIES = f"""
    SELECT m.row, m.id, c.text, c.title, m.kind, {LAYER}, {STATUS}, m.importance, m.pinned,
        m.stability, coalesce(m.used_at, m.at), m.project, m.session, m.speaker, m.source,
        coalesce(a.name, nullif(m.author, '')), m.at, m.updated_at, m.ends_at, {PARENT},
        s.name, m.superseded_by, c.meta, c.lists
    FROM json_each(?) AS wanted
    CROSS JOIN memories AS m ON m.row = wanted.value
    CROSS JOIN contents AS c ON c.row = m.row
    CROSS JOIN spaces AS s ON s.id = m.space
    LEFT JOIN authors AS a ON a.space = m.space AND a.id = m.author
"""


class MemoryRef(NamedTuple):
    """Where a memory is. Ids are unique only within a space."""

    row: int
    space: int
    id: str


def id_prefix(id: str) -> str:
    prefix = id.strip().lower() if isinstance(id, str) else ""
    if not _ID_PREFIX.fullmatch(prefix):
        raise NotFound(
            f"{id!r:.80} is not a memory's id.",
            f"Give at least its first {ID_PREFIX_CHARS_MIN} digits, from `hmsync list`.",
        )
    return prefix


class Reader:
    def __init__(self, db: Database, spaces: Spaces, clock: Clock) -> None:
        self._db = db
        self._spaces = spaces
        self._clock = clock
        self._facets: list[Callable[[Filters], Iterable[Condition]]] = []

    def add_facet(self, conditions: Callable[[Filters], Iterable[Condition]]) -> None:
        """Let a higher layer answer for the filters that its own tables hold."""
        self._facets.append(conditions)

    def where(self, filters: Filters) -> Condition:
        """The whole of `filters`, as one condition on `memories AS m`."""
        conditions = list(conditions_of(filters, to_micros(self._clock())))
        if filters.space is not None:
            conditions.append(Condition("m.space = ?", (self._spaces.named(filters.space).id,)))
        if not filters.with_removed:
            conditions += self._not_removed("m.space")
        if filters.parent == "":
            conditions.append(Condition(f"{PARENT} IS NULL"))
        elif filters.parent is not None:
            with with_field("parent"):
                parent = self.find(filters.parent, filters.scope)
            conditions.append(Condition("m.parent = ? AND m.space = ?", (parent.id, parent.space)))
        for facet in self._facets:
            conditions.extend(facet(filters))
        return all_of(conditions)

    def removed_spaces(self) -> tuple[int, ...]:
        """What `where` leaves out besides, for whoever remembers its answers."""
        return self._spaces.removed()

    def find(self, id: str, scope: Scope | None, space: int | None = None) -> MemoryRef:
        """The memory whose id is, or starts with, `id`, whatever its status."""
        prefix = id_prefix(id)
        conditions = [Condition("id >= ? AND id < ?", (prefix, prefix + "g"))]
        if scope:
            conditions.append(
                Condition("+user = ? AND +namespace = ?", (scope.user, scope.namespace))
            )
        if space is not None:
            conditions.append(Condition("+space = ?", (space,)))
        if restrictions.is_agent():
            conditions += self._not_removed("space")
        sql, values = all_of(conditions)
        with self._db.read() as connection:
            query = f"SELECT row, space, id FROM memories WHERE {sql} ORDER BY id, space"
            matches = [MemoryRef(*row) for row in connection.execute(query, values)]
        if not matches:
            place = "" if space is None else f" in {self._spaces.get(space).name!r}"
            raise NotFound(
                f"There is no memory {prefix}{place}.", "Look for it with `hmsync search`."
            )
        if matches[0].id != matches[-1].id:
            raise InvalidInput(f"Several ids start with {prefix}.", "Give more of the id.")
        return matches[0]

    def locate(
        self,
        filters: Filters,
        limit: int | None = None,
        offset: int = 0,
        *,
        newest_first: bool = True,
    ) -> list[MemoryRef]:
        order = "DESC" if newest_first else "ASC"
        with self._db.read() as connection:
            sql, values = self.where(filters)
            rows = connection.execute(
                f"SELECT m.row, m.space, m.id FROM memories AS m WHERE {sql}"
                f" ORDER BY m.at {order}, m.created_at {order}, m.id LIMIT ? OFFSET ?",
                (*values, -1 if limit is None else limit, offset),
            )
            return [MemoryRef(*row) for row in rows]

    def count(self, filters: Filters) -> int:
        with self._db.read() as connection:
            sql, values = self.where(filters)
            return int(
                connection.execute(f"SELECT count(*) FROM memories AS m WHERE {sql}", values).get
            )

    def memories(self, rows: Iterable[int]) -> dict[int, Memory]:
        """The memories at `rows`, in that order, less any that are gone."""
        now = to_micros(self._clock())
        wanted = msgspec.json.encode(list(rows)).decode()
        with self._db.read() as connection:
            found = connection.execute(_MEMORIES, (now, now, wanted))
            memories = {columns[0]: _memory(columns[1:], now) for columns in found}
            if shared := {row: m for row, m in memories.items() if m.space != PERSONAL}:
                authorship.attribute(connection, shared)
            return memories

    def memory(self, row: int) -> Memory:
        """Call it in the transaction that found `row`."""
        return self.memories([row])[row]

    def matching(
        self,
        filters: Filters,
        limit: int | None = None,
        offset: int = 0,
        *,
        newest_first: bool = True,
    ) -> list[Memory]:
        with self._db.read():
            located = self.locate(filters, limit, offset, newest_first=newest_first)
            return list(self.memories(ref.row for ref in located).values())

    def _not_removed(self, column: str) -> list[Condition]:
        return [Condition(f"+{column} != ?", (space,)) for space in self.removed_spaces()]


def _memory(columns: tuple[Any, ...], now: int) -> Memory:
    id, text, title, kind, layer, status, importance, pinned, stability, used_at, *rest = columns
    project, session, speaker, source, author, at, updated_at, ends_at, *rest = rest
    parent, space, superseded_by, meta, lists = rest
    tags, links, derived_from, conflict = msgspec.json.decode(lists)
    memory = Memory(
        id=id,
        text=text,
        title=title,
        kind=kind,
        layer=layer,
        status=status,
        conflict=conflict,
        importance=importance,
        pinned=bool(pinned),
        # Rounded, so that reading a memory twice gives equal values.
        retention=round(retention(stability, used_at, now), 3),
        tags=tags,
        project=project,
        session=session,
        speaker=speaker,
        source=source,
        author=author,
        at=from_micros(at),
        updated_at=from_micros(updated_at),
        valid_until=None if ends_at is None else from_micros(ends_at),
        parent=parent,
        links=links,
        derived_from=derived_from,
        meta=msgspec.json.decode(meta),
        space=space,
        superseded_by=superseded_by,
    )
    memory.version = version_of(memory)
    return memory
