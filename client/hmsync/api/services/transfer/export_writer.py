"""Stores the lines of hmsync's own export, with their ids and their whole history."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import apsw
import msgspec

from hmsync.api.services.transfer.destination import PURGED, Destination, Outcome
from hmsync.api.services.transfer.export_format import DAMAGED, edits_from_json
from hmsync.api.services.transfer.records import Exported, Unreadable
from hmsync.model import ids
from hmsync.model.checks import meta_to_json
from hmsync.model.drafts import parse_changes
from hmsync.model.edits import Edit, Fields, Members, edit_id, encode_edit
from hmsync.model.filters import OWNER, Scope
from hmsync.model.kinds import BUILT_IN_KINDS, Layer
from hmsync.model.memory import PERSONAL, title_of
from hmsync.model.state import State
from hmsync.storage.fold import Signed, fold, superseded_by
from hmsync.storage.spaces import Space

# What people change in an export with an editor or jq.
_EDITABLE = (
    *("text", "title", "kind", "importance", "pinned"),
    *("project", "session", "speaker", "tags", "meta"),
)

Edits = list[tuple[Edit, bytes]]


class ExportWriter:
    def __init__(self, destination: Destination) -> None:
        self._to = destination
        self._ledger = destination.core.ledger
        self._spaces = {space.name: space for space in destination.core.spaces.all()}

    def lacks_space(self, line: Exported) -> bool:
        return self._to.space is None and line.space not in self._spaces

    def write(self, connection: apsw.Connection, line: Exported) -> Outcome:
        space = self._to.space or self._spaces.get(line.space) or self._spaces[PERSONAL]
        if space.read_only:
            raise Unreadable(f"This device cannot write in {space.name!r}. Add --space personal.")
        scope = self._to.scope
        if scope == OWNER:
            scope = Scope(line.user or "", line.namespace or "")

        rename = partial(self._id_here, space)
        edits = edits_from_json(line.edits, line.id, rename, scope)
        edits += self._hand_made_changes(line, edits, scope)
        sources = [source for edit, _ in edits for source in edit.added.get("derived_from", ())]
        if self._to.any_purged(connection, space, (rename(line.id), *sources)):
            return PURGED
        return self._adopt(connection, space, scope, edits)

    def _id_here(self, space: Space, id_: str) -> str:
        """An end user's file may name any id, even one that another user's key will have.

        So there, only an id that is already theirs, or was purged, stays as it is.
        """
        scope = self._to.scope
        if scope != OWNER and not self._ledger.is_purged(space.id, id_):
            state = self._ledger.state(space.id, id_)
            if state is None or state.scope != scope:
                id_ = ids.keyed_id(space.salt, scope, f"import:hmsync:{id_}")
        return self._to.living_id(space, id_)

    def _adopt(
        self, connection: apsw.Connection, space: Space, scope: Scope, edits: Edits
    ) -> Outcome:
        id_ = edits[0][0].memory
        earlier = self._ledger.edits(space.id, id_)
        if (state := fold(earlier)) and state.scope != scope:
            raise Unreadable('Its id belongs to another user\'s memory. Put its "user" back.')
        if {edit_id(body) for _, body in edits} <= {signed.id for signed in earlier}:
            return "already_present"
        if self._to.rehearsal:
            return "updated" if earlier else self._to.rehearsal.add(space, id_)
        self._ledger.adopt(connection, space, edits)
        return "updated" if earlier else "added"

    def _hand_made_changes(self, line: Exported, edits: Edits, scope: Scope) -> Edits:
        """One more edit, where the line shows other values than its edits add up to."""
        signed = [Signed(edit_id(body), edit, "") for edit, body in edits]
        state = fold(signed)
        if state is None or state.scope != scope:
            raise Unreadable(DAMAGED)
        shown = line.shown | ({"project": self._to.project} if self._to.project else {})
        changes = {
            name: shown[name]
            for name in _EDITABLE
            if name in shown and shown[name] != _shown_value(state, name)
        }
        if not changes:
            return []
        parse_changes(changes)
        edit = _edit_of(changes, state)
        edit = msgspec.structs.replace(edit, supersedes=superseded_by(edit, signed))
        return [(edit, encode_edit(edit))]


def _shown_value(state: State, name: str) -> Any:
    readers: dict[str, Callable[[], Any]] = {
        "title": lambda: state.title or title_of(state.text),
        "tags": lambda: list(state.tags),
        "meta": lambda: msgspec.json.decode(state.meta),
    }
    return readers[name]() if name in readers else getattr(state, name)


def _edit_of(changes: dict[str, Any], state: State) -> Edit:
    """It depends on nothing but the line, so importing that again adds nothing."""
    added: Members = {}
    removed: Members = {}
    if "tags" in changes:
        added["tags"] = tuple(changes.pop("tags") or ())
        removed["tags"] = tuple(t for t in state.tags if t not in added["tags"])
    if "meta" in changes:
        changes["meta"] = meta_to_json(changes["meta"] or {})
    if "kind" in changes:
        changes["layer"] = int(BUILT_IN_KINDS.get(changes["kind"], Layer.SEMANTIC))
    time = state.updated_at + 1
    fields = cast(Fields, changes)
    return Edit(memory=state.id, time=time, nonce=b"", fields=fields, added=added, removed=removed)
