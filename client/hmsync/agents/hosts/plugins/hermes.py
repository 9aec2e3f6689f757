"""hmsync as a Hermes memory provider.

It runs in Hermes's interpreter, so it imports nothing of hmsync and calls `hmsync hook`. The
tools come from the MCP server, which is installed with it.
"""

import json
import logging
import shutil
import subprocess
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider, spawn_context_thread

HMSYNC = ["hmsync"]


class Hmsync(MemoryProvider):  # type: ignore[misc]
    _session = ""
    _briefing = ""
    _records = True
    _recording: Any = None

    @property
    def name(self) -> str:
        return "hmsync"

    def is_available(self) -> bool:
        return shutil.which(HMSYNC[0]) is not None

    def initialize(self, session_id: str, **kwargs: Any) -> None:
        self._records = kwargs.get("agent_context") in (None, "primary")
        self.on_session_switch(session_id)

    def on_session_switch(self, new_session_id: str, **kwargs: Any) -> None:
        self._session = new_session_id
        self._briefing = self._send("SessionStart")

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return []

    def system_prompt_block(self) -> str:
        return self._briefing

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        return self._send("Recall", session_id, prompt=query)

    def sync_turn(
        self, user_content: str, assistant_content: str, *, session_id: str = "", **kwargs: Any
    ) -> None:
        session, earlier = session_id or self._session, self._recording

        def record() -> None:
            if earlier:
                earlier.join()
            self._send(
                "Stop", session, prompt=user_content, last_assistant_message=assistant_content
            )

        if self._records:
            self._recording = spawn_context_thread(record, name="hmsync")
            self._recording.start()

    def on_pre_compress(self, messages: Any) -> str:
        self.shutdown()
        return self._send("PreCompact")

    def on_session_end(self, messages: Any) -> None:
        self.shutdown()
        self._send("SessionEnd")

    def shutdown(self) -> None:
        if self._recording:
            self._recording.join()

    def _send(self, name: str, session: str = "", **fields: str) -> str:
        event = {"hook_event_name": name, "session_id": session or self._session, **fields}
        try:
            return subprocess.run(
                [*HMSYNC, "hook", "hermes"],
                input=json.dumps(event | {"cwd": str(Path.cwd())}),
                capture_output=True,
                encoding="utf-8",
                timeout=10,
            ).stdout.strip()
        except (OSError, subprocess.TimeoutExpired) as error:
            logging.getLogger(__name__).warning("hmsync did not answer: %s", error)
            return ""


def register(ctx: Any) -> None:
    ctx.register_memory_provider(Hmsync())
