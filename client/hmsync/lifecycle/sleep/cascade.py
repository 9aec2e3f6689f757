"""Plans what happens to a derived memory when its source is forgotten, replaced or edited."""

from collections.abc import Sequence

import msgspec

from hmsync.lifecycle.reports import Action
from hmsync.lifecycle.sleep.reconciling import DUPLICATE
from hmsync.lifecycle.sleep.snapshots import Snapshot, read_snapshots
from hmsync.lifecycle.sleep.steps import Patch, Step, retiring, step_on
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


def cascade_steps(core: Core, fresh: Sequence[Snapshot]) -> list[Step]:
    changed = [memory.row for memory in fresh if memory.version or not memory.live]
    arrived = [(memory.row, id, memory.space) for memory in fresh for id in memory.derived_from]
    with core.db.read() as connection:
        pairs = {
            *connection.execute(_DERIVED_FROM_THESE, (msgspec.json.encode(changed).decode(),)),
            *connection.execute(_SOURCES_OF_THESE, (msgspec.json.encode(arrived).decode(),)),
        }
        memories = {
            memory.row: memory
            for memory in read_snapshots(core, {r for pair in pairs for r in pair})
        }
    steps: dict[int, Step] = {}
    for derived, source in sorted(pairs):
        if derived not in steps and (step := _step(core, memories[derived], memories[source])):
            steps[derived] = step
    return list(steps.values())


def _step(core: Core, memory: Snapshot, source: Snapshot) -> Step | None:
    if not memory.mine or memory.space != source.space or memory.forgotten_at is not None:
        return None
    if source.forgotten_at is not None:
        return _forgetting(core, memory, source)
    quotes = (
        memory.live
        and (memory.layer == Layer.SEMANTIC or memory.is_statement)
        and not memory.pinned
    )
    if not quotes or (source.live and memory.text in source.text):
        return None
    texts = [signed.edit.fields.get("text", "") for signed in _edits(core, source)]
    if all(memory.text not in text for text in texts) or _was_brought_back(core, memory):
        return None
    state = core.ledger.state(source.space, source.id)
    if state is None or state.superseded_as == DUPLICATE:
        return None
    if source.superseded_by and source.superseded_by != memory.id:
        at = state.superseded_at or memory.at
        done, undone = retiring(memory.id, source.superseded_by, at, None)
        return _cascade_step(memory, source, "superseded", "its source was replaced", done, undone)
    ended: Fields = {"valid_until": min(source.valid_until or state.updated_at, core.now())}
    undone = Patch(memory.id, {"valid_until": None})
    reason = "its source no longer says it"
    return _cascade_step(memory, source, "ended", reason, Patch(memory.id, ended), undone)


def _forgetting(core: Core, memory: Snapshot, source: Snapshot) -> Step | None:
    if any(signed.edit.fields.get("forgotten") is False for signed in _edits(core, memory)):
        return None
    done, undone = (Patch(memory.id, {"forgotten": value}) for value in (True, False))
    step = _cascade_step(memory, source, "forgotten", "its source was forgotten", done, undone)
    # Restoring a source brings back what was forgotten at the same instant.
    return msgspec.structs.replace(step, time=source.forgotten_at)


def _cascade_step(
    memory: Snapshot, source: Snapshot, action: Action, reason: str, done: Patch, undone: Patch
) -> Step:
    other = done.fields.get("superseded_by") or source.id
    return step_on(memory, action, reason, done, undone, other=other, relies_on=source)


def _was_brought_back(core: Core, memory: Snapshot) -> bool:
    return any(
        signed.edit.fields.get(name, "") is None
        for signed in _edits(core, memory)
        for name in ("superseded_by", "valid_until")
    )


def _edits(core: Core, memory: Snapshot) -> list[Signed]:
    return core.ledger.edits(memory.space, memory.id)
