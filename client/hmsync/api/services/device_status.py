"""Quick checks of a home's files, for `hmsync status` and after a purge."""

from pathlib import Path
from typing import NamedTuple

from hmsync.model.reports import Check
from hmsync.storage import health, homekey


class HomeStatus(NamedTuple):
    key: Check
    key_keeper: str
    location: Check


def home_status(home: Path) -> HomeStatus:
    keeper = homekey.read_key_file(home).keeper
    return HomeStatus(health.check_key(home), keeper, health.check_location(home))


def old_copies(home: Path) -> list[Check]:
    """Copies of the database that a purge does not reach."""
    return list(health.check_old_copies(home))
