"""Memories as sleep reads them, and the groups within which it compares them."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from hmsync.lifecycle.joins import with_memories
from hmsync.model.filters import Scope
from hmsync.model.kinds import Layer
from hmsync.model.memory import title_of
from hmsync.model.sessions import LANGGRAPH_SOURCE
from hmsync.model.statements import UNCONFIRMED_TAG
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef
from hmsync.storage.spaces import PERSONAL_ID, Space


class Group(NamedTuple):
    """One project of one user in one space."""

    space: Space
    scope: Scope
    project: str | None

    @property
    def sql(self) -> str:
        """A condition on `memories AS m`, written so that the narrowest index is used."""
        project = "m.project IS ?" if self.project is None else "m.project = ?"
        scope = "+m.namespace = ? AND +m.user = ?"
        if self.scope.user or self.project is None:
            scope, project = "m.namespace = ? AND m.user = ?", f"+{project}"
        return f"m.space = ? AND {scope} AND {project}"

    @property
    def values(self) -> tuple[int, str, str, str | None]:
        return self.space.id, self.scope.namespace, self.scope.user, self.project


class Snapshot(Struct, kw_only=True, gc=False):
    """A memory as it was when sleep read it. `row` is None if it is only planned so far."""

    row: int | None
    space: int
    id: str
    text: str
    kind: str
    layer: int
    at: int
    created_at: int
    version: int = 0
    own_title: str | None = None
    importance: float = 0.5
    pinned: bool = False
    speaker: str | None = None
    session: str | None = None
    author: str = ""
    parent: str | None = None
    valid_until: int | None = None
    superseded_by: str | None = None
    forgotten_at: int | None = None
    tags: tuple[str, ...] = ()
    derived_from: tuple[str, ...] = ()
    live: bool = True
    # Whether sleep on this device may change it.
    mine: bool = True
    has_children: bool = False
    in_conflict: bool = False
    source: str | None = None

    @property
    def is_record(self) -> bool:
        """An application's key-value records may well hold equal texts, so sleep leaves them be."""
        return self.source == LANGGRAPH_SOURCE

    @property
    def is_captured_turn(self) -> bool:
        """Whether it is a whole turn of a host's session."""
        return self.kind == "exchange" and bool(self.session and self.source) and not self.speaker

    @property
    def title(self) -> str:
        return self.own_title or title_of(self.text)

    @property
    def unconfirmed(self) -> bool:
        return UNCONFIRMED_TAG in self.tags

    @property
    def is_statement(self) -> bool:
        """Whether it was taken from an episode, to last."""
        return len(self.derived_from) == 1 and (self.layer == Layer.SEMANTIC or self.unconfirmed)

    @property
    def order(self) -> tuple[int, int, str]:
        """The same on every device."""
        return self.at, self.created_at, self.id

    @property
    def place(self) -> MemoryRef:
        assert self.row is not None, "not written yet"
        return MemoryRef(self.row, self.space, self.id)


_SNAPSHOTS = f"""
    SELECT m.row, m.space, m.id, c.text, m.kind, m.layer, m.at, m.created_at, d.version, c.title,
        m.importance, m.pinned, m.speaker, m.parent, m.valid_until, m.superseded_by,
        m.forgotten_at, c.lists, m.in_conflict, m.author, m.source, m.session,
        s.read_only IS NULL AND (m.author = s.me OR s.id = {PERSONAL_ID}) AND NOT EXISTS (
            -- A locked memory is for a person to change, even on an admin's device.
            SELECT 1 FROM restrictions AS r WHERE r.space = m.space
            AND r.memory IN ('', m.id) AND (r.binds OR r.memory = m.id)),
        EXISTS (SELECT 1 FROM memories AS k WHERE k.parent = m.id AND k.space = m.space)
    FROM json_each(?) AS wanted CROSS JOIN memories AS m ON m.row = wanted.value
    CROSS JOIN contents AS c USING (row) CROSS JOIN digests AS d USING (row)
    CROSS JOIN spaces AS s ON s.id = m.space
"""
_lists = msgspec.json.Decoder(list[tuple[str, ...]])


def read_snapshots(core: Core, rows: Iterable[int]) -> list[Snapshot]:
    """The memories at `rows`, less any that are gone."""
    now = core.now()
    with core.db.read() as connection:
        found = connection.execute(_SNAPSHOTS, (msgspec.json.encode(list(rows)).decode(),))
        return [_snapshot(columns, now) for columns in found]


def select_snapshots(core: Core, query: str, *values: int | str | None) -> list[Snapshot]:
    """The memories at the rows that `query` selects."""
    with core.db.read() as connection:
        return read_snapshots(core, [row for (row,) in connection.execute(query, values)])


def snapshot_of(core: Core, space: int, id: str) -> Snapshot | None:
    query = "SELECT row FROM memories WHERE id = ? AND space = ?"
    return next(iter(select_snapshots(core, query, id, space)), None)


def unfinished(core: Core, stage_below: int, scope: Scope) -> dict[Group, list[int]]:
    """The rows that have not reached a stage, by group."""
    rows: dict[tuple[int, str | None], list[int]] = {}
    with core.db.read() as connection:
        for row, space, project in connection.execute(
            f"SELECT m.row, m.space, m.project FROM {with_memories('digests AS d', 'd.row', scope)}"
            " WHERE d.stage < 2 AND d.stage < ? AND m.namespace = ? AND m.user = ?",
            (stage_below, scope.namespace, scope.user),
        ):
            rows.setdefault((space, project), []).append(row)
        return {Group(core.spaces.get(s), scope, project): rows[s, project] for s, project in rows}


def _snapshot(columns: tuple[Any, ...], now: int) -> Snapshot:
    row, space, id, text, kind, layer, at, created_at, version, title, *rest = columns
    importance, pinned, speaker, parent, valid_until, superseded_by, *rest = rest
    forgotten_at, lists, in_conflict, author, source, session, mine, has_children = rest
    tags, _, derived_from, _ = _lists.decode(lists)
    ended = superseded_by is not None or (valid_until is not None and valid_until <= now)
    return Snapshot(
        row=row,
        space=space,
        id=id,
        text=text,
        kind=kind,
        layer=layer,
        at=at,
        created_at=created_at,
        version=version,
        own_title=None if title == text or title == title_of(text) else title,
        importance=importance,
        pinned=bool(pinned),
        speaker=speaker,
        session=session,
        author=author,
        parent=parent,
        valid_until=valid_until,
        superseded_by=superseded_by,
        forgotten_at=forgotten_at,
        tags=tags,
        derived_from=derived_from,
        live=forgotten_at is None and not ended,
        mine=bool(mine),
        has_children=bool(has_children),
        in_conflict=bool(in_conflict),
        source=source,
    )
