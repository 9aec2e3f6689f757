"""Answers one event from a store: records it, then finds the context to add."""

from contextlib import suppress
from pathlib import Path

import msgspec

from hmsync.agents import capture
from hmsync.agents.hooks import spooling
from hmsync.agents.hooks.events import Moment, render
from hmsync.agents.hooks.observations import Call, Observation, is_recorded, observe
from hmsync.agents.hooks.opened_files import OpenedFiles
from hmsync.agents.log import cause_of, log, logging_failure
from hmsync.agents.projects import is_captured
from hmsync.api.services import spool
from hmsync.api.services.agent_context import AgentContext, Place
from hmsync.api.services.agent_sessions import AgentSessions
from hmsync.api.services.handoffs import Handoffs
from hmsync.api.services.syncing import Syncing
from hmsync.model.errors import StorageBusy, StorageFailed
from hmsync.model.projects import short_name
from hmsync.store import Store
from hmsync.transcripts.words import is_bare_command, own_words, plan_in

_BUSY_SECONDS_MAX = 0.4  # Codex ends its last hook after one second.
_FILES_NOTED_MAX = 3  # of one tool call


def record(store: Store, call: Call) -> None:
    """Stores what the event tells, or leaves that in the spool if the store cannot be written."""
    if not is_recorded(call.event):
        return
    with logging_failure(store.home, f"hook {call.event.host}"):
        try:
            take_up_spool(store)
            seen = observe(call, is_captured=spooling.captures(call, store.settings))
            capture.record(store, seen, _BUSY_SECONDS_MAX)
        except StorageFailed as error:
            spooling.leave(store.home, call)
            cause = "The store is locked or busy." if isinstance(error, StorageBusy) else error
            log(store.home, f"hook {call.event.host}: {cause} The event waits in the spool.")


def take_up_spool(store: Store, timeout: float = _BUSY_SECONDS_MAX) -> None:
    """Raises `StorageFailed`, and leaves the rest waiting, if the store cannot be written."""
    for entry in spool.take(store):
        try:
            capture.record(store, msgspec.msgpack.decode(entry or b"", type=Observation), timeout)
        except StorageFailed:
            raise
        except Exception as error:  # Or one bad entry would hold up all later ones for good.
            log(store.home, f"spool: An entry is unusable, and was dropped. {cause_of(error)}")


def answer(store: Store, call: Call) -> bytes:
    """The hook's output."""
    context = _Context(store, call).text()
    # JSON's escapes can take even a text within its budget past the host's cap.
    while len(output := render(call.event, context)) > call.event.dialect.bytes_max:
        *lines, _, closing = context.split("\n")
        context = "\n".join([*lines, closing])
    return output


class _Context:
    def __init__(self, store: Store, call: Call) -> None:
        self._store = store
        self._call = call
        self._sessions = AgentSessions(store)
        self._session = session = self._sessions.get(call.session)
        self._service = AgentContext(store)
        self._opened = OpenedFiles(store.home, call.session)
        folder = Path(session.folder or call.folder)
        self._location = where = call.location(folder)
        self._project = call.project or capture.project_of(session, call.folder)
        tokens_max, host = call.event.dialect.tokens_max, call.event.host
        self._place = Place(
            call.session, self._project, where.branch, where.root, tokens_max, host, folder
        )

    def text(self) -> str:
        event = self._call.event
        match event.moment:
            case Moment.STATUS:
                return self._status()
            case Moment.COMPACT if is_recorded(event):
                self._opened.clear()
                self._service.after_compaction(self._place)
            case _ if not event.takes_context:
                pass
            case Moment.START:
                return self._briefing()
            case Moment.PROMPT | Moment.RECALL if event.is_from_person:
                words = own_words(event.prompt) or plan_in(event.prompt)
                if words and not is_bare_command(words):
                    return self._service.at_prompt(self._place, words)
            case Moment.FILE:
                return self._file_notes()
            case Moment.FAILURE if event.tool:
                return self._service.on_failure(self._place, event.tool.output)
            case Moment.SUBAGENT:
                return self._service.for_subagent(self._place, event.agent_type)
        return ""

    def _briefing(self) -> str:
        is_resumed = self._call.event.is_resumed
        Syncing(self._store).pull_now()
        if not is_resumed:
            self._opened.clear()
            with suppress(StorageBusy):  # Then the handoffs of their last checkpoints will do.
                self._update_handoffs()
        return self._service.at_start(self._place, resumed=is_resumed)

    def _update_handoffs(self) -> None:
        """A session that is still open, or ended a moment ago, is ahead of its last checkpoint."""
        handoffs = Handoffs(self._store, _BUSY_SECONDS_MAX)
        for session, _ in self._sessions.unfinished():
            if session.project == self._project and (session.new_exchanges or session.summary):
                handoffs.write(session.id, *capture.hosts_words(self._store, session))

    def _file_notes(self) -> str:
        new = self._opened.new_among(self._call.files)
        self._opened.add(new)
        paths = filter(None, map(self._location.relative, new[:_FILES_NOTED_MAX]))
        return "\n".join(filter(None, (self._service.on_file(self._place, path) for path in paths)))

    def _status(self) -> str:
        count = self._sessions.memory_count(self._project)
        every = self._store.settings.agents.checkpoint_every
        state = f"checkpoint in {max(every - len(self._session.new_exchanges), 0)}"
        if self._sessions.is_paused(self._session.id):
            state = "paused"
        name = self._project and (short_name(self._project) or self._project)
        parts = [
            "hmsync",
            name and "".join(filter(str.isprintable, name[:80])),
            f"{count:,} {'memory' if count == 1 else 'memories'}",
            state if is_captured(self._project, self._store.settings) else "capture off",
        ]
        return " · ".join(filter(None, parts))
