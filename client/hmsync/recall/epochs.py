"""Named stretches of time, such as a sprint.

An epoch is a milestone tagged `epoch`, so it syncs, exports and is forgotten like any memory. Its
title is its name, its `at` is its start, and its `meta` holds its end.
"""

from datetime import datetime
from typing import Any, NamedTuple

import apsw
from msgspec import Struct

from hmsync.model.drafts import parse_changes, parse_draft
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.filters import Scope
from hmsync.model.times import MICROS_MAX, from_micros
from hmsync.storage.core import Core

_TAG = "epoch"
_END = "epoch_until"
_EPOCHS = f"""
    SELECT m.id, c.title, m.at, c.meta ->> '{_END}' FROM members
    CROSS JOIN memories AS m USING (row) CROSS JOIN contents AS c USING (row)
    WHERE members.name = 'tags' AND members.value = '{_TAG}' AND m.forgotten_at IS NULL
        AND m.user = ? AND m.namespace = ? AND json_type(c.meta, '$.{_END}') IS NOT NULL
    ORDER BY m.at, m.id
"""


class Period(NamedTuple):
    start: datetime
    end: datetime  # Exclusive.
    label: str


class Epoch(Struct):
    id: str  # Of the memory that holds it.
    name: str
    since: datetime
    until: datetime | None  # Exclusive. None while it runs.

    @property
    def period(self) -> Period:
        return Period(self.since, self.until or from_micros(MICROS_MAX), self.name)


def every(connection: apsw.Connection, scope: Scope) -> list[Epoch]:
    return [
        Epoch(id, name, from_micros(at), _time(until))
        for id, name, at, until in connection.execute(_EPOCHS, (scope.user, scope.namespace))
    ]


def periods(connection: apsw.Connection, scope: Scope) -> list[Period]:
    return [epoch.period for epoch in every(connection, scope)]


def named(connection: apsw.Connection, scope: Scope, name: str) -> Epoch:
    for epoch in reversed(every(connection, scope)):
        if _plain(epoch.name) == _plain(name):
            return epoch
    raise NotFound(f"There is no epoch {name!r}.", "See `hmsync epoch list` for those there are.")


def define(
    core: Core, scope: Scope, name: str, since: datetime | None, until: datetime | None, space: str
) -> Epoch:
    """Make the epoch, or move the one that has this name. It keeps its start unless given one."""
    with core.db.read() as connection:
        starts = [e.since for e in every(connection, scope) if _plain(e.name) == _plain(name)]
    since = since or (starts[-1] if starts else core.clock())
    given = {"text": "-", "title": name, "at": since, "valid_until": until, "space": space}
    draft = parse_draft(given | {"kind": "milestone", "tags": [_TAG]})
    assert draft.title is not None and draft.at is not None
    start, end = draft.at, draft.valid_until
    if end is not None and end <= start:
        raise InvalidInput(f"The epoch {name!r} would end before it starts.", "Give a later end.")
    draft.text = f"{name}: from {start:%Y-%m-%d}" + (f" until {end:%Y-%m-%d}" if end else "")
    draft.meta = {_END: end and end.isoformat()}
    draft.key, draft.valid_until = f"{_TAG}:{_plain(name)}", None
    with core.ledger.batch():
        [place] = core.writer.add([draft], scope)
        core.writer.restore(place)
        fields = {"text": draft.text, "title": name, "at": start, "meta": draft.meta}
        core.writer.edit(place, parse_changes(fields))
    return Epoch(place.id, name, start, end)


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


def _time(value: Any) -> datetime | None:
    """`meta` can be edited by hand, and an end that is no time is no end."""
    try:
        time = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return time if time.tzinfo else None
