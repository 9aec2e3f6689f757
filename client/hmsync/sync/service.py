"""Sync as the rest of the device sees it. Until there is a relay, it loads and starts nothing."""

import atexit
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from hmsync.model.errors import HmsyncError
from hmsync.storage.core import Core
from hmsync.storage.reader import Located

if TYPE_CHECKING:
    from hmsync.sync.connecting import ConnectionService
    from hmsync.sync.managing import SpaceAdmin
    from hmsync.sync.replicas import Replicas
    from hmsync.sync.scheduling.scheduler import Scheduler


class Sync:
    def __init__(self, core: Core) -> None:
        self._core = core
        self._lock = threading.RLock()
        self._replicas: Replicas | None = None
        self._network: Scheduler | None = None
        self._pid = os.getpid()
        self._final_push = True
        self._live = False
        core.ledger.on_local_write(self.wake)
        core.ledger.on_purge(self._follow_purge)

    @property
    def replicas(self) -> "Replicas":
        from hmsync.sync.replicas import Replicas

        with self._lock:
            self._replicas = self._replicas or Replicas(self._core)
            return self._replicas

    @property
    def network(self) -> "Scheduler":
        from hmsync.sync.scheduling.scheduler import Scheduler

        if self._pid != os.getpid():  # threads and sockets do not survive a fork
            self._pid, self._lock, self._network = os.getpid(), threading.RLock(), None
        with self._lock:
            if self._network is None:
                self._network = Scheduler(self.replicas, live=self._live)
                atexit.register(self.close)
            return self._network

    @property
    def connecting(self) -> "ConnectionService":
        from hmsync.sync.connecting import ConnectionService

        return ConnectionService(self.replicas, self.network)

    @property
    def managing(self) -> "SpaceAdmin":
        from hmsync.sync.managing import SpaceAdmin

        return SpaceAdmin(self.replicas, self.network)

    def before_read(self) -> None:
        """Pull briefly, unless a live connection shows that this device is current."""
        if self._automatic():
            self.network.pull()

    def wake(self) -> None:
        """Push what is waiting, whichever process wrote it. Returns at once."""
        if self._automatic():
            self.network.push()

    def stay_live(self) -> None:
        """Listen for changes from now on, rather than once the store has been open a while."""
        self._live = True
        if self._automatic():
            self.network.stay_live()

    def skip_final_push(self) -> None:
        self._final_push = False

    def is_current(self, space: int) -> bool:
        """Whether the space has lately been read from its relays, if it has any."""
        if not self._connected(space):
            return True
        from hmsync.sync import status

        with self.replicas.reading(space) as replica:
            return status.is_current(replica, self.replicas.now())

    def purge(self, places: Sequence[Located]) -> None:
        """Erases them here at once, sealed copies included, and tells the relays."""
        core = self._core
        with core.ledger.batch():
            for space in sorted({place.space for place in places}):
                ids = [place.id for place in places if place.space == space]
                if self._connected(space):
                    from hmsync.sync.log import purges

                    with self.replicas.reading(space) as replica:
                        purges.check_may_purge(replica, ids)
                core.ledger.purge(core.spaces.get(space), ids)
        core.ledger.scrub()

    def close(self) -> None:
        with self._lock:
            network, self._network = self._network, None
        if network:
            atexit.unregister(self.close)
            if self._pid == os.getpid():
                network.close(push=self._final_push)
        if self._final_push:
            with suppress(HmsyncError):  # it stays due, and `doctor` reports a failing database
                self._core.ledger.scrub_if_due()

    def _follow_purge(self, space: int) -> None:
        if self._connected(space):
            from hmsync.sync.log import erasures

            with self.replicas.changing(space) as replica:
                erasures.follow_local_purge(replica)

    def _connected(self, space: int) -> bool:
        with self._core.db.read() as sql:
            return bool(sql.execute("SELECT 1 FROM sync_spaces WHERE space = ?", (space,)).get)

    def _automatic(self) -> bool:
        if not self._core.settings.sync.automatic:
            return False
        if (network := self._network) and network.has_relays:
            return True
        with self._core.db.read() as sql:
            return bool(sql.execute("SELECT 1 FROM sync_links LIMIT 1").get)
