"""Runs a tool call in the background process, so that each MCP server need not load the models.

Both ends are here. The background process imports this module, so it imports nothing of the SDK.
"""

import time
from pathlib import Path
from typing import Any

from hmsync.agents.background import client
from hmsync.agents.errors import BackgroundFailed
from hmsync.agents.mcp.daily import DailyTools
from hmsync.agents.mcp.history import HistoryTools
from hmsync.agents.mcp.workspace import Workspace
from hmsync.api.services.agent_writes import as_agent
from hmsync.api.services.places import DATABASE_FILE
from hmsync.model.errors import HmsyncError
from hmsync.store import Store

Message = dict[str, Any]

# The curation tools stay with the server: they are rare, and take paths from its folder.
_FORWARDED = (DailyTools, HistoryTools)
_CALL_SECONDS_MAX = 600  # `sleep` may ask a language model.
_START_SECONDS_MAX = 10
_RETRY_SECONDS = 60  # after a start that failed


class Forwarder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._next_start = 0.0

    def call(self, tool: str, arguments: Message) -> Message | None:
        """`text` or `error`. None if the call was not taken, and must be run in this process."""
        if not client.is_enabled():
            return None
        folder = self._workspace.folder
        request: Message = {"do": "tool", "tool": tool, "arguments": arguments}
        request |= {"project": self._workspace.project(None), "folder": folder and str(folder)}
        reply = self._ask(request)
        if reply is None and time.monotonic() >= self._next_start:
            reply = self._start_and_ask(request)
        return reply or None

    def _ask(self, request: Message) -> Message | None:
        try:
            return client.ask(self._workspace.home, request, _CALL_SECONDS_MAX)
        except OSError as error:  # Running it again here could store a memory twice.
            raise BackgroundFailed(
                "The background process did not answer, so a change may not be saved.",
                "Look for it with `search`, and call the tool again if it is missing.",
            ) from error

    def _start_and_ask(self, request: Message) -> Message | None:
        home = self._workspace.home
        if not (home / DATABASE_FILE).exists():
            Store(home).close()  # The background process makes none.
        client.start(home)
        deadline = time.monotonic() + _START_SECONDS_MAX
        while time.monotonic() < deadline:
            if reply := self._ask(request):
                return reply
            time.sleep(0.05)
        self._next_start = time.monotonic() + _RETRY_SECONDS
        return None


def answer_call(store: Store, request: Message) -> Message:
    """The background process's reply. The server has checked the arguments."""
    folder = Path(request["folder"]) if request["folder"] else None
    workspace = Workspace(store.home, request["project"], folder, store=store)
    for group in _FORWARDED:
        if request["tool"] in (*group.READING, *group.WRITING, *group.REMOVING):
            try:
                with as_agent():
                    tool = getattr(group(workspace), request["tool"])
                    return {"text": tool(**request["arguments"])}
            except (HmsyncError, OSError) as error:
                return {"error": str(error)}
    return {}
