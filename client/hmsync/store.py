"""`Store`: the one way in to a device's memory."""

import logging
import os
from pathlib import Path
from typing import Self

from hmsync.api.agents import AgentsCalls
from hmsync.api.application_store import ApplicationStore
from hmsync.api.curation import CurationCalls
from hmsync.api.device import Device
from hmsync.api.diagnostics import DiagnosticsCalls
from hmsync.api.membership import MembershipCalls
from hmsync.api.sessions import SessionCalls
from hmsync.api.short_term import ShortTermCalls
from hmsync.api.skills import SkillCalls
from hmsync.api.sync import SyncCalls
from hmsync.api.team import TeamCalls
from hmsync.integrations import IntegrationCalls
from hmsync.model.filters import OWNER
from hmsync.model.times import Clock, system_clock
from hmsync.settings import Settings
from hmsync.storage.core import open_core
from hmsync.storage.home import find_home

# Without a handler, logging would print warnings itself.
logging.getLogger("hmsync").addHandler(logging.NullHandler())


class Store(
    ApplicationStore,
    AgentsCalls,
    SessionCalls,
    CurationCalls,
    ShortTermCalls,
    SkillCalls,
    SyncCalls,
    MembershipCalls,
    TeamCalls,
    IntegrationCalls,
    DiagnosticsCalls,
):
    """A device's memories. Safe to use from many threads and processes, and in an event loop.

    `home` is the device's folder, `HMSYNC_HOME` by default, and is made on first use.
    `clock` returns the time as an aware datetime.
    """

    def __init__(
        self, home: str | os.PathLike[str] | None = None, clock: Clock | None = None
    ) -> None:
        self._device = Device(open_core(find_home(home), clock or system_clock))
        self._scope = OWNER

    @property
    def home(self) -> Path:
        """This device's folder."""
        return self._device.core.home

    @property
    def settings(self) -> Settings:
        """What settings.toml said when the store was opened."""
        return self._device.core.settings

    def close(self) -> None:
        """Wait briefly for changes to reach the relays, then let go of the database."""
        if self._scope == OWNER:
            self._device.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
