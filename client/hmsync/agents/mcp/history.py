"""The tools that look back: at sessions, at a file's changes, and at skills that have worked."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from hmsync.agents.mcp import replies
from hmsync.agents.mcp.arguments import Budget, OptionalText
from hmsync.agents.mcp.workspace import Workspace
from hmsync.api.services.blocks import attribution, defuse, shorten
from hmsync.api.services.file_history import FileHistory
from hmsync.model.sessions import SessionSummary

_FILES_SHOWN = 5
_TURNS_SHOWN = 20
_SKILLS_SHOWN = 3


class HistoryTools:
    READING = ("list_sessions", "show_session", "why", "find_skill")
    WRITING = ("record_outcome",)
    REMOVING = ()

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def list_sessions(
        self,
        project: str | None = None,
        branch: OptionalText = "",
        since: OptionalText = "",
        until: OptionalText = "",
        limit: int = 20,
    ) -> str:
        """List past sessions, latest first."""
        within = self._workspace.filter(project)
        found = self._workspace.store.sessions(
            project=within,
            branch=branch or None,
            since=since or None,
            until=until or None,
            limit=limit,
        )
        lines = (_session_line(each, with_project=not within) for each in found)
        return replies.block(lines) if found else replies.no_match(within)

    def show_session(
        self, id: str, offset: Annotated[int, Field(ge=0)] = 0, budget: Budget = 3_000
    ) -> str:
        """Read a session's handoff and turns."""
        found = self._workspace.store.session(id)
        lines = [_session_line(found, with_project=True)]
        if found.handoff and not offset:
            text = shorten(defuse(found.handoff.text), budget // 3)
            lines.append(attribution(found.handoff) + text)
        end = offset + _TURNS_SHOWN
        if end < len(found.memories):
            lines.append(f"Up to {end} of {len(found.memories)}. The rest start at offset {end}.")
        return replies.listing(found.memories[offset:end], budget, heading=lines)

    def why(self, file: str, project: str | None = None, limit: int = 15) -> str:
        """Notes on a file, and which sessions changed it and why."""
        history = FileHistory(self._workspace.store)
        folder = (project != "*" and self._workspace.folder) or Path.home()
        path, found = history.find(file, folder, self._workspace.filter(project), limit)
        lines = []
        for memory in found:
            if memory.kind == "exchange":
                reason = history.reason(memory, path) or memory.title
                text = f"{reason} (session {memory.session})" if memory.session else reason
            else:
                text = memory.text
            lines.append(attribution(memory) + shorten(defuse(text), 150))
        return replies.block(lines) if lines else "Nothing is recorded about that file."

    def find_skill(self, task: str, project: str | None = None) -> str:
        """Find saved procedures for a task."""
        found = self._workspace.store.match_skills(
            task, project=self._workspace.filter(project), limit=_SKILLS_SHOWN
        )
        lines = [
            f"- [{skill.id[:8]}, worked {skill.successes}, failed {skill.failures}] "
            + shorten(defuse(f"{skill.name}\n{skill.text}"), 500)
            for skill in found
        ]
        return replies.block(lines) if lines else "No skill fits."

    def record_outcome(self, skill: str, success: bool) -> str:
        """Say whether a skill (id or name) worked."""
        project = self._workspace.project(None)
        done = self._workspace.store.record_outcome(skill, success=success, project=project)
        return f"Recorded for {done.id[:8]}: worked {done.successes}, failed {done.failures}."


def _session_line(session: SessionSummary, *, with_project: bool) -> str:
    day = session.ended_at.astimezone().strftime("%Y-%m-%d %H:%M")
    about = [session.id, day, session.project if with_project else None, session.branch]
    files = ", ".join(session.files[:_FILES_SHOWN])
    more = len(session.files) - _FILES_SHOWN
    changed = f"\nChanged {files}" * bool(files) + f" and {more} more" * (more > 0)
    return "- " + shorten(
        defuse(f"[{', '.join(filter(None, about))}] {session.title}{changed}"), 200
    )
