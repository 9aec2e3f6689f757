"""A checkpoint keeps what was learned in a session's new exchanges, and writes its handoff.

It needs no language model. A session that has ended or gone quiet is also queued for one.
"""

from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from msgspec import Struct

from hmsync.agents.capture import Capture, hosts_words
from hmsync.agents.hooks import opened_files
from hmsync.agents.log import logging_failure
from hmsync.api.services.agent_sessions import AgentSessions, SessionState
from hmsync.api.services.distilling import Distiller
from hmsync.api.services.handoffs import Handoffs
from hmsync.model.errors import HmsyncError, NotFound
from hmsync.model.memory import Memory
from hmsync.store import Store

_QUIET = timedelta(minutes=5)  # Many sessions never end: the laptop is closed.
_ABANDONED = timedelta(hours=12)
_EXCHANGES_MAX = 200


class Checkpoint(Struct):
    session: str
    title: str
    handoff: Memory
    extracted: list[Memory]
    notices: list[str] = []


def run_due_checkpoints(store: Store) -> list[Checkpoint]:
    sessions, done = AgentSessions(store), []
    for session, idle_for in sessions.unfinished():
        is_quiet = idle_for > _QUIET
        if session.prompt and is_quiet:
            session, is_quiet = _check_running_turn(store, session, idle_for)
        closes = session.needs_closing and (session.has_ended or is_quiet)
        is_full = len(session.new_exchanges) >= store.settings.agents.checkpoint_every
        is_wanted = is_full or session.wants_checkpoint or is_quiet
        if closes or session.summary or (session.new_exchanges and is_wanted):
            # One session's failure must not hold up the others' for good.
            with logging_failure(store.home, "checkpoint"):
                done.append(run_checkpoint(store, session.id, closing=closes, only_new=True))
    return [checkpoint for checkpoint in done if checkpoint]


def run_checkpoint(
    store: Store, session_id: str, *, closing: bool = False, only_new: bool = False
) -> Checkpoint | None:
    """None if the session has no exchanges. Running it again adds nothing."""
    sessions = AgentSessions(store)
    session = sessions.get(session_id)
    handoff = Handoffs(store).write(session_id, *hosts_words(store, session))
    exchanges = sessions.exchanges(session_id, _EXCHANGES_MAX)
    extracted = []
    for exchange in [m for m in exchanges if m.id in session.new_exchanges or not only_new]:
        with suppress(NotFound):  # It has been purged meanwhile.
            extracted += store.extract(exchange.id, llm=False)
    if handoff and closing:
        Distiller(store).request(session_id)
    with sessions.changing(session_id, is_event=False) as now:
        now.new_exchanges = [id for id in now.new_exchanges if id not in session.new_exchanges]
        now.wants_checkpoint &= bool(now.new_exchanges)
        now.needs_closing &= bool(now.new_exchanges) or not closing
        now.summary = "" if now.summary == session.summary else now.summary
    if closing:
        sessions.drop_old()
        opened_files.drop_old(store.home)
    return Checkpoint(session_id, handoff.title, handoff, extracted) if handoff else None


def ask_model(store: Store, checkpoint: Checkpoint) -> None:
    """Has the language model, if there is one, improve on a checkpoint now."""
    distiller = Distiller(store)
    try:
        for distilled in distiller.run_now(checkpoint.session) if distiller.is_on else ():
            checkpoint.extracted += distilled.memories
            if distilled.handoff:
                checkpoint.title, checkpoint.handoff = distilled.handoff.title, distilled.handoff
    except HmsyncError as failure:
        checkpoint.notices.append(str(failure))


def _check_running_turn(
    store: Store, session: SessionState, idle_for: timedelta
) -> tuple[SessionState, bool]:
    """Stores an unanswered turn once it has stopped. Returns the state, and whether it has."""
    sessions = AgentSessions(store)
    is_abandoned = idle_for > _ABANDONED
    if not is_abandoned and session.transcript:
        with suppress(OSError):
            written_at = Path(session.transcript).stat().st_mtime
            if sessions.now().timestamp() - written_at < _QUIET.total_seconds():
                return session, False
    if is_abandoned or session.transcript:
        with sessions.changing(session.id, is_event=False) as now:
            if now.recent_events == session.recent_events:
                capture = Capture(store, now)
                if is_abandoned:
                    capture.end_turn()
                else:
                    capture.catch_up()
        return now, True
    return session, True
