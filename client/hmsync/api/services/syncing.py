"""Control over when a store syncs, and what the sync commands need besides."""

from hmsync.api.base import Calls
from hmsync.model.sync_reports import Announcement, OnProgress, SyncReport
from hmsync.sync import alerts
from hmsync.sync.tables import announcements


class Syncing:
    def __init__(self, store: Calls) -> None:
        self._device = store._owner_device()

    def pull_now(self) -> None:
        """Ask the relays for changes, whatever a socket says. Waits at most `pull_seconds`."""
        self._device.sync.before_read(always=True)

    def await_outcomes(self) -> None:
        """After a read: wait up to a second, until the relays' states tell of its pull."""
        self._device.sync.await_outcomes()

    def skip_final_push(self) -> None:
        """Let `close` return at once. What is unsent goes with the next sync."""
        self._device.sync.skip_final_push()

    def rebuild(self, progress: OnProgress | None) -> SyncReport:
        """Connect an empty database as the device that this home was, and fetch everything."""
        return self._device.sync.connecting.rebuild(progress)

    def become_new_device(self, recovery_key: str) -> str | None:
        """After a restore. Returns the id of the original device, if that is in any space."""
        return self._device.sync.managing.become_new_device(recovery_key)

    def take_unseen_alerts(self) -> list[str]:
        """Warnings from sync, such as of a misused invite. They then count as seen."""
        return alerts.take_unseen(self._device.core)

    def take_unseen_announcements(self) -> list[Announcement]:
        """Those that no person has been shown on this device. They then count as seen."""
        return announcements.unseen(self._device.core, mark_seen=True)


def is_code_for_own_device(code: str) -> bool:
    """Whether an invite code would make this device one of its maker's own."""
    from hmsync.sync.spaces.invites import decode_code

    return decode_code(code).own_device
