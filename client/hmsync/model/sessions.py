"""Agents' sessions as callers see them: the work done in one, and what it was shown."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from hmsync.model.memory import Memory

Moment = Literal["start", "prompt", "file", "failure", "subagent"]
Verdict = Literal["useful", "wrong"]

# A person's verdict on a memory is a tag, so that it syncs and any version can remove it.
USEFUL_TAG, WRONG_TAG = "marked-useful", "marked-wrong"
# The `source` of what applications keep through LangGraph, which is not for coding agents.
LANGGRAPH_SOURCE = "langgraph"


class SessionSummary(Struct, kw_only=True):
    """One session of an agent."""

    id: str  # the host's own
    title: str
    project: str | None
    branch: str | None  # the last that it worked on
    host: str | None
    started_at: datetime
    ended_at: datetime  # of its last exchange so far
    exchanges: int
    files: list[str]  # those that it changed
    handoff: Memory | None


class SessionDetail(SessionSummary, kw_only=True):
    """A session with all that is kept of it."""

    memories: list[Memory]  # its exchanges and what was learned from them, oldest first


class Shown(Struct, kw_only=True):
    """One entry that a hook put before an agent."""

    id: str  # the memory's
    session: str
    at: datetime
    moment: Moment
    why: str
    text: str
    tokens: int
    mark: Verdict | None
