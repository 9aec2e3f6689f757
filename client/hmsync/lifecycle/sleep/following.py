"""What was derived follows its source: into being forgotten, replaced, ended or rewritten."""

from collections.abc import Sequence

import msgspec

from hmsync.lifecycle.reports import Action
from hmsync.lifecycle.sleep.notes import Note, read_notes
from hmsync.lifecycle.sleep.reconciling import DUPLICATE
from hmsync.lifecycle.sleep.steps import Patch, Step, retiring
from hmsync.model.edits import Fields
from hmsync.model.kinds import Layer
from hmsync.storage.core import Core
from hmsync.storage.fold import Signed

_DERIVED_FROM_THESE = """
    SELECT d.row, s.row FROM json_each(?) AS fresh CROSS JOIN memories AS s ON s.row = fresh.value
    CROSS JOIN members AS d ON d.name = 'derived_from' AND d.value = s.id
"""
_SOURCES_OF_THESE = """
    SELECT fresh.value ->> 0, s.row FROM json_each(?) AS fresh
    CROSS JOIN memories AS s ON s.id = fresh.value ->> 1 AND s.space = fresh.value ->> 2
"""


def following_steps(core: Core, fresh: Sequence[Note]) -> list[Step]:
    changed = [note.row for note in fresh if note.version or not note.live]
    arrived = [(note.row, id, note.space) for note in fresh for id in note.derived_from]
    with core.db.read() as connection:
        pairs = {
            *connection.execute(_DERIVED_FROM_THESE, (msgspec.json.encode(changed).decode(),)),
            *connection.execute(_SOURCES_OF_THESE, (msgspec.json.encode(arrived).decode(),)),
        }
        notes = {note.row: note for note in read_notes(core, {r for pair in pairs for r in pair})}
    steps: dict[int, Step] = {}
    for derived, source in sorted(pairs):
        if derived not in steps and (step := _step(core, notes[derived], notes[source])):
            steps[derived] = step
    return list(steps.values())


def _step(core: Core, note: Note, source: Note) -> Step | None:
    if not note.mine or note.space != source.space or note.forgotten_at is not None:
        return None
    if source.forgotten_at is not None:
        return _forgetting(core, note, source)
    quotes = note.live and note.layer == Layer.SEMANTIC and not note.pinned
    if not quotes or (source.live and note.text in source.text):
        return None
    texts = [signed.edit.fields.get("text", "") for signed in _edits(core, source)]
    if all(note.text not in text for text in texts) or _was_brought_back(core, note):
        return None
    state = core.ledger.state(source.space, source.id)
    if state is None or state.superseded_as == DUPLICATE:
        return None
    if source.superseded_by and source.superseded_by != note.id:
        at = state.superseded_at or note.at
        done, undone = retiring(note.id, source.superseded_by, at, None)
        return _following(note, source, "superseded", "its source was replaced", done, undone)
    ended: Fields = {"valid_until": min(source.valid_until or state.updated_at, core.now())}
    undone = Patch(note.id, {"valid_until": None})
    reason = "its source no longer says it"
    return _following(note, source, "ended", reason, Patch(note.id, ended), undone)


def _forgetting(core: Core, note: Note, source: Note) -> Step | None:
    if any(signed.edit.fields.get("forgotten") is False for signed in _edits(core, note)):
        return None
    done, undone = (Patch(note.id, {"forgotten": value}) for value in (True, False))
    step = _following(note, source, "forgotten", "its source was forgotten", done, undone)
    # Restoring a source brings back what was forgotten at the same instant.
    return msgspec.structs.replace(step, time=source.forgotten_at)


def _following(
    note: Note, source: Note, action: Action, reason: str, done: Patch, undone: Patch
) -> Step:
    return Step(
        action=action,
        space=note.space,
        memory=note.id,
        title=note.title,
        other=done.fields.get("superseded_by") or source.id,
        reason=reason,
        patches=(done,),
        undo=(undone,),
        relies_on=(note, source),
    )


def _was_brought_back(core: Core, note: Note) -> bool:
    return any(
        signed.edit.fields.get(name, "") is None
        for signed in _edits(core, note)
        for name in ("superseded_by", "valid_until")
    )


def _edits(core: Core, note: Note) -> list[Signed]:
    return core.ledger.edits(note.space, note.id)
