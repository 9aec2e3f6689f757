"""Copying memories from one space into another."""

import msgspec

from hmsync.model.drafts import Draft
from hmsync.model.errors import InvalidInput
from hmsync.model.filters import OWNER, Filters
from hmsync.model.times import from_micros
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef


def share(core: Core, ref: MemoryRef, space: str, *, tree: bool) -> MemoryRef:
    """The copy has no session, quote, links or history: those belong to where it came from."""
    if core.spaces.named(space).id == ref.space:
        raise InvalidInput(f"That memory is already in {space!r}.", "Name another space.")
    with core.ledger.batch():
        require_active(core, ref)
        root = _copy(core, ref, space, parent=None)
        pending = [(ref, root)] if tree else []
        while pending:
            original, copy = pending.pop()
            under = Filters(parent=original.id, scope=core.writer.state(original).scope)
            for child in core.reader.locate(under, newest_first=False):
                pending.append((child, _copy(core, child, space, parent=copy.id)))
    return root


def require_active(core: Core, ref: MemoryRef) -> None:
    if (status := core.reader.memory(ref.row).status) != "active":
        raise InvalidInput(f"That memory is {status}.", "Restore it first, or share another.")


def key_of(original: str) -> str:
    """The key of a memory's copy, whether it was shared or proposed."""
    return f"hmsync:share:{original}"


def copy_id(core: Core, space: int, original: str) -> str:
    return core.writer.id_for_key(core.spaces.get(space), OWNER, key_of(original))


def _copy(core: Core, ref: MemoryRef, space: str, parent: str | None) -> MemoryRef:
    state = core.writer.state(ref)
    meta = msgspec.json.decode(state.meta)
    if state.derived_from:
        meta.pop("quote", None)  # words of a conversation
    draft = Draft(
        state.text,
        kind=state.kind,
        title=state.title,
        importance=state.importance,
        tags=state.tags,
        project=state.project,
        speaker=state.speaker,
        at=from_micros(state.at),
        parent=parent,
        meta=meta,
        key=key_of(ref.id),
        space=space,
    )
    [copy] = core.writer.add([draft], state.scope)
    shared = core.writer.state(copy)
    if shared.text != state.text or shared.forgotten_at is not None:
        core.writer.change(copy, fields={"text": state.text, "forgotten": False})
    return copy
