"""The calls of `Store` that connect a device, and sync it."""

import os

from hmsync.api.base import Calls
from hmsync.model.memory import PERSONAL
from hmsync.model.sync_reports import (
    Announcement,
    Connection,
    ErasureStatus,
    OnProgress,
    PurgedMemory,
    RelayStatus,
    SyncReport,
    SyncStatus,
)
from hmsync.sync.tables import announcements


class SyncCalls(Calls):
    def connect(
        self,
        relay: str,
        *,
        token: str,
        name: str | None = None,
        allow_http: bool = False,
        progress: OnProgress | None = None,
    ) -> Connection:
        """Put `personal` on a relay, as your first device. Keep the recovery key it returns."""
        return self._owner_device().sync.connecting.create(relay, token, name, allow_http, progress)

    def join(
        self,
        code: str,
        *,
        name: str | None = None,
        allow_http: bool = False,
        progress: OnProgress | None = None,
    ) -> Connection:
        """Use an invite code. What this device already holds is kept, and merged."""
        return self._owner_device().sync.connecting.join(code, name, allow_http, progress)

    def recover(
        self,
        relay: str,
        recovery_key: str,
        *,
        allow_http: bool = False,
        progress: OnProgress | None = None,
    ) -> Connection:
        """Become one of your devices again, with the recovery key and any one relay."""
        return self._owner_device().sync.connecting.recover(
            relay, recovery_key, allow_http, progress
        )

    def connect_folder(
        self,
        path: str | os.PathLike[str],
        *,
        code: str | None = None,
        recovery_key: str | None = None,
        name: str | None = None,
        allow_http: bool = False,
        progress: OnProgress | None = None,
    ) -> Connection:
        """Sync `personal` through a folder that another program carries between your devices.

        With `code` it joins, and with `recovery_key` it recovers. With neither it starts, as your
        first device, or adds the folder if this one is connected.
        """
        connecting = self._owner_device().sync.connecting
        return connecting.through_folder(path, code, recovery_key, name, allow_http, progress)

    def sync(self, *, progress: OnProgress | None = None) -> SyncReport:
        """Exchange everything with every relay. A relay's failure is reported, not raised."""
        device = self._owner_device()
        device.lifecycle.flush()
        return device.sync.scheduler.sync(progress)

    def sync_status(self) -> SyncStatus:
        """Each space and relay as of the last contact."""
        from hmsync.sync import status

        return status.sync_status(self._owner_device().sync.replicas)

    def relays(self, *, space: str | None = None) -> list[RelayStatus]:
        """The relays of one space, or of all, as of the last contact."""
        if space is not None:
            self._owner_device().core.spaces.named(space)
        spaces = self.sync_status().spaces
        return [relay for each in spaces if space in (None, each.name) for relay in each.relays]

    def add_relay(
        self, url: str, *, token: str | None = None, space: str = PERSONAL, allow_http: bool = False
    ) -> SyncReport:
        """Keep the space on one more relay. Its other devices follow, unless it is a folder."""
        return self._owner_device().sync.connecting.add_relay(space, url, token, allow_http)

    def remove_relay(self, url: str, *, space: str = PERSONAL) -> SyncReport:
        """Stop using a relay for the space, on all its devices; or a folder, on this one.

        Either keeps what it has.
        """
        return self._owner_device().sync.connecting.remove_relay(space, url)

    def confirm_erasure(self, *, space: str | None = None) -> list[ErasureStatus]:
        """After a purge: sync, and say which relays have taken it."""
        return self._owner_device().sync.managing.confirm_erasure(space)

    def purged(self) -> list[PurgedMemory]:
        """What others have purged with your work in it. For seven days, `restore` takes its id."""
        return self._synced_owner_device().sync.restorable()

    def announce(self, message: str, *, space: str = PERSONAL, days: float = 7) -> Announcement:
        """Send a message that each of the space's devices shows once, until it expires."""
        sync = self._owner_device().sync
        announcement = sync.managing.announce(space, message, days)
        sync.wake()
        return announcement

    def announcements(self) -> list[Announcement]:
        """All that have not expired, seen or not."""
        return announcements.unexpired(self._synced_owner_device().core)
