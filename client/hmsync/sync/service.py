"""Sync as the rest of the device sees it. Until there is a relay, it loads and starts nothing.

A write reaches it at `wake`, and a read at `before_read`.
"""

import atexit
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

from hmsync.model.errors import HmsyncError
from hmsync.model.filters import Scope
from hmsync.model.sync_reports import PurgedMemory
from hmsync.storage import forking, purging, restrictions
from hmsync.storage.core import Core
from hmsync.storage.reader import MemoryRef, id_prefix
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.tables import space_state

if TYPE_CHECKING:
    from hmsync.sync.connecting import ConnectionService
    from hmsync.sync.managing import SpaceAdmin
    from hmsync.sync.replicas import Replicas
    from hmsync.sync.scheduling.scheduler import Scheduler


class Sync:
    def __init__(self, core: Core, embed: Callable[[Sequence[int]], None] = lambda _: None) -> None:
        """`embed` gives memories their vectors, by row, if it can do so at once."""
        self._core, self._embed = core, embed
        self._lock = threading.RLock()
        self._replicas: Replicas | None = None
        self._scheduler: Scheduler | None = None
        self._final_push = True
        self._live = False
        self._wrote = False
        forking.in_child(self._after_fork)
        core.ledger.on_local_write(self.wake)
        core.ledger.on_purge(self._follow_purge)

    @property
    def replicas(self) -> "Replicas":
        from hmsync.sync.replicas import Replicas

        with self._lock:
            self._replicas = self._replicas or Replicas(self._core, self._embed)
            return self._replicas

    @property
    def scheduler(self) -> "Scheduler":
        with forking.postponed(), self._lock:
            if self._scheduler is None:
                from hmsync.sync.scheduling.scheduler import Scheduler
                from hmsync.sync.transport.runtime import Runtime

                settings = self._core.settings.sync
                self._scheduler = Scheduler(self.replicas, Runtime(settings), settings, self._live)
                atexit.register(self.close)
            return self._scheduler

    @property
    def connecting(self) -> "ConnectionService":
        from hmsync.sync.connecting import ConnectionService

        return ConnectionService(self.replicas, self.scheduler)

    @property
    def managing(self) -> "SpaceAdmin":
        from hmsync.sync.managing import SpaceAdmin

        return SpaceAdmin(self.replicas, self.scheduler)

    def before_read(self, *, always: bool = False) -> None:
        """Pull briefly: `always`, or unless a live connection shows that this device is current."""
        if self._automatic():
            self.scheduler.pull(always=always)

    def await_outcomes(self) -> None:
        if scheduler := self._scheduler:
            scheduler.await_outcomes()

    def wake(self) -> None:
        """Push what is waiting, whichever process wrote it. Returns at once."""
        self._wrote = True
        if self._automatic():
            self.scheduler.push()

    def stay_live(self) -> None:
        """Listen for changes from now on, rather than once the store has been open a while."""
        self._live = True
        if self._automatic():
            self.scheduler.stay_live()

    def skip_final_push(self) -> None:
        self._final_push = False

    def is_current(self, space: int) -> bool:
        """Whether the space has lately been read from its relays, if it has any."""
        if space not in self._connected():
            return True
        from hmsync.sync import status

        with self.replicas.reading(space) as replica:
            return status.is_current(replica, self.replicas.now())

    def purge(self, places: Sequence[MemoryRef]) -> None:
        """Erases them here at once, sealed copies included, and tells the relays.

        That takes many transactions, so every space is checked before the first.
        """
        for space in sorted({place.space for place in places}):
            restrictions.check_purge(self._core.spaces.get(space))
            if space in self._connected():
                from hmsync.sync.log import purges

                with self.replicas.reading(space) as replica:
                    purges.check_may_purge(replica, [p.id for p in places if p.space == space])
        purging.purge_all(self._core, places)

    def propose_learned(self) -> None:
        """Proposes now what linked projects have learned. Each sync does so too."""
        with self._core.db.read() as sql:
            companies = space_state.connected(sql).keys() - {PERSONAL_ID}
            due = [space for space in sorted(companies) if space_state.is_proposing_due(sql, space)]
        for space in due:
            from hmsync.sync.team import learned

            with self.replicas.changing(space) as replica:
                learned.catch_up(replica)
                self._core.db.after_commit(self.wake)

    def restorable(self) -> list[PurgedMemory]:
        from hmsync.sync.spaces import restoring

        return list(chain(*self.replicas.read_each(restoring.restorable)))

    def restore_purged(self, id: str) -> str | None:
        """Returns the id of the copy; or None unless `id` begins exactly one that is restorable."""
        prefix = id_prefix(id)
        found = [memory for memory in self.restorable() if memory.id.startswith(prefix)]
        if len(found) != 1:
            return None
        from hmsync.sync.spaces import restoring

        with self.replicas.changing(self.replicas.named(found[0].space)) as replica:
            return restoring.restore(replica, found[0].id)

    def held_memories_of(self, scope: Scope) -> list[MemoryRef]:
        """An end user's memories that are not shown, and so have no row. `purge` takes them."""
        if not self._connected():
            return []
        from hmsync.sync.spaces import review

        return list(chain(*self.replicas.read_each(partial(review.held_memories_of, scope=scope))))

    def close(self) -> None:
        if self._final_push and self._wrote:
            self._wrote = False
            with suppress(HmsyncError):  # it stays due, and the next sync does it
                self.propose_learned()
        with self._lock:
            scheduler, self._scheduler = self._scheduler, None
        if scheduler:
            atexit.unregister(self.close)
            scheduler.close(push=self._final_push)
        if self._final_push:
            with suppress(HmsyncError):  # it stays due, and `doctor` reports a failing database
                self._core.eraser.vacuum_if_due()

    def _follow_purge(self, space: int) -> None:
        """Seals a local purge at once, so that its chunks are erased without waiting for a sync."""
        if space in self._connected():
            from hmsync.sync.log import outbox, purges
            from hmsync.sync.receiving.apply import apply_pending

            with self.replicas.changing(space) as replica:
                purges.publish_waiting(replica)
                apply_pending(replica)
                if replica.can_write:
                    outbox.publish_pending_erasures(replica)

    def _after_fork(self) -> None:
        """Threads and sockets do not survive a fork, so a child starts a scheduler of its own."""
        self._lock, self._scheduler = threading.RLock(), None

    def _connected(self) -> list[int]:
        with self._core.db.read() as sql:
            return list(space_state.connected(sql))

    def _automatic(self) -> bool:
        if not self._core.settings.sync.automatic:
            return False
        if (scheduler := self._scheduler) and scheduler.workers:
            return True
        with self._core.db.read() as sql:
            return space_state.has_relays(sql)
