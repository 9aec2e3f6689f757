"""Turns a session's observations into exchanges.

The transcript is the authority on what was asked, said and done. Events say when to read it, and
stand in for it where the host has none or has not yet written the turn.
"""

from datetime import datetime
from pathlib import Path

from hmsync.agents.hooks.events import Moment
from hmsync.agents.hooks.observations import Observation
from hmsync.agents.log import log
from hmsync.agents.projects import is_captured
from hmsync.api.services.agent_sessions import AgentSessions, SessionState
from hmsync.api.services.exchanges import Exchanges
from hmsync.api.services.places import locate
from hmsync.api.services.working_memory import WorkingMemory
from hmsync.store import Store
from hmsync.transcripts import (
    Position,
    Progress,
    RecordedTurn,
    follow,
    recorded_from_events,
    storable_prompt,
)
from hmsync.transcripts.following import TAIL_BYTES
from hmsync.transcripts.turns import digest
from hmsync.transcripts.words import is_withheld

_EVENTS_REMEMBERED = 40
_AUTOMATIC_PROMPTS_REMEMBERED = 10
_ACTIONS_MAX = 400  # of one turn; the first and the last are kept
_OFF_THE_RECORD = storable_prompt("off the record")


def record(store: Store, seen: Observation, timeout: float) -> None:
    """Raises `StorageBusy` if another writer has not finished within `timeout` seconds."""
    with AgentSessions(store).changing(seen.session, timeout) as session:
        if seen.id not in session.recent_events:
            session.recent_events = [*session.recent_events[-_EVENTS_REMEMBERED:], seen.id]
            _place(session, seen)
            Capture(store, session).observe(seen)


def project_of(session: SessionState, folder: str | Path) -> str | None:
    """A session stays with the folder that it began in, even once that is deleted."""
    is_gone = session.folder and not Path(session.folder).exists()
    return session.project if is_gone else locate(session.folder or folder).project


def hosts_words(store: Store, session: SessionState) -> tuple[str, str]:
    """The host's title and summary, unless they may retell a turn that has been erased since."""
    is_whole = AgentSessions(store).exchange_count(session.id) >= session.exchanges_added
    return (session.title, session.summary) if is_whole else ("", "")


def _place(session: SessionState, seen: Observation) -> None:
    if not session.folder or seen.source == "startup":
        session.folder = seen.folder
    session.project = seen.project or project_of(session, seen.folder)
    if seen.folder == session.folder or locate(seen.folder).project == session.project:
        session.branch = seen.branch
    if seen.transcript not in ("", session.transcript):
        session.transcript, session.position, session.last_turn_at = seen.transcript, None, None
    session.host, session.has_ended = seen.host, seen.moment == Moment.END.name


class Capture:
    """Changes one session's state, and stores its turns. Use it inside `AgentSessions.changing`."""

    def __init__(self, store: Store, session: SessionState) -> None:
        self._store = store
        self._session = session
        self._sessions = AgentSessions(store)
        self._exchanges = Exchanges(store)

    def observe(self, seen: Observation) -> None:
        session = self._session
        is_off = not (seen.is_captured and is_captured(session.project, self._store.settings))
        if is_off or session.was_off:
            self._skip_turns("" if is_off else seen.prompt)
        session.was_off = is_off
        if is_off:
            return
        session.has_private |= seen.has_private
        match Moment[seen.moment]:
            case Moment.START if seen.source in ("resume", "fork") and not session.position:
                for recorded in self._read_transcript():  # These are for `import` to bring.
                    session.unrecorded_until = recorded.at
            case Moment.PROMPT:
                self._prompted(seen)
            case Moment.REPLY:
                self._replied(seen)
            case Moment.COMPACT | Moment.COMPACTED:
                self.catch_up()
                session.wants_checkpoint = True
            case Moment.END:
                self.end_turn()
            case _ if seen.action and not self._is_unrecorded(session.prompted_at):
                session.actions.append(seen.action)
                del session.actions[_ACTIONS_MAX // 2 : -_ACTIONS_MAX // 2]
        self._keep_hosts_words(seen.title, seen.summary)

    def catch_up(self) -> list[RecordedTurn]:
        """Store what the transcript has gained, and return those turns."""
        turns = self._read_transcript()
        for recorded in turns:
            self._save(recorded)
        return turns

    def store_running_turn(self) -> None:
        turns, prompt = self.catch_up(), self._session.prompt
        if prompt and not any(recorded.answers(prompt) for recorded in turns):
            self._save(self._from_events(prompt, ""))

    def end_turn(self) -> None:
        """Hosts report no reply to a turn that was interrupted, but the request still counts."""
        self.store_running_turn()
        self._forget_turn()

    def drop_running_turn(self) -> datetime | None:
        """Returns when that turn began, by the hook's clock or the transcript's if earlier."""
        session = self._session
        prompt, began = session.prompt, session.prompted_at
        session.prompt, session.actions = "", []
        progress = self._follow()
        for recorded in progress.turns[-1:] if progress else ():
            is_running = recorded.answers(prompt) and _name_of(recorded) != session.answered_turn
            if began and recorded.at and is_running:
                return min(began, recorded.at)
        return began

    def _prompted(self, seen: Observation) -> None:
        session = self._session
        if session.prompt and seen.prompt == session.prompt:
            return
        if session.prompt or session.prompted_at:
            self.end_turn()
        if not session.position and _size_of(session.transcript) <= TAIL_BYTES:
            session.position = Position()  # So that a huge first turn is read from its start.
        session.prompted_at, session.actions, session.reply_hash = seen.at, [], ""
        if seen.prompt and not seen.is_from_person:
            remembered = session.automatic_prompts[-_AUTOMATIC_PROMPTS_REMEMBERED:]
            session.automatic_prompts = [*remembered, digest(seen.prompt)]
        elif seen.prompt:
            session.is_withholding = is_withheld(seen.prompt)
            session.prompt = "" if self._sessions.is_paused(session.id, seen.at) else seen.prompt

    def _replied(self, seen: Observation) -> None:
        session, reply = self._session, seen.reply
        reply_hash = digest(seen.prompt, reply)
        is_repeat, session.reply_hash = session.reply_hash == reply_hash, reply_hash
        prompt = session.prompt or ("" if is_repeat else seen.prompt)
        if seen.prompt:  # Some hosts tell the prompt only now.
            session.is_withholding = is_withheld(seen.prompt)
        turns = self._read_transcript()
        ended = self._turn_ended_by(reply, prompt, turns)
        for recorded in turns:
            # The transcript can lag behind the event, unless the event has waited in the spool.
            is_lagging = recorded is ended is turns[-1] and not seen.is_late
            self._save(recorded.with_reply(reply) if is_lagging else recorded)
        if ended:
            session.answered_turn = _name_of(ended)
        if not ended and not is_repeat and (reply or session.actions):
            self._save(self._from_events(prompt, reply))
        elif prompt and not (ended and ended.answers(prompt)):
            return  # The prompt still waits for its own reply.
        self._forget_turn()

    def _turn_ended_by(
        self, reply: str, prompt: str, turns: list[RecordedTurn]
    ) -> RecordedTurn | None:
        """None if the transcript does not hold that turn yet."""
        is_new = self._session.prompted_at is not None
        answered = self._session.answered_turn if is_new else None
        latest_first = [each for each in reversed(turns) if _name_of(each) != answered]
        asked = [each for each in latest_first if prompt and each.answers(prompt)]
        replied = [each for each in latest_first if each.turn.reply.endswith(reply)]
        # With no prompt to go by: the host's own turn, or one that began before hooks heard of it.
        running = [
            each
            for each in latest_first[:1]
            if not prompt and not (each.turn.prompt and (is_new or each.turn.reply))
        ]
        return next(iter(asked + replied + running), None)

    def _skip_turns(self, before_prompt: str = "") -> None:
        """Leaves out the transcript's turns so far, since capture was off when they began."""
        session = self._session
        session.has_private = session.is_withholding = True
        for recorded in self._read_transcript():
            if not (before_prompt and recorded.answers(before_prompt) and not recorded.turn.reply):
                session.unrecorded_until = recorded.at
        self._forget_turn()

    def _follow(self) -> Progress | None:
        session = self._session
        try:
            return follow(session.host, Path(session.transcript), session.position)
        except OSError as error:
            log(self._store.home, f"hook {session.host}: The transcript was not read: {error}")
            return None

    def _read_transcript(self) -> list[RecordedTurn]:
        session, progress = self._session, self._follow()
        if progress is None:
            return []
        session.position = progress.position
        session.has_private |= progress.position.header.has_private
        self._keep_hosts_words(progress.title, progress.summary)
        for number, recorded in enumerate(progress.turns):
            if not recorded.has_exact_time:
                # The first turn here is the last of the read before.
                known = session.last_turn_at if number == 0 else None
                recorded.at = known or session.prompted_at or self._sessions.now()
            session.last_turn_at = recorded.at
            self._complete(recorded)
        return progress.turns

    def _complete(self, recorded: RecordedTurn) -> None:
        """With what only the events tell."""
        session = self._session
        recorded.session, recorded.folder = session.id, session.folder
        recorded.turn.branch = recorded.turn.branch or session.branch
        if digest(recorded.turn.prompt) in session.automatic_prompts:
            recorded.turn.prompt, recorded.raw_prompt, recorded.asked = "", "", []

    def _from_events(self, prompt: str, reply: str) -> RecordedTurn:
        session = self._session
        return recorded_from_events(
            session.host,
            session.id,
            prompt or (_OFF_THE_RECORD if session.is_withholding else ""),
            reply,
            session.actions,
            at=session.prompted_at or self._sessions.now(),
            folder=session.folder,
            branch=session.branch,
        )

    def _save(self, recorded: RecordedTurn) -> None:
        session = self._session
        if session.unrecorded_until and recorded.at and recorded.at <= session.unrecorded_until:
            return
        saved = self._exchanges.save(recorded, session.project)
        session.has_private |= saved.outcome in ("withheld", "paused", "purged")
        if saved.id and saved.outcome in ("added", "updated"):
            session.exchanges_added += saved.outcome == "added"
            session.new_exchanges = list(dict.fromkeys([*session.new_exchanges, saved.id]))
            session.needs_closing = True
            WorkingMemory(self._store).observe(self._sessions.exchange(saved.id))

    def _keep_hosts_words(self, title: str, summary: str) -> None:
        session = self._session
        if session.has_private:
            session.title = session.summary = ""
        else:
            session.title, session.summary = title or session.title, summary or session.summary

    def _is_unrecorded(self, began: datetime | None) -> bool:
        return self._session.is_withholding or self._sessions.is_paused(self._session.id, began)

    def _forget_turn(self) -> None:
        self._session.prompt, self._session.prompted_at, self._session.actions = "", None, []


def _size_of(transcript: str) -> int:
    try:
        return Path(transcript).stat().st_size
    except OSError:
        return 0


def _name_of(recorded: RecordedTurn) -> str:
    return recorded.id or digest(recorded.turn.prompt, str(recorded.at))
