"""A simulated device: the real scheduler, engine and ledger, on a database in memory."""

import hashlib
import weakref
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from hmsync.model.drafts import Draft
from hmsync.model.filters import OWNER
from hmsync.settings import Settings
from hmsync.settings.sync import SyncSettings
from hmsync.storage.core import Core
from hmsync.storage.database import Database
from hmsync.storage.reader import MemoryRef
from hmsync.sync.client import RelayClient
from hmsync.sync.formats import keys
from hmsync.sync.replicas import Replicas
from hmsync.sync.scheduling.scheduler import Scheduler
from hmsync.sync.service import Sync
from hmsync.sync.session.session import SyncSession
from hmsync.sync.tables import relay_state
from hmsync_protocol.wire import Invalid
from tests.simulation.runtime import Runtime


class Crash(BaseException):
    """The process dies: its open transaction is lost, and so is all that it had in memory."""


def repeatable_wraps(patch):
    """HPKE draws its own randomness, which would change record ids from one run to the next."""

    def cipher(identity):
        return AESSIV(hashlib.sha512(identity.signing).digest())

    def wrap(to, label, context, secret):
        return cipher(to).encrypt(secret, [label.encode() + context])

    def unwrap(self, label, context, box):
        try:
            return cipher(self.identity).decrypt(box, [label.encode() + context])
        except (InvalidTag, ValueError):
            raise Invalid("the box does not open with this key") from None

    patch(keys, "wrap", wrap)
    patch(keys.Keys, "unwrap", unwrap)


class Device:
    def __init__(self, world, name, person, image=None, space=None):
        self.world, self.name, self.person, self.space = world, name, person, space
        self.clock_offset = 0
        self.commits_left = None
        self.db = Database(None, b"")
        with self.db.connection() as connection:
            self.sql = connection
            if image:
                connection.deserialize("main", image)
                connection.pragma("secure_delete", True)
            # The collector does not see through the hook, so a long run would keep every device.
            connection.set_commit_hook(partial(Device._before_commit, weakref.proxy(self)))
        self.start()

    def __repr__(self):
        return self.name

    def start(self):
        self.commits_left = None
        random_bytes = self.world.random.randbytes
        self.core = Core(Path("unused"), bytes(32), self.db, _SETTINGS, self._clock, random_bytes)
        self.service = Sync(self.core)
        self.replicas: Replicas = self.service.replicas
        self.runtime = Runtime(self)
        self.scheduler = Scheduler(self.replicas, self.runtime, SyncSettings())
        self.core.ledger.on_local_write(self.scheduler.push)

    def image(self):
        return self.sql.serialize("main")

    def reading(self):
        return self.replicas.reading(self.space)

    def changing(self):
        return self.replicas.changing(self.space)

    @property
    def roster(self):
        with self.reading() as replica:
            return replica.roster

    @property
    def key(self):
        with self.reading() as replica:
            return replica.keys.public

    def post(self, url, route, session, body):
        return self.world.deliver(self, url, route, session, body)

    def sync_with(self, url, current=False):
        """One session, now, whatever the scheduler thinks: as another process would run it."""
        client = RelayClient(self.post, url, self.replicas.own_keys(), self.db)
        session = SyncSession(self.replicas, client, self.runtime.in_background, current=current)
        session.run()
        return session

    def urls(self):
        with self.reading() as replica:
            return relay_state.urls(replica)

    def add(self, text, **more):
        name = self.core.spaces.get(self.space).name
        return self.core.writer.add([Draft(text=text, space=name, **more)], OWNER)[0]

    def places(self):
        query = "SELECT row, space, id FROM memories WHERE space = ? ORDER BY id"
        return [MemoryRef(*row) for row in self.sql.execute(query, (self.space,))]

    def some_memory(self):
        places = self.places()
        return self.world.random.choice(places) if places else None

    def states(self):
        return {place.id: self.core.ledger.state(self.space, place.id) for place in self.places()}

    def _clock(self):
        return datetime.fromtimestamp(self.world.now + self.clock_offset, UTC)

    def _before_commit(self):
        if self.commits_left is not None:
            self.commits_left -= 1
            if self.commits_left < 0:
                self.commits_left = None
                raise Crash
        return False


# The service starts no threads: the device has a scheduler of its own.
_SETTINGS = Settings(sync=SyncSettings(automatic=False))
