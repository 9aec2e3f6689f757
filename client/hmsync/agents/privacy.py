"""A person's choices about one session: pausing it, and erasing its last turn."""

from hmsync.agents.capture import Capture
from hmsync.agents.hooks.handler import take_up_spool
from hmsync.agents.projects import current_project
from hmsync.api.services.agent_sessions import AgentSessions
from hmsync.api.services.handoffs import Handoffs
from hmsync.model.errors import NotFound
from hmsync.model.memory import Memory
from hmsync.store import Store

_BUSY_SECONDS_MAX = 60
_NAME_ONE = "Give an id from `hmsync session list`."


def find_session(store: Store, id: str | None) -> str:
    """The session whose id is or starts with `id`; without one, this project's latest."""
    take_up_spool(store, _BUSY_SECONDS_MAX)
    sessions = AgentSessions(store)
    if id:
        return id if sessions.get(id).host else store.session(id).id
    project = current_project()
    if latest := sessions.last_heard(project) or sessions.last_recorded(project):
        return latest
    raise NotFound("No session has run in this project.", _NAME_ONE)


def pause(store: Store, id: str) -> None:
    """The running turn counts as paused, since it may be the one that asks for the pause."""
    sessions = AgentSessions(store)
    with sessions.changing(id, is_event=False) as session:
        began = Capture(store, session).drop_running_turn()
        sessions.pause(id, began or sessions.now())
        session.has_private, session.title, session.summary = True, "", ""


def resume(store: Store, id: str) -> None:
    AgentSessions(store).resume(id)


def last_turn(store: Store, id: str) -> Memory:
    """An unanswered turn is stored first, since only a purge keeps it out of later imports."""
    sessions = AgentSessions(store)
    with sessions.changing(id, is_event=False) as session:
        Capture(store, session).store_running_turn()
    for exchange in sessions.exchanges(id, 1):
        return exchange
    raise NotFound(f"No turn of session {id} is recorded.", _NAME_ONE)


def erase(store: Store, exchange: Memory) -> None:
    """The handoff is purged with the exchange, and written again from the turns before."""
    id = exchange.session or ""
    with AgentSessions(store).changing(id, is_event=False) as session:
        # The rest of a running turn is left out too.
        session.is_withholding |= bool(session.prompt)
        session.prompt, session.actions = "", []
        session.has_private, session.title, session.summary = True, "", ""
    store.forget(exchange.id, purge=True)
    Handoffs(store).write(id)
