"""Which memories came from a rules file, so that those which have left it are retired."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

import apsw
import msgspec

from hmsync.api.services.transfer.records import RulesEnd
from hmsync.model.edits import Fields
from hmsync.model.filters import Filters, Scope
from hmsync.model.memory import Memory
from hmsync.model.rules_files import RULES_FILE, SECTION
from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef
from hmsync.storage.repositories import checkout_of, is_gone, project_at
from hmsync.storage.spaces import Space

# A memory's `superseded_as`. They tell an import's own doing from a person's, which stands.
_LEFT, _RETURNED = "left its file", "returned to its file"
_SHARED_WORDS_MIN = 0.5


class _Imported(msgspec.Struct):
    """What one file gave, when this device last imported it."""

    path: bytes
    name: str | None
    project: str | None
    ids: list[str]


class RuleSources:
    def __init__(self, core: Core, space: Space, scope: Scope) -> None:
        self._core, self._space, self._scope = core, space, scope

    def has_left(self, id_: str) -> bool:
        state = self._core.ledger.state(self._space.id, id_)
        has_ended = state and (state.superseded_by or state.valid_until is not None)
        return bool(state and has_ended and state.superseded_as == _LEFT)

    def bring_back(self, id_: str) -> None:
        fields: Fields = {"superseded_by": None, "superseded_at": None, "valid_until": None}
        self._core.writer.change(self._find(id_), fields=fields | {"superseded_as": _RETURNED})

    def gone(
        self, connection: apsw.Connection, end: RulesEnd, present: list[str], former: list[str]
    ) -> list[Memory]:
        """The active memories that the file gave, on any device, and gives no more."""
        known = [*self._last_given(connection, end), *former]
        named = self._with_files(connection, end.project or "") if end.name else ()
        known += [id_ for id_, name in named if name == end.name]
        gone = self._active([id_ for id_ in dict.fromkeys(known) if id_ not in set(present)])
        return [memory for memory in gone if not self._was_restored(memory.id)]

    def retire(
        self, connection: apsw.Connection, end: RulesEnd, present: list[str], gone: list[Memory]
    ) -> None:
        before = set(self._last_given(connection, end))
        imported = _Imported(os.fsencode(end.path), end.name, end.project, present)
        local_values.put(connection, self._name(end), imported)
        new = list(self._active([id_ for id_ in present if gone and id_ not in before]))
        for old in gone:
            now = self._core.now()
            fields: Fields = {"valid_until": now}
            if successor := _successor(old, new):
                fields = {"superseded_by": successor.id, "superseded_at": now}
            self._core.writer.change(self._find(old.id), fields=fields | {"superseded_as": _LEFT})

    def deleted_files(self, under: Path, project: str | None) -> list[RulesEnd]:
        """The files at or under a path that have active rules, and are no longer there."""
        under = Path(os.path.realpath(under))  # Before 3.13, `resolve` raises at a loop of links.
        with self._core.db.read() as connection:
            known = [*self._committed(connection, under, project), *self._imported_here(connection)]
            files = {(Path(os.path.realpath(end.path)), end.project): end for end in known}
            return [
                end
                for (path, _), end in files.items()
                if path.is_relative_to(under) and project in (None, end.project)
                if _is_deleted(path, end.name) and self.gone(connection, end, [], [])
            ]

    def _imported_here(self, connection: apsw.Connection) -> Iterator[RulesEnd]:
        query = "SELECT value FROM local_values WHERE name GLOB 'rules file *'"
        for (value,) in connection.execute(query):
            file = msgspec.msgpack.decode(value, type=_Imported)
            yield RulesEnd(os.fsdecode(file.path), file.name, file.project, [], [])

    def _committed(
        self, connection: apsw.Connection, under: Path, project: str | None
    ) -> Iterator[RulesEnd]:
        """Those of the path's repository that any device has imported."""
        project = project or project_at(under)
        named = self._with_files(connection, project) if project else ()
        for name in {name for _, name in named if name.isprintable()}:
            yield RulesEnd(str(checkout_of(under) / name), name, project, [], [])

    def _last_given(self, connection: apsw.Connection, end: RulesEnd) -> list[str]:
        imported = local_values.get(connection, self._name(end), _Imported)
        return imported.ids if imported else []

    def _with_files(self, connection: apsw.Connection, project: str) -> list[tuple[str, str]]:
        """The id of each active memory that came from a committed file, with the file's name."""
        within = Filters(space=self._space.name, project=project, scope=self._scope)
        sql, values = self._core.reader.where(within)
        rows = connection.execute(
            f"SELECT m.id, json_extract(c.meta, '$.{RULES_FILE}') AS file"
            " FROM memories AS m CROSS JOIN contents AS c USING (row)"
            f" WHERE {sql} AND m.kind != 'exchange' AND typeof(file) = 'text'",
            values,
        )
        return list(rows)

    def _active(self, ids: list[str]) -> Iterator[Memory]:
        for id_ in ids:
            if self._core.ledger.state(self._space.id, id_):
                memory = self._core.reader.memory(self._find(id_).row)
                if memory.status == "active":
                    yield memory

    def _was_restored(self, id_: str) -> bool:
        edits = self._core.ledger.edits(self._space.id, id_)
        was_retired = any(edit.fields.get("superseded_as") == _LEFT for _, edit, _ in edits)
        return was_retired and self._core.writer.state(self._find(id_)).superseded_as != _RETURNED

    def _name(self, end: RulesEnd) -> str:
        place = msgspec.msgpack.encode([self._space.id, self._scope, end.project, ascii(end.path)])
        return f"rules file {hashlib.sha256(place).hexdigest()}"

    def _find(self, id_: str) -> MemoryRef:
        return self._core.reader.find(id_, None, self._space.id)


def _is_deleted(path: Path, name: str | None) -> bool:
    """A whole clone or folder that is gone has been moved, perhaps, or is not mounted."""
    try:
        root = checkout_of(path.parent)
        is_in_clone = root / (name or "") == path and (root / ".git").exists()
        return (is_in_clone if name else path.parent.is_dir()) and is_gone(path)
    except OSError:  # It cannot be looked at, so it may be there.
        return False


def _successor(old: Memory, new: list[Memory]) -> Memory | None:
    """The new rule that shares most of its words, if any does."""

    def words(memory: Memory) -> set[str]:
        return set(memory.text.removeprefix(f"{memory.meta.get(SECTION)}:").lower().split())

    def likeness(memory: Memory) -> float:
        return len(words(old) & words(memory)) / max(len(words(old)), len(words(memory)), 1)

    best = max(new, key=likeness, default=None)
    return best if best and likeness(best) >= _SHARED_WORDS_MIN else None
