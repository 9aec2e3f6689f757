"""The connected spaces of one device, and the transactions in which they are read and changed."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import apsw

from hmsync.storage import local_values
from hmsync.storage.core import Core
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.errors import NotConnected
from hmsync.sync.formats.keys import Keys
from hmsync.sync.log import purges
from hmsync.sync.replica import Replica
from hmsync.sync.tables import shared_settings
from hmsync_protocol.records import read_record
from hmsync_protocol.roster import Roster
from hmsync_protocol.wire import Item

SEED_BYTES = 32
SEED_NAME = "sync.seed"

_TABLES_BY_ENTRY = ("sync_chunks", "sync_sources")
_TABLES_BY_LINK = ("sync_unsent", "sync_set_aside")
_TABLES_BY_SPACE = (
    *("sync_spaces", "sync_records", "sync_keys", "sync_invites", "sync_entries", "sync_heads"),
    *("sync_gaps", "sync_accepted", "sync_named", "sync_purges", "sync_grace", "sync_notes"),
    *("sync_announcements", "sync_links"),
)


class _Open(threading.local):
    """The replicas that the current thread is changing."""

    def __init__(self) -> None:
        self.replicas: dict[int, Replica] = {}


def _outcasts(replica: Replica) -> set[bytes]:
    personal = None if replica.personal else replica.load_personal()
    if personal is None:
        return set()
    aliases, roster = shared_settings.aliases(personal, replica.id), personal.roster
    gone = roster.named_keys - roster.current.keys()
    return gone | {aliases[key].signing for key in gone & aliases.keys()}


class Replicas:
    def __init__(self, core: Core) -> None:
        self.core = core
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
            return dict(sql.execute("SELECT id, space FROM sync_spaces ORDER BY space"))

    @property
    def personal_connected(self) -> bool:
        return PERSONAL_ID in self.connected().values()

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
            sql.execute("REPLACE INTO sync_spaces VALUES (?, ?, ?, 1)", (space, id, keys.seed))

    def detach(self, space: int) -> None:
        """Forgets all that sync knows of a space."""
        owners = {"entry": "sequence FROM sync_entries", "link": "id FROM sync_links"}
        with self.core.db.write() as sql:
            for column, tables in (("entry", _TABLES_BY_ENTRY), ("link", _TABLES_BY_LINK)):
                for table in tables:
                    rows = f"SELECT {owners[column]} WHERE space = ?"
                    sql.execute(f"DELETE FROM {table} WHERE {column} IN ({rows})", (space,))
            for table in _TABLES_BY_SPACE:
                sql.execute(f"DELETE FROM {table} WHERE space = ?", (space,))

    def open_space(self, id: bytes, name: str, keys: Keys) -> int:
        """The local space for a shared id, which is made if this device has none."""
        with self.core.db.write():
            if (space := self.connected().get(id)) is None:
                space = self.core.spaces.create(self.core.spaces.free_name(name), id.hex()).id
                self.attach(space, id, keys)
            return space

    def using(self, url: str, keys: Keys) -> list[int]:
        """The spaces in which this device goes by `keys`, and that are kept on that relay."""
        with self.core.db.read() as sql:
            rows = sql.execute(
                "SELECT space FROM sync_links JOIN sync_spaces USING (space)"
                " WHERE url = ? AND seed = ? ORDER BY space",
                (url, keys.seed),
            )
            return [space for (space,) in rows]

    @contextmanager
    def reading(self, space: int) -> Iterator[Replica]:
        with self.core.db.read() as sql:
            yield self._open.replicas.get(space) or self._load(sql, space)

    @contextmanager
    def changing(self, space: int) -> Iterator[Replica]:
        """Inside another change of the same space, it is part of that one."""
        changing = self._open.replicas
        if space in changing:
            yield changing[space]
            return
        with self.core.ledger.batch() as sql:
            replica = changing[space] = self._load(sql, space)
            try:
                yield replica
                purges.settle(replica)
            finally:
                del changing[space]
            self._rosters[space] = replica.roster

    def _load(self, sql: apsw.Connection, space: int) -> Replica:
        row = sql.execute("SELECT id, seed FROM sync_spaces WHERE space = ?", (space,)).fetchone()
        if row is None:
            raise NotConnected
        id, seed = row
        roster = self._roster(sql, space, id)
        keys = self.keys_from(seed)
        return Replica(self.core, sql, space, id, keys, roster, self._personal, _outcasts)

    def _personal(self) -> Replica | None:
        if not self.personal_connected:
            return None
        with self.reading(PERSONAL_ID) as personal:
            return personal

    def _roster(self, sql: apsw.Connection, space: int, id: bytes) -> Roster:
        """The cached one, unless another process has added to it or a transaction rolled back."""
        count, last = sql.execute(
            "SELECT count(*), (SELECT id FROM sync_records WHERE space = :space"
            " ORDER BY sequence DESC LIMIT 1) FROM sync_records WHERE space = :space",
            {"space": space},
        ).get
        cached = self._rosters.get(space)
        if cached is None or len(cached.records) != count or (last and last not in cached.records):
            rows = sql.execute(
                "SELECT body, signature FROM sync_records WHERE space = ? ORDER BY sequence",
                (space,),
            )
            cached = Roster([read_record(Item(body, signature), id) for body, signature in rows])
            self._rosters[space] = cached
        return cached
