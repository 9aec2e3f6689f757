"""An observation is the part of an event that may be stored. It can wait in the spool as it is."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from hmsync.agents.hooks.events import Event, Moment, parse_event
from hmsync.agents.hosts.tools import ToolCall
from hmsync.api.services.places import Location, locate
from hmsync.model.exchanges import cleaned
from hmsync.transcripts import Action, action_of, storable_prompt
from hmsync.transcripts.words import agent_words, has_private_text, is_withheld

_TOOL_MOMENTS = (Moment.FILE, Moment.FAILURE, Moment.TOOL)
_NOT_RECORDED = (Moment.RECALL, Moment.SUBAGENT, Moment.STATUS)


class Call(NamedTuple):
    """One run of a hook: the host's event, and what the hook's own process knew."""

    event: Event
    id: str  # these sort by time
    at: datetime
    session: str
    folder: Path  # the project's
    cwd: Path
    project: str | None  # HMSYNC_PROJECT

    @property
    def files(self) -> list[str]:
        """Those that a note could be shown for. What a subagent is told, the session never sees."""
        tool = self.event.tool if self.event.takes_context and not self.event.agent else None
        return [os.path.normpath(self.cwd / file) for file in tool.files] if tool else []

    def location(self, folder: str | Path) -> Location:
        """Of a session that began in `folder`. It follows the agent into a worktree only."""
        start = locate(folder)
        here = start if self.cwd == Path(folder) else locate(self.cwd)
        return here if here.project == start.project else start


class Observation(Struct, omit_defaults=True):
    id: str
    at: datetime
    moment: str  # a `Moment`'s name
    host: str
    session: str
    folder: str
    project: str | None
    branch: str | None
    is_captured: bool
    is_late: bool = False  # it has waited in the spool
    transcript: str = ""
    source: str = ""
    is_from_person: bool = True
    has_private: bool = False
    prompt: str = ""
    reply: str = ""
    title: str = ""
    summary: str = ""
    action: Action | None = None


def parse_call(request: dict[str, Any]) -> Call | None:
    """None for an event that hmsync has no use for. `entry.py` makes the request."""
    event = parse_event(request["host"], request["payload"], request["folders"])
    if event is None:
        return None
    folder, project = Path(request["folder"], event.folder), request["project"]
    return Call(
        event=event,
        id=f"{request['time']:020}-{request['pid']}",
        at=datetime.fromtimestamp(request["time"] / 1e9, UTC),
        session=event.session or f"{event.host}:{project or locate(folder).project}",
        folder=folder,
        cwd=Path(request["folder"], event.cwd),
        project=project,
    )


def is_recorded(event: Event) -> bool:
    """Tool calls are read from the transcript when the turn ends, if there is one."""
    if event.moment in _TOOL_MOMENTS:
        return not event.dialect.has_transcript
    # Gemini CLI announces a compaction before every check of the conversation's size.
    is_routine = (event.host, event.moment) == ("gemini", Moment.COMPACT)
    return event.moment not in _NOT_RECORDED and not is_routine


def observe(call: Call, *, is_captured: bool) -> Observation:
    event = call.event
    seen = Observation(
        id=call.id,
        at=call.at,
        moment=event.moment.name,
        host=event.host,
        session=call.session,
        folder=str(call.folder),
        project=call.project,
        branch=call.location(call.folder).branch,
        is_captured=is_captured,
        transcript=event.transcript and str(call.cwd / Path(event.transcript).expanduser()),
        source=event.source,
        is_from_person=event.is_from_person,
    )
    if is_captured:
        seen.has_private = is_withheld(event.prompt) or has_private_text(event.prompt + event.reply)
        seen.prompt, seen.reply = storable_prompt(event.prompt), cleaned(agent_words(event.reply))
        seen.title, seen.summary = cleaned(event.title), cleaned(event.summary)
        seen.action = _action(event.tool, call.cwd) if event.tool else None
    return seen


def _action(tool: ToolCall, cwd: Path) -> Action:
    given = {"command": tool.command, "cwd": str(cwd)}
    action = action_of("shell", given, tool.output, tool.failed) or Action()
    action.read = [str(cwd / path) for path in tool.read]
    action.changed += [str(cwd / path) for path in tool.changed]
    return action
