"""Answers one event from a store, in the background process or in the hook's own."""

import os
from pathlib import Path

from hmsync.agents import capture
from hmsync.agents.hooks.events import Event, Moment, render
from hmsync.agents.hooks.opened_files import OpenedFiles
from hmsync.agents.projects import is_captured
from hmsync.api.services.agent_context import AgentContext, Place
from hmsync.api.services.agent_sessions import AgentSessions, SessionState
from hmsync.api.services.places import locate
from hmsync.model.projects import short_name
from hmsync.store import Store

_FILES_NOTED_MAX = 3  # of one tool call


def answer(store: Store, event: Event, folder: str, project: str | None) -> bytes:
    """The hook's output. `folder` is the hook's own; `project` overrides the folder's."""
    context = _Handler(store, event, folder, project).handle()
    # JSON's escapes can take even a text within its budget past the host's cap.
    while len(output := render(event, context)) > event.dialect.bytes_max:
        *lines, _, closing = context.split("\n")
        context = "\n".join([*lines, closing])
    return output


class _Handler:
    def __init__(self, store: Store, event: Event, folder: str, project: str | None) -> None:
        self._store = store
        self._event = event
        self._cwd = Path(folder, event.cwd)
        self._location = where = locate(Path(folder, event.folder))
        self._project = project = project or where.project
        self._sessions = AgentSessions(store)
        self._context = AgentContext(store)
        self._settings = store.settings.agents
        self._captures = is_captured(project, store.settings)
        self._id = event.session or f"{event.host}:{project}"
        self._place = Place(self._id, project, where.branch, where.root, event.dialect.tokens_max)
        self._opened = OpenedFiles(store.home, self._id)

    def handle(self) -> str:
        event = self._event
        match event.moment:
            case Moment.START:
                return self._context.at_start(self._place, resumed=event.is_resumed)
            case Moment.PROMPT | Moment.RECALL:
                return self._prompted()
            case Moment.FILE if event.tool and event.takes_context and not event.agent:
                return self._opened_files(event.tool.files)
            case Moment.FAILURE if event.tool and event.takes_context:
                return self._context.on_failure(self._place, event.tool.command, event.tool.output)
            case Moment.SUBAGENT if event.takes_context:
                return self._context.for_subagent(self._place)
            case Moment.STATUS:
                return self._status()
            case Moment.REPLY if self._captures:
                self._replied()
            case Moment.COMPACT | Moment.END:
                self._paused()
        return ""

    def _prompted(self) -> str:
        prompt = capture.cleaned(self._event.prompt)
        if not capture.is_conversation(prompt) or not self._event.is_from_person:
            return ""
        if self._event.moment is Moment.PROMPT and self._captures:
            with self._sessions.changing(self._id) as session:
                if prompt != session.prompt:
                    capture.record_unanswered(self._store, session)
                self._adopt(session)
                session.prompt = prompt
        return self._context.at_prompt(self._place, prompt) if self._event.takes_context else ""

    def _opened_files(self, files: tuple[str, ...]) -> str:
        new = self._opened.new_among(os.path.normpath(self._cwd / file) for file in files)
        self._opened.add(new)
        paths = filter(None, map(self._location.relative, new[:_FILES_NOTED_MAX]))
        return "\n".join(filter(None, (self._context.on_file(self._place, path) for path in paths)))

    def _replied(self) -> None:
        prompt, reply = capture.cleaned(self._event.prompt), capture.cleaned(self._event.reply)
        with self._sessions.changing(self._id) as session:
            heard = session.prompt
            prompt, reply = self._completed(heard or prompt, reply)
            if not reply or (not heard and capture.digest(reply) == session.reply_hash):
                return
            if not heard:
                self._adopt(session)
            capture.record(self._store, session, prompt, reply)
            session.prompt, session.reply_hash = "", capture.digest(reply) if heard else ""

    def _completed(self, prompt: str, reply: str) -> tuple[str, str]:
        if (prompt and reply) or not self._event.transcript:
            return prompt, reply
        from hmsync.agents.hooks.transcripts import last_turn

        turn = last_turn(self._event.host, Path(self._event.transcript).expanduser())
        asked, answered = map(capture.cleaned, turn)
        # A transcript can lag, and then its last turn is the one before.
        is_this_turn = prompt in asked and (not answered or answered.endswith(reply))
        return (prompt or asked, reply or answered) if is_this_turn else (prompt, reply)

    def _paused(self) -> None:
        with self._sessions.changing(self._id) as session:
            session.wants_checkpoint = True
            if self._event.moment is Moment.END:
                capture.record_unanswered(self._store, session)
            elif self._event.host != "gemini":  # It sends this before every check of the size.
                self._context.after_compaction(self._place)
                self._opened.clear()

    def _status(self) -> str:
        count = self._sessions.memory_count(self._project)
        waiting = len(self._sessions.get(self._id).new_exchanges)
        left = max(self._settings.checkpoint_every - waiting, 0)
        name = self._project and (short_name(self._project) or self._project)
        parts = [
            "hmsync",
            name and "".join(filter(str.isprintable, name[:80])),
            f"{count:,} {'memory' if count == 1 else 'memories'}",
            f"checkpoint in {left}" if self._captures else "capture off",
        ]
        return " · ".join(filter(None, parts))

    def _adopt(self, session: SessionState) -> None:
        session.host, session.project = self._event.host, self._project
