"""Replacing a damaged, emptied or missing database. It takes a home, as no store will open."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from hmsync.api.device import Device
from hmsync.model.errors import StorageDamaged
from hmsync.model.sync_reports import OnProgress, SyncReport
from hmsync.model.times import system_clock
from hmsync.storage import homekey, salvage
from hmsync.storage.core import open_core
from hmsync.storage.health import set_database_aside
from hmsync.storage.home import DATABASE_FILE
from hmsync.sync.recovery import can_rebuild
from hmsync.sync.tables.salvage import sealed_but_unsent


class Repair(NamedTuple):
    sync: SyncReport | None  # None for a home without a relay
    saved: int  # memories with changes that only this device had
    is_complete: bool  # whether those were certainly all
    lost_roster_changes: bool  # changes to members or devices that no relay may have
    old_files: Path | None  # the folder that they were moved to


def rebuild_database(home: Path, progress: OnProgress | None = None) -> Repair:
    """Set the database aside, fetch a new one from the relays, and add what they never had."""
    has_relay, path = can_rebuild(home), home / DATABASE_FILE
    read_sealed = sealed_but_unsent if has_relay else None
    unsent = salvage.read_unsent(home, homekey.unlock(home), read_sealed)
    if not (has_relay or unsent.edits) and path.exists() and path.stat().st_size:
        raise StorageDamaged(
            "The database cannot be read, and this device has no relay to fetch it from."
            " The file has been left as it is.",
            "Set HMSYNC_HOME to a new folder and run `hmsync home restore-backup`.",
        )
    old_files = set_database_aside(home)
    with closing(Device(open_core(home, system_clock))) as device:
        try:
            if device.job:  # it has attached itself, with its access key
                report: SyncReport | None = device.job.scheduler.sync(progress)
            else:
                report = device.sync.connecting.rebuild(progress) if has_relay else None
        finally:  # with no relay in reach, the next sync fetches the rest
            saved, refused = salvage.take_back(device.core, unsent)
    return Repair(report, saved, unsent.whole and not refused, unsent.has_roster_changes, old_files)
