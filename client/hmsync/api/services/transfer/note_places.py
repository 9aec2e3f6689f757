"""Which memory stood under each heading of each file, so that a revised note replaces it."""

import hashlib

import apsw
import msgspec

from hmsync.model.filters import Scope
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef
from hmsync.storage.spaces import Space

# With fewer words in common, the heading was reused for another note, and both are kept.
_SHARED_WORDS_MIN = 0.5


class NotePlaces:
    def __init__(self, core: Core, space: Space, scope: Scope) -> None:
        self._core = core
        self._space = space
        self._scope = scope
        self._run = core.random_bytes(8)

    def put(self, connection: apsw.Connection, place: tuple[str, ...], id_: str) -> None:
        name = self._name(place)
        query = "SELECT memory, run FROM import_places WHERE place = ?"
        before, run = connection.execute(query, (name,)).fetchone() or (id_, None)
        if run == self._run:
            return  # The file has this heading twice, and the first one holds the place.
        connection.execute("REPLACE INTO import_places VALUES (?, ?, ?)", (name, id_, self._run))
        if before != id_:
            self._revise(connection, before, id_)

    def get(self, connection: apsw.Connection, place: tuple[str, ...]) -> list[str]:
        query = "SELECT memory FROM import_places WHERE place = ?"
        return [id_ for (id_,) in connection.execute(query, (self._name(place),))]

    def _name(self, place: tuple[str, ...]) -> bytes:
        whole = msgspec.msgpack.encode([self._space.id, self._scope, ascii(place)])
        return hashlib.sha256(whole).digest()

    def _revise(self, connection: apsw.Connection, old_id: str, new_id: str) -> None:
        old, new = (self._core.ledger.state(self._space.id, id_) for id_ in (old_id, new_id))
        if not (old and new and old.superseded_by is None and _is_revision(old.text, new.text)):
            return
        writer = self._core.writer
        if new.superseded_by:  # The file went back to an earlier wording.
            writer.change(self._find(new_id), fields={"superseded_by": None, "superseded_at": None})
        writer.change(
            self._find(old_id), fields={"superseded_by": new_id, "superseded_at": self._core.now()}
        )
        children = "SELECT row, space, id FROM memories WHERE parent = ? AND space = ?"
        for child in list(connection.execute(children, (old_id, self._space.id))):
            writer.change(MemoryRef(*child), fields={"parent": new_id})

    def _find(self, id_: str) -> MemoryRef:
        return self._core.reader.find(id_, None, self._space.id)


def _is_revision(old: str, new: str) -> bool:
    before, after = (set(text.partition("\n")[2].lower().split()) for text in (old, new))
    return len(before & after) >= _SHARED_WORDS_MIN * min(len(before), len(after))
