"""hmsync as a Hermes memory provider.

It runs in Hermes's interpreter, so it imports nothing of hmsync and calls `hmsync hook`. The
tools come from the MCP server, which is installed with it.
"""

import json
import logging
import os
import shutil
import subprocess
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

from agent.memory_provider import MemoryProvider

HMSYNC = ["hmsync"]
_LOCAL_PLATFORMS = ("cli", "tui", "desktop", "acp")
_TOOLS = ("write_file", "patch", "terminal")


class Hmsync(MemoryProvider):  # type: ignore[misc]
    def __init__(self) -> None:
        self._session = self._briefing = ""
        self._is_owner = self._records = False
        self._recorder = ThreadPoolExecutor(1, "hmsync")  # One thread keeps the turns in order.
        self._recording: Future[Any] | None = None

    @property
    def name(self) -> str:
        return "hmsync"

    def is_available(self) -> bool:
        return shutil.which(HMSYNC[0]) is not None

    def initialize(self, session_id: str, **kwargs: Any) -> None:
        self._is_owner = _is_owner(kwargs)
        self._records = kwargs.get("agent_context") in (None, "primary")
        self.on_session_switch(session_id)

    def on_session_switch(self, new_session_id: str, **kwargs: Any) -> None:
        self._session = new_session_id
        self._briefing = self._send(self._event("SessionStart"))

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        return []

    def system_prompt_block(self) -> str:
        return self._briefing

    def prefetch(self, query: str, *, session_id: str = "") -> str:
        return self._send(self._event("Recall", session_id, prompt=query))

    def sync_turn(
        self,
        user_content: str,
        assistant_content: str,
        *,
        session_id: str = "",
        messages: list[dict[str, Any]] | None = None,
    ) -> None:
        if not self._records:
            return
        turn = {"prompt": user_content, "last_assistant_message": assistant_content}
        events = [self._event("PostToolUse", session_id, **c) for c in _tool_calls(messages or [])]
        for event in [*events, self._event("Stop", session_id, **turn)]:
            self._recording = self._recorder.submit(self._send, event)

    def on_pre_compress(self, messages: Any) -> str:
        self.shutdown()
        return self._send(self._event("PreCompact"))

    def on_session_end(self, messages: Any) -> None:
        self.shutdown()
        self._send(self._event("SessionEnd"))

    def shutdown(self) -> None:
        if self._recording:
            self._recording.result()

    def _event(self, name: str, session: str = "", **fields: str) -> dict[str, str]:
        about = {"hook_event_name": name, "session_id": session or self._session}
        return about | {"cwd": str(_working_folder())} | fields

    def _send(self, event: dict[str, str]) -> str:
        if not self._is_owner:
            return ""
        try:
            return subprocess.run(
                [*HMSYNC, "hook", "hermes"],
                input=json.dumps(event),
                capture_output=True,
                encoding="utf-8",
                timeout=10,
            ).stdout.strip()
        except (OSError, subprocess.TimeoutExpired) as error:
            logging.getLogger(__name__).warning("hmsync did not answer: %s", error)
            return ""


def _is_owner(session: dict[str, Any]) -> bool:
    """Anyone may be at the other end of a chat gateway, and anyone may read a group's replies."""
    platform, user = session.get("platform", "cli"), session.get("user_id")
    if not user:
        return platform in _LOCAL_PLATFORMS
    owners = os.environ.get("HMSYNC_HERMES_OWNERS", "").replace(",", " ").split()
    return f"{platform}:{user}" in owners and session.get("chat_type", "dm") == "dm"


def _working_folder() -> Path:
    try:
        from agent.runtime_cwd import resolve_agent_cwd
    except ImportError:  # an older Hermes
        return Path(os.environ.get("TERMINAL_CWD", "")).expanduser().absolute()
    return Path(resolve_agent_cwd()).absolute()


def _tool_calls(messages: list[dict[str, Any]]) -> list[dict[str, str]]:
    """Those of the last turn. Hermes tells a memory provider of them in no other way."""
    start = max((i for i, message in enumerate(messages) if message["role"] == "user"), default=0)
    results = {m.get("tool_call_id"): m.get("content") for m in messages[start:]}
    calls = [(c["function"], c["id"]) for m in messages[start:] for c in m.get("tool_calls") or ()]
    return [
        {"tool_name": f["name"], "tool_input": f["arguments"], "tool_response": str(results[id])}
        for f, id in calls
        if f["name"] in _TOOLS and id in results
    ]


def register(ctx: Any) -> None:
    ctx.register_memory_provider(Hmsync())
