"""The connected spaces of one device, and the transactions in which they are read and changed."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import apsw

from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.errors import NotConnected
from hmsync.sync.formats.keys import Keys
from hmsync.sync.receiving.apply import apply_pending
from hmsync.sync.replica import Replica
from hmsync.sync.tables import space_state
from hmsync_protocol.records import read_record
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Item

T = TypeVar("T")

SEED_BYTES = 32
SEED_NAME = "sync.seed"


class _Open(threading.local):
    """The replicas that the current thread is changing."""

    def __init__(self) -> None:
        self.replicas: dict[int, Replica] = {}


class Replicas:
    def __init__(self, core: Core, embed: Callable[[Sequence[int]], None]) -> None:
        self.core, self.embed = core, embed
        self._open = _Open()
        self._keys: dict[bytes, Keys] = {}
        self._rosters: dict[int, Roster] = {}

    def now(self) -> int:
        return int(self.core.clock().timestamp())

    def own_keys(self) -> Keys:
        """This device's keys, which are made on first need."""
        with self.core.db.read() as sql:
            seed = local_values.get(sql, SEED_NAME, bytes)
        if seed is None:
            with self.core.db.write() as sql:
                seed = local_values.get(sql, SEED_NAME, bytes) or self.core.random_bytes(SEED_BYTES)
                local_values.put(sql, SEED_NAME, seed)
        return self.keys_from(seed)

    def keys_from(self, seed: bytes) -> Keys:
        if seed not in self._keys:
            self._keys[seed] = Keys(seed)
        return self._keys[seed]

    def connected(self) -> dict[bytes, int]:
        """Local spaces by their shared id, `personal` first."""
        with self.core.db.read() as sql:
            return {id: space for space, (id, _) in space_state.connected(sql).items()}

    @property
    def personal_connected(self) -> bool:
        return PERSONAL_ID in self.connected().values()

    def company_spaces(self) -> list[int]:
        return [space for space in self.connected().values() if space != PERSONAL_ID]

    def named(self, name: str) -> int:
        space = self.core.spaces.named(name).id
        connected = self.connected().values()
        if not connected:
            raise NotConnected
        if space not in connected:
            raise NotConnected(
                f"{name!r} is not on a relay yet.",
                "Run `hmsync connect`, or name another space with `--space`.",
            )
        return space

    def attach(self, space: int, id: bytes, keys: Keys) -> None:
        with self.core.db.write() as sql:
            space_state.attach(sql, space, id, keys.seed)

    def open_space(self, id: bytes, name: str, keys: Keys) -> int:
        """The local space for a shared id, which is made if this device has none."""
        with self.core.db.write():
            if (space := self.connected().get(id)) is None:
                space = self.core.spaces.create(self.core.spaces.free_name(name), id.hex()).id
                self.attach(space, id, keys)
            return space

    @contextmanager
    def reading(self, space: int) -> Iterator[Replica]:
        with self.core.db.read() as sql:
            yield self._current(sql, space)

    def read_each(self, look: Callable[[Replica], T], name: str | None = None) -> list[T]:
        """What `look` finds in every connected space, or only in the one called `name`."""
        with self.core.db.read() as sql:
            wanted = None if name is None else self.core.spaces.named(name).id
            spaces = (space for space in self.connected().values() if wanted in (None, space))
            return [look(self._current(sql, space)) for space in spaces]

    @contextmanager
    def changing(self, space: int) -> Iterator[Replica]:
        """A write transaction; inside another of the same space, part of that one.

        A local change, such as a removal, can alter which edits count. So that none is committed
        half done, whatever the caller has left to apply is applied first.
        """
        changing = self._open.replicas
        if space in changing:
            yield changing[space]
            return
        with self.core.ledger.batch() as sql:
            replica = changing[space] = self._current(sql, space)
            try:
                yield replica
                apply_pending(replica)
            finally:
                del changing[space]
            self._rosters[space] = replica.roster

    def _current(self, sql: apsw.Connection, space: int) -> Replica:
        """The one that this thread is changing, or else one as the database has it."""
        if replica := self._open.replicas.get(space):
            return replica
        if not (found := space_state.connected(sql).get(space)):
            raise NotConnected
        id, keys = found[0], self.keys_from(found[1])
        return Replica(
            self.core, sql, space, id, keys, self._roster(sql, space, id), self._personal
        )

    def _personal(self) -> Replica | None:
        with self.core.db.read() as sql:
            return self._current(sql, PERSONAL_ID) if self.personal_connected else None

    def _roster(self, sql: apsw.Connection, space: int, id: bytes) -> Roster:
        """The cached one, unless another process has added to it or a transaction rolled back."""
        count, last = space_state.roster_version(sql, space)
        cached = self._rosters.get(space)
        if cached is None or len(cached.records) != count or (last and last not in cached.records):
            rows = space_state.records(sql, space)
            cached = Roster([read_record(Item(body, signature), id) for body, signature in rows])
            self._rosters[space] = cached
        return cached
