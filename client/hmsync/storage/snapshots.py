"""Snapshots, so that a memory's thousandth edit costs no more than its tenth.

`fold` reads every edit. But most edits supersede all that they touch, and such an edit can be
applied to a snapshot of the earlier ones alone. Any other edit takes a whole fold.

Stored snapshots are only a cache. Triggers delete one when an edit of its memory is deleted or gets
another author. A migration that changes `fold` or `State` must delete them all.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import apsw
import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hmsync.model.edits import Edit
from hmsync.model.state import State, Usage
from hmsync.storage import edit_rows
from hmsync.storage.fold import (
    POINTERS,
    Signed,
    Slot,
    fold,
    heads_by_slot,
    heads_under,
    slots_of,
    sources_of,
    text_versions,
)

# A snapshot is stored once this many edits have to be read without it.
_EDITS_READ_MAX = 8


class Snapshot(Struct):
    """A memory's state, and what is needed to apply the next edit to it."""

    state: State | None
    heads: list[tuple[Slot, tuple[bytes, ...]]]  # in the order in which slots were first written
    latest: tuple[int, bytes]  # the greatest time and id among the edits
    creators: set[str]
    sources: list[str]  # what its creators derived it from
    added_text: str | None  # the text of the last `add`, whatever edits have made of it since

    def superseded_by(self, edit: Edit) -> tuple[bytes, ...]:
        """The ids that `edit` must name, to beat all that this device has seen."""
        return heads_under(edit, dict(self.heads))


class Loaded(NamedTuple):
    snapshot: Snapshot
    is_worth_storing: bool


_decode = msgspec.msgpack.Decoder(Snapshot).decode


def load(connection: apsw.Connection, space: int, memory: str) -> Loaded:
    """The snapshot of all of a memory's edits."""
    query = "SELECT sequence, body FROM snapshots WHERE space = ? AND memory = ?"
    if stored := connection.execute(query, (space, memory)).fetchone():
        later = edit_rows.of(connection, space, memory, after=stored[0])
        if snapshot := advance(_decode(stored[1]), later):
            return Loaded(snapshot, len(later) >= _EDITS_READ_MAX)
    return of_edits(edit_rows.of(connection, space, memory))


def state(connection: apsw.Connection, space: int, memory: str) -> State | None:
    """As `load` gives it, but quicker for the many memories that have few edits."""
    edits = edit_rows.of(connection, space, memory, limit=_EDITS_READ_MAX)
    if len(edits) < _EDITS_READ_MAX:
        return fold(edits)
    return load(connection, space, memory).snapshot.state


def of_edits(edits: Sequence[Signed]) -> Loaded:
    added = [edit.fields["text"] for _, edit, _ in text_versions(edits) if _is_an_add(edit)]
    snapshot = Snapshot(
        fold(edits),
        list(heads_by_slot(edits).items()),
        max(((edit.time, id) for id, edit, _ in edits), default=(0, b"")),
        {author for _, edit, author in edits if edit.creates},
        sources_of(edits),
        added[-1] if added else None,
    )
    return Loaded(snapshot, len(edits) >= _EDITS_READ_MAX)


def advance(snapshot: Snapshot, edits: Iterable[Signed]) -> Snapshot | None:
    """The snapshot after `edits`, or None if that takes a whole fold.

    It is None too if any of them is in the snapshot already, as no edit supersedes itself.
    """
    for signed in edits:
        if not (snapshot.state and _follows(snapshot, signed)):
            return None
        id, edit, author = signed
        heads = dict(snapshot.heads) | {slot: (id,) for slot, _ in slots_of(edit)}
        derived_from = edit.added.get("derived_from", ()) if author in snapshot.creators else ()
        snapshot = Snapshot(
            _state_after(snapshot.state, signed, heads),
            list(heads.items()),
            max(snapshot.latest, (edit.time, id)),
            snapshot.creators,
            list(dict.fromkeys([*snapshot.sources, *derived_from])),
            edit.fields["text"] if _is_an_add(edit) else snapshot.added_text,
        )
    return snapshot


def store(connection: apsw.Connection, space: int, memory: str, snapshot: Snapshot) -> None:
    """`snapshot` must be that of all the memory's edits."""
    connection.execute(
        "REPLACE INTO snapshots"
        " SELECT ?1, ?2, max(sequence), ?3 FROM edits WHERE memory = ?2 AND space = ?1",
        (space, memory, msgspec.msgpack.encode(snapshot)),
    )


def _is_an_add(edit: Edit) -> bool:
    """Only an `add` under an old key sets `forgotten` along with a text."""
    return edit.creates or ("text" in edit.fields and "forgotten" in edit.fields)


def _follows(snapshot: Snapshot, signed: Signed) -> bool:
    id, edit, _ = signed
    if edit.creates or not snapshot.creators:
        return False
    # Members and counters are listed in the order of their edits' times.
    is_only_fields = edit.fields and not (edit.added or edit.removed or edit.counters)
    if not is_only_fields and (edit.time, id) <= snapshot.latest:
        return False
    return set(snapshot.superseded_by(edit)) <= set(edit.supersedes)


def _state_after(before: State, signed: Signed, slots: Iterable[Slot]) -> State:
    id, edit, _ = signed
    after = replace(before, pointer_edits=dict(before.pointer_edits))
    for name, value in edit.fields.items():
        if name == "forgotten":
            after.forgotten_at = edit.time if value else None
        else:
            setattr(after, name, value)
        if name in POINTERS:
            after.pointer_edits[name] = id
    if "text" in edit.fields:
        after.conflict = ()
    for name in {*edit.added, *edit.removed}:
        present: dict[Slot, bool] = {(name, value): True for value in getattr(before, name)}
        present.update(slots_of(edit))
        setattr(after, name, tuple(s[1] for s in slots if s[0] == name and present.get(s)))
    if edit.fields or edit.added or edit.removed:
        after.updated_at = max(before.updated_at, edit.time)
    if edit.counters:
        after.usage = (*before.usage, Usage(edit.time, edit.counters))
    return after
