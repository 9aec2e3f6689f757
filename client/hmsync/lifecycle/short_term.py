"""Layers 0 and 1: a ring of raw signals, and each session's working memory. Neither syncs."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import apsw
from msgspec.structs import replace

from hmsync.lifecycle.short_term_items import Item, passes, ranked_among
from hmsync.model.drafts import Draft
from hmsync.model.errors import InvalidInput, NotFound
from hmsync.model.filters import Filters, Scope
from hmsync.model.kinds import Layer
from hmsync.model.limits import ID_PREFIX_CHARS_MIN
from hmsync.model.memory import Hit, Memory
from hmsync.model.times import MICROS_PER_DAY, from_micros
from hmsync.storage.core import Core
from hmsync.storage.spaces import PERSONAL_ID

SIGNALS_MAX = 64
WORKING_MAX = 7
REHEARSALS_TO_PROMOTE = 3
# Every search reads all of it.
TEXT_CHARS_MAX = 20_000
# A session that has been silent this long is over, and sleep keeps what it held.
SESSION_IDLE = MICROS_PER_DAY
# Captured items wait this long for their session to be resumed.
CAPTURED_LIFE = 7 * MICROS_PER_DAY

_COLUMNS = ", ".join(Item._fields)


class Captured:
    """One session's captured items, inside a write.

    They repeat what an exchange holds, so they are not searched and never become episodes.
    """

    def __init__(self, core: Core, connection: apsw.Connection, scope: Scope, exchange: Memory):
        self._core = core
        self._connection = connection
        self._scope = scope
        self._exchange = exchange
        self.items = _read(connection, scope, "source NOT NULL AND session = ?", exchange.session)

    def put(self, layer: Layer, role: str, text: str, count_max: int) -> None:
        """Add an item or renew it, and keep the latest `count_max` of its role."""
        peers = [item for item in self.items if item.role == role]
        others = [item for item in peers if item.text != text]
        for item in {*peers} - {*others[max(0, len(others) - count_max + 1) :]}:
            self.drop(item)
        draft = Draft(text, session=self._exchange.session, project=self._exchange.project)
        item = _new_item(self._core, self._scope, layer, draft)
        self.items.append(item._replace(source=self._exchange.id, role=role))
        _store(self._connection, self._scope, self.items[-1])

    def drop(self, item: Item) -> None:
        self.items.remove(item)
        self._connection.execute("DELETE FROM short_term WHERE id = ?", (item.id,))


class ShortTerm:
    def __init__(self, core: Core) -> None:
        self._core = core

    def put(self, scope: Scope, layer: Layer, draft: Draft) -> Memory:
        """Take in a text. One that the session already holds is rehearsed instead."""
        if len(draft.text) > TEXT_CHARS_MAX:
            raise InvalidInput(
                f"Short-term memory takes texts of up to {TEXT_CHARS_MAX:,} characters.",
                "Use `add` for a longer one.",
            )
        with self._core.ledger.batch() as connection:
            for item in self._items(scope):
                if (item.text, item.session, item.project) == (
                    draft.text,
                    draft.session,
                    draft.project,
                ):
                    return self._rehearse(connection, scope, item)
            return self._place(connection, scope, _new_item(self._core, scope, layer, draft))

    @contextmanager
    def capturing(self, scope: Scope, exchange: Memory) -> Iterator[Captured]:
        with self._core.db.write() as connection:
            connection.execute(
                "DELETE FROM short_term WHERE source NOT NULL AND session IN (SELECT session"
                " FROM short_term WHERE source NOT NULL GROUP BY 1 HAVING max(used_at) < ?)",
                (self._core.now() - CAPTURED_LIFE,),
            )
            yield Captured(self._core, connection, scope, exchange)

    def working_items(self, scope: Scope, session: str) -> list[Item]:
        """Held and captured alike, the least recently touched first."""
        with self._core.db.read() as connection:
            return _read(connection, scope, "layer = 1 AND session = ?", session)

    def rehearse(self, id: str, scope: Scope) -> Memory:
        with self._core.ledger.batch() as connection:
            if item := self._find(id, scope):
                return self._rehearse(connection, scope, item)
        raise NotFound(f"Short-term memory holds no {id!r:.80}.", "See `hmsync working list`.")

    def release(self, scope: Scope, session: str | None, keep: bool) -> list[Memory]:
        """End a session's working memory, and keep its items as episodes or let them go."""
        with self._core.ledger.batch() as connection:
            held = [i for i in self._items(scope) if (i.layer, i.session) == (1, session)]
            self._delete(
                connection, _read(connection, scope, "source NOT NULL AND session IS ?", session)
            )
            if keep:
                return [self._promote(connection, scope, item) for item in held]
            return self._delete(connection, held)

    def abandoned(self, scope: Scope) -> list[Item]:
        """The working items of sessions that have fallen silent."""
        held = [item for item in self._items(scope) if item.layer == Layer.WORKING]
        since = self._core.now() - SESSION_IDLE
        live = {item.session for item in held if item.used_at > since}
        return [item for item in held if item.session not in live]

    def get(self, id: str, scope: Scope) -> Memory | None:
        item = self._find(id, scope)
        return item.as_memory() if item else None

    def drop(self, id: str, scope: Scope) -> Memory | None:
        with self._core.db.write() as connection:
            item = self._find(id, scope)
            return self._delete(connection, [item])[0] if item else None

    def matching(self, filters: Filters) -> list[Memory]:
        """Newest first."""
        return [item.as_memory() for item in reversed(self._matching(filters))]

    def drop_matching(self, filters: Filters) -> list[Memory]:
        with self._core.db.write() as connection:
            return self._delete(connection, self._matching(filters))

    def blend(
        self, hits: list[Hit], query: str, filters: Filters, limit: int, reinforce: bool
    ) -> list[Hit]:
        """`hits`, with the short-term items that match ranked among them."""
        items = self._matching(replace(filters, with_projectless=True), captured=False)
        if not items:
            return hits
        blended = ranked_among(hits, items, query)[:limit]
        if reinforce and blended and blended[0].memory.layer <= Layer.WORKING and filters.scope:
            with self._core.ledger.batch() as connection:
                if item := self._find(blended[0].memory.id, filters.scope):
                    self._rehearse(connection, filters.scope, item)
        return blended

    def _rehearse(self, connection: apsw.Connection, scope: Scope, item: Item) -> Memory:
        item = item._replace(source=None, role=None)  # Attending to a captured item holds it.
        rehearsals = item.rehearsals + 1 if item.layer == Layer.WORKING else 0
        if rehearsals >= REHEARSALS_TO_PROMOTE:
            return self._promote(connection, scope, item)
        attended = item._replace(layer=1, rehearsals=rehearsals, used_at=self._core.now())
        return self._place(connection, scope, attended)

    def _place(self, connection: apsw.Connection, scope: Scope, item: Item) -> Memory:
        """Store `item` as the most recently touched, and make room for it."""
        _store(connection, scope, item)
        peers = [other for other in self._items(scope) if other.layer == item.layer]
        if item.layer == Layer.SENSORY:
            self._delete(connection, peers[:-SIGNALS_MAX])
        else:
            for oldest in [p for p in peers if p.session == item.session][:-WORKING_MAX]:
                self._promote(connection, scope, oldest)
        return item.as_memory()

    def _promote(self, connection: apsw.Connection, scope: Scope, item: Item) -> Memory:
        draft = Draft(
            item.text,
            importance=item.importance,
            project=item.project,
            session=item.session,
            at=from_micros(item.at),
            key=item.key,
        )
        self._delete(connection, [item])
        [place] = self._core.writer.add([draft], scope)
        return self._core.reader.memory(place.row)

    def _delete(self, connection: apsw.Connection, items: Sequence[Item]) -> list[Memory]:
        connection.executemany("DELETE FROM short_term WHERE id = ?", [(i.id,) for i in items])
        return [item.as_memory("forgotten") for item in items]

    def _find(self, id: str, scope: Scope) -> Item | None:
        prefix = id.strip().lower() if isinstance(id, str) else ""
        found = [item for item in self._items(scope, captured=True) if item.id.startswith(prefix)]
        return found[0] if len(found) == 1 and len(prefix) >= ID_PREFIX_CHARS_MIN else None

    def _matching(self, filters: Filters, captured: bool = True) -> list[Item]:
        items = self._items(filters.scope, captured) if filters.scope else []
        return [item for item in items if passes(item, filters)]

    def _items(self, scope: Scope, captured: bool = False) -> list[Item]:
        with self._core.db.read() as connection:
            return _read(connection, scope, "(source IS NULL OR ?)", captured)


def _new_item(core: Core, scope: Scope, layer: Layer, draft: Draft) -> Item:
    key, now = f"short-term:{core.random_bytes(16).hex()}", core.now()
    id = core.writer.id_for_key(core.spaces.get(PERSONAL_ID), scope, key)
    importance = 0.5 if draft.importance is None else draft.importance
    return Item(id, key, layer, draft.session, draft.project, importance, now, now, 0, draft.text)


def _store(connection: apsw.Connection, scope: Scope, item: Item) -> None:
    connection.execute(
        f"REPLACE INTO short_term (namespace, user, {_COLUMNS}) VALUES (?, ?{', ?' * len(item)})",
        (scope.namespace, scope.user, *item),
    )


def _read(
    connection: apsw.Connection, scope: Scope, condition: str, value: str | bool | None
) -> list[Item]:
    """The least recently touched first."""
    rows = connection.execute(
        f"SELECT {_COLUMNS} FROM short_term WHERE namespace = ? AND user = ? AND {condition}"
        " ORDER BY touched",
        (scope.namespace, scope.user, value),
    )
    return [Item(*row) for row in rows]
