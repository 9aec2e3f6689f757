"""Turning what callers ask for into edits."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import apsw
from msgspec import UNSET
from msgspec.structs import asdict

from hmsync.model import ids
from hmsync.model.checks import meta_to_json
from hmsync.model.drafts import Changes, Draft
from hmsync.model.edits import Edit, Fields, Members
from hmsync.model.errors import HmsyncError, InvalidInput, NotFound, with_field
from hmsync.model.filters import Scope
from hmsync.model.kinds import layer_of
from hmsync.model.limits import ID_CHARS
from hmsync.model.memory import Memory
from hmsync.model.state import State
from hmsync.model.times import Clock, to_micros
from hmsync.storage import cycles
from hmsync.storage.ledger import Ledger
from hmsync.storage.reader import MemoryRef, Reader
from hmsync.storage.spaces import Space, Spaces

_NONCE_BYTES = 8
_STALL_MICROS_MAX = 1_000_000  # further back than this, the clock has been corrected


class Writer:
    """Each method is one transaction, or joins the caller's `ledger.batch()`."""

    def __init__(
        self,
        ledger: Ledger,
        reader: Reader,
        spaces: Spaces,
        clock: Clock,
        random_bytes: Callable[[int], bytes],
        custom_kinds: Sequence[str],
    ) -> None:
        self._ledger = ledger
        self._reader = reader
        self._spaces = spaces
        self._clock = clock
        self._random_bytes = random_bytes
        self._custom_kinds = custom_kinds
        self._last_time = 0

    def add(self, drafts: Iterable[Draft], scope: Scope) -> list[MemoryRef]:
        with self._ledger.batch() as connection:
            return self._add_all(connection, drafts, scope)

    def add_and_read(self, drafts: Iterable[Draft], scope: Scope) -> list[Memory]:
        """One flat transaction: under a savepoint, SQLite would copy each page that it changes."""
        with self._ledger.batch() as connection:
            rows = [ref.row for ref in self._add_all(connection, drafts, scope)]
            self._ledger.flush(connection)
            memories = self._reader.memories(rows)
        return [memories[row] for row in rows]

    def id_for_key(self, space: Space, scope: Scope, key: str) -> str:
        id = ids.keyed_id(space.salt, scope, key)
        while self._ledger.is_purged(space.id, id):
            id = ids.id_after(id)
        return id

    def edit(self, ref: MemoryRef, changes: Changes) -> None:
        given = {name: value for name, value in asdict(changes).items() if value is not UNSET}
        with self._ledger.batch() as connection:
            state = self.state(ref)
            values = self._stored_values(given, ref.space, state.scope)
            if parent := values.get("parent"):
                _refuse_cycle(connection, ref, "parent", parent)
            added, removed = _member_changes(values, state)
            fields = {
                name: value for name, value in values.items() if getattr(state, name) != value
            }
            if state.conflict and "text" in values:
                fields["text"] = values[
                    "text"
                ]  # choosing the version that is shown also ends the conflict
            if fields or added or removed:
                self.change(ref, fields=cast(Fields, fields), added=added, removed=removed)

    def forget(self, ref: MemoryRef) -> None:
        """Forget a memory, and with it what was derived from it."""
        with self._ledger.batch():
            now = self._next_time()
            for member in self._with_derived(ref):
                if self.state(member).forgotten_at is None:
                    self.change(member, fields={"forgotten": True}, time=now)

    def restore(self, ref: MemoryRef) -> None:
        """Undo forgetting. For a memory that is not forgotten, undo its end or replacement."""
        with self._ledger.batch():
            state = self.state(ref)
            if state.forgotten_at is not None:
                for member in self._with_derived(ref):
                    if self.state(member).forgotten_at == state.forgotten_at:
                        self.change(member, fields={"forgotten": False})
                return
            fields: Fields = {}
            if state.superseded_by:
                fields |= {"superseded_by": None, "superseded_at": None, "superseded_as": None}
            if state.valid_until is not None and state.valid_until <= to_micros(self._clock()):
                fields["valid_until"] = None
            # So that no device's sleep retires it again.
            apart: Members = (
                {"distinct_from": (state.superseded_by,)} if state.superseded_by else {}
            )
            if fields:
                self.change(ref, fields=fields, added=apart)

    def supersede(self, old: MemoryRef, new: MemoryRef, reason: str | None = None) -> None:
        """End `old` at the time of `new`, and point it there."""
        with self._ledger.batch() as connection:
            _refuse_cycle(connection, old, "superseded_by", new.id)
            at = self.state(new).at
            self.change(
                old, fields={"superseded_by": new.id, "superseded_at": at, "superseded_as": reason}
            )

    def change(
        self,
        ref: MemoryRef,
        *,
        fields: Fields | None = None,
        added: Members | None = None,
        removed: Members | None = None,
        counters: Mapping[str, int] | None = None,
        time: int | None = None,
    ) -> None:
        """Write one edit of values that are already checked."""
        with self._ledger.batch() as connection:
            state = self.state(ref)  # raises if the memory has been purged meanwhile
            if fields and "text" in fields and state.user:
                # So that it stays its end user's on a device that lacks its creation.
                fields = {**fields, "user": state.user, "namespace": state.namespace}
            edit = Edit(
                memory=ref.id,
                time=self._next_time() if time is None else time,
                nonce=self._random_bytes(_NONCE_BYTES),
                fields=fields or {},
                added=added or {},
                removed=removed or {},
                counters=dict(counters or {}),
            )
            self._ledger.write(connection, self._spaces.get(ref.space), edit)

    def state(self, ref: MemoryRef) -> State:
        if state := self._ledger.state(ref.space, ref.id):
            return state
        raise NotFound(f"Memory {ref.id} has been purged.", "Add it again if it is needed.")

    def _add_all(
        self, connection: apsw.Connection, drafts: Iterable[Draft], scope: Scope
    ) -> list[MemoryRef]:
        spaces: dict[str, Space] = {}
        added = []
        for item, draft in enumerate(drafts):
            try:
                if draft.space not in spaces:
                    spaces[draft.space] = self._spaces.named(draft.space)
                added.append(self._add(connection, spaces[draft.space], draft, scope))
            except HmsyncError as error:
                error.item = item
                raise
        return added

    def _add(
        self, connection: apsw.Connection, space: Space, draft: Draft, scope: Scope
    ) -> MemoryRef:
        if draft.key is None:
            id = self._random_bytes(ID_CHARS // 2).hex()
        else:
            id = self.id_for_key(space, scope, draft.key)
            if self._ledger.state(space.id, id):
                return self._add_again(self._reader.find(id, None, space.id), draft)
        given = {name: value for name, value in asdict(draft).items() if value}
        values = self._stored_values(given, space.id, scope)
        values |= {name: value for name, value in asdict(scope).items() if value}
        if draft.importance is not None:
            values["importance"] = draft.importance
        if draft.at is None:
            values["at"] = to_micros(self._clock())
        added, _ = _member_changes(values, None)
        edit = Edit(
            memory=id,
            time=self._next_time(),
            nonce=self._random_bytes(_NONCE_BYTES),
            fields=cast(Fields, values),
            added=added,
        )
        change = self._ledger.write(connection, space, edit, first=draft.key is None)
        assert change is not None
        ref = MemoryRef(change.row, space.id, id)
        if draft.replaces is not None:
            with with_field("replaces"):
                self.supersede(self._reader.find(draft.replaces, scope, space.id), ref)
        return ref

    def _add_again(self, ref: MemoryRef, draft: Draft) -> MemoryRef:
        """Adding the key's last text again is a retry, which must not undo an edit made since."""
        state = self.state(ref)
        added_text = self._ledger.snapshot(ref.space, ref.id).added_text
        if draft.text not in (state.text, *state.conflict, added_text):
            self.change(ref, fields={"text": draft.text, "forgotten": False})
        return ref

    def _stored_values(self, given: dict[str, Any], space: int, scope: Scope) -> dict[str, Any]:
        """Arguments as edits hold them: whole ids, microseconds, JSON."""
        values: dict[str, Any] = {}
        for name, value in given.items():
            match name:
                case "kind":
                    values |= {name: value, "layer": int(layer_of(value, self._custom_kinds))}
                case "at" | "valid_until":
                    values[name] = value and to_micros(value)
                case "meta":
                    values[name] = meta_to_json(value or {})
                case "parent" if value is not None:
                    with with_field(name):
                        values[name] = self._reader.find(value, scope, space).id
                case "links" | "derived_from":
                    with with_field(name):
                        values[name] = [self._reader.find(i, scope, space).id for i in value or ()]
                case "key" | "space" | "replaces":
                    pass
                case _:
                    values[name] = value
        return values

    def _next_time(self) -> int:
        """Now, but after the last edit if the clock stands still, so that order is kept."""
        now = to_micros(self._clock())
        stalled = 0 <= self._last_time - now < _STALL_MICROS_MAX
        self._last_time = self._last_time + 1 if stalled else now
        return self._last_time

    def _with_derived(self, ref: MemoryRef) -> list[MemoryRef]:
        family = self._ledger.with_derived(ref.space, [ref.id])
        return [self._reader.find(id, None, ref.space) for id in family]


def _member_changes(values: dict[str, Any], state: State | None) -> tuple[Members, Members]:
    """Take the whole lists out of `values`, and give what they add and remove."""
    added, removed = {}, {}
    for name in sorted(values.keys() & Members.__optional_keys__):
        new, old = dict.fromkeys(values.pop(name) or ()), getattr(state, name, ())
        if gained := tuple(value for value in new if value not in old):
            added[name] = gained
        if lost := tuple(value for value in old if value not in new):
            removed[name] = lost
    return cast(Members, added), cast(Members, removed)


def _refuse_cycle(connection: apsw.Connection, ref: MemoryRef, pointer: str, target: str) -> None:
    steps = cycles.path_from(connection, ref.space, pointer, target)
    if ref.id in (target, *(later for _, later, _ in steps)):
        relation = "be under" if pointer == "parent" else "be replaced by"
        raise InvalidInput(
            f"That would make a memory {relation} itself.", "Choose another one.", pointer
        )
