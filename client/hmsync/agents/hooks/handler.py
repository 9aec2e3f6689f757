"""Answers one event from a store, in the background process or in the hook's own."""

from pathlib import Path

from hmsync.agents import capture
from hmsync.agents.hooks.events import Event, Moment, render
from hmsync.agents.projects import is_captured
from hmsync.agents.sessions import Session, Sessions
from hmsync.api.inside import Inside
from hmsync.model.projects import short_name
from hmsync.storage.repositories import project_at
from hmsync.store import Store

_QUERY_CHARS_MAX = 4_000
_SHOWN_MAX = 2_000


def answer(store: Store, event: Event, folder: str, project: str | None) -> bytes:
    """The hook's output. `folder` is the hook's own; `project` overrides the folder's."""
    handler = _Handler(store, event, project or project_at(Path(folder, event.folder)))
    context = handler.handle()
    # JSON's escapes can take even a text within its budget past the host's cap.
    while len(output := render(event, context)) > event.dialect.bytes_max:
        *lines, _, closing = context.split("\n")
        context = "\n".join([*lines, closing])
    return output


class _Handler:
    def __init__(self, store: Store, event: Event, project: str | None) -> None:
        self._store = store
        self._event = event
        self._project = project
        self._sessions = Sessions(store)
        self._settings = store.settings.agents
        self._captures = is_captured(project, store.settings)
        self._id = event.session or f"{event.host}:{project}"

    def handle(self) -> str:
        match self._event.moment:
            case Moment.START:
                return self._brief()
            case Moment.PROMPT | Moment.RECALL:
                return self._prompted()
            case Moment.STATUS:
                return self._status()
            case Moment.REPLY if self._captures:
                self._replied()
            case Moment.COMPACT | Moment.END:
                self._paused()
        return ""

    def _brief(self) -> str:
        budget = min(self._settings.briefing_tokens, self._event.dialect.tokens_max)
        block = Inside(self._store).brief(self._project, budget)
        with self._sessions.changing(self._id) as session:
            session.shown = (session.shown if self._event.is_resumed else []) + block.ids
        return block.text

    def _prompted(self) -> str:
        prompt = capture.cleaned(self._event.prompt)
        if not capture.is_conversation(prompt):
            return ""
        session = self._sessions.get(self._id)
        if self._event.moment is Moment.PROMPT and self._captures:
            with self._sessions.changing(self._id) as session:
                if prompt != session.prompt:
                    capture.record_unanswered(self._store, session)
                self._adopt(session)
                session.prompt = prompt
        return self._recall(prompt, session) if self._event.dialect.takes_prompt_context else ""

    def _recall(self, prompt: str, session: Session) -> str:
        block = Inside(self._store).context(
            prompt[:_QUERY_CHARS_MAX],
            project=self._project or "",
            budget=min(self._settings.prompt_tokens, self._event.dialect.tokens_max),
            exclude=session.shown,
            exclude_session=None if session.was_compacted else session.id,
        )
        if block.ids:
            with self._sessions.changing(self._id) as session:
                if set(block.ids) & set(session.shown):
                    return ""  # The same event came twice at once, and the other was first.
                session.shown = (session.shown + block.ids)[-_SHOWN_MAX:]
        return block.text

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
                session.shown, session.was_compacted = [], True

    def _status(self) -> str:
        count = Inside(self._store).count(project=self._project or "")
        waiting = len(self._sessions.get(self._id).unsettled)
        left = max(self._settings.checkpoint_every - waiting, 0)
        name = self._project and (short_name(self._project) or self._project)
        parts = [
            "hmsync",
            name and "".join(filter(str.isprintable, name[:80])),
            f"{count:,} {'memory' if count == 1 else 'memories'}",
            f"checkpoint in {left}" if self._captures else "capture off",
        ]
        return " · ".join(filter(None, parts))

    def _adopt(self, session: Session) -> None:
        session.host, session.project = self._event.host, self._project
