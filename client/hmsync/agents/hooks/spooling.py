"""Leaves an observation in the spool, for a process that can write to the store."""

from pathlib import Path

import msgspec

from hmsync.agents.hooks.observations import Call, is_recorded, observe
from hmsync.agents.projects import is_captured
from hmsync.api.services import spool
from hmsync.api.services.places import SETTINGS_FILE, locate
from hmsync.model.errors import HmsyncError
from hmsync.settings import Settings, load_settings


def leave(home: Path, call: Call) -> bool:
    """False if the event holds nothing to record."""
    if not is_recorded(call.event):
        return False
    try:
        captured = captures(call, load_settings(home / SETTINGS_FILE))
    except HmsyncError:
        captured = True  # The settings are asked again when it is taken up.
    seen = observe(call, is_captured=captured)
    seen.is_late = True
    spool.put(home, seen.id, msgspec.msgpack.encode(seen))
    return True


def captures(call: Call, settings: Settings) -> bool:
    """Not if the session's project is left out, nor while the agent is in one that is."""
    projects = {call.project or locate(folder).project for folder in {call.folder, call.cwd}}
    return all(is_captured(project, settings) for project in projects)
