"""A step of sleep as plain data: what it writes, what it relies on, and how it is taken back."""

import hashlib

from msgspec import Struct

from hmsync.lifecycle.reports import Action, Change
from hmsync.lifecycle.sleep.snapshots import Snapshot
from hmsync.model.drafts import Draft
from hmsync.model.edits import Fields, Members
from hmsync.storage.fold import Signed


class Patch(Struct, frozen=True, omit_defaults=True, gc=False):
    """One edit to the memory with the id `memory`."""

    memory: str
    fields: Fields = {}
    added: Members = {}
    removed: Members = {}
    counters: dict[str, int] = {}


class Reversal(Struct, frozen=True, omit_defaults=True, gc=False):
    """How to undo a step. It is stored, so its encoding is a format."""

    patches: tuple[Patch, ...]
    # What the step set. If a field holds something else by now, someone has decided otherwise.
    expects: Fields = {}


class Step(Struct, frozen=True, kw_only=True, gc=False):
    action: Action
    space: int
    memory: str
    title: str
    reason: str
    other: str | None = None
    draft: Draft | None = None
    patches: tuple[Patch, ...] = ()
    undo: tuple[Patch, ...] = ()
    # The time to give the edits, if not now.
    time: int | None = None
    # The step is dropped if one of these has been edited or retired since it was read.
    relies_on: tuple[Snapshot, ...] = ()

    @property
    def reversal(self) -> Reversal:
        return Reversal(self.undo, self.patches[0].fields if self.patches else {})

    def as_change(self) -> Change:
        """Its id is the same in a dry run, and on every device."""
        id = hashlib.sha256(f"{self.action} {self.memory} {self.other}".encode()).hexdigest()[:12]
        return Change(id, self.action, self.memory, self.title, self.other, self.reason)


def step_on(
    memory: Snapshot,
    action: Action,
    reason: str,
    done: Patch,
    undone: Patch,
    *,
    other: str | None = None,
    relies_on: Snapshot | None = None,
) -> Step:
    """The step that edits one memory. It relies on that memory, and on `relies_on`."""
    return Step(
        action=action,
        space=memory.space,
        memory=memory.id,
        title=memory.title,
        reason=reason,
        other=other,
        patches=(done,),
        undo=(undone,),
        relies_on=(memory, relies_on) if relies_on else (memory,),
    )


def promoting(note: Snapshot, kind: str, reason: str) -> Step:
    done = Patch(note.id, {"kind": kind, "layer": 3})
    return step_on(note, "promoted", reason, done, Patch(note.id, {"kind": "note", "layer": 2}))


def retiring(memory: str, successor: str, at: int, why: str | None) -> tuple[Patch, Patch]:
    """The patch that points a memory to its successor, and the one that takes that back."""
    done: Fields = {"superseded_by": successor, "superseded_at": at, "superseded_as": why}
    undone: Fields = {"superseded_by": None, "superseded_at": None, "superseded_as": None}
    return Patch(memory, done), Patch(memory, undone, added={"distinct_from": (successor,)})


def ever_set(edits: list[Signed], field: str) -> bool:
    """Whether anyone has changed a field, in which case sleep leaves it alone."""
    return any(sets(signed, field) for signed in edits)


def sets(signed: Signed, field: str) -> bool:
    return field in signed.edit.fields and not signed.edit.creates
