"""A checkpoint titles a session, keeps what was learned in it, and writes its handoff."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Annotated, Any

from msgspec import Meta, Struct

from hmsync.agents import capture, digest
from hmsync.api.inside import Inside
from hmsync.api.services.agent_sessions import AgentSessions, SessionState
from hmsync.lifecycle.llm.advisor import Advisor
from hmsync.lifecycle.llm.clients import chosen_model
from hmsync.model.exchanges import CLOSED_TAGS, HANDOFF_TAG
from hmsync.model.memory import PERSONAL, Memory
from hmsync.model.redaction import redact
from hmsync.recall.blocks import shorten
from hmsync.store import Store

_QUIET = timedelta(minutes=5)  # Many sessions never end: the laptop is closed.
_ABANDONED = timedelta(hours=12)
_QUOTED_MAX = 5
_EXCHANGES_MAX = 200
_SUMMARISE = (
    "These are the latest turns of a coding session. Give the session a title of a few words, and "
    "write a handoff of under 120 words for whoever continues: what is done, what is next, and "
    "what is in the way.",
    '{"title": "...", "handoff": "..."}',
)


class _Summary(Struct):
    title: Annotated[str, Meta(min_length=1, max_length=120, pattern=r"\A[^\x00-\x1f]+\Z")]
    handoff: Annotated[str, Meta(max_length=2_000, pattern=r"\A\s*[^\s\x00][^\x00]*\Z")]


class Checkpoint(Struct, frozen=True):
    session: str
    title: str
    handoff: Memory
    extracted: list[Memory]
    notices: list[str]


def run_due_checkpoints(store: Store, *, offline: bool = False) -> list[Checkpoint]:
    sessions, done = AgentSessions(store), []
    for session, quiet_for in sessions.unfinished():
        if session.prompt and quiet_for > _ABANDONED:
            with sessions.changing(session.id) as session:
                capture.record_unanswered(store, session)
        is_full = len(session.new_exchanges) >= store.settings.agents.checkpoint_every
        if session.new_exchanges and (is_full or session.wants_checkpoint or quiet_for > _QUIET):
            done.append(run_checkpoint(store, session.id, offline=offline))
    return [checkpoint for checkpoint in done if checkpoint]


def run_checkpoint(store: Store, session_id: str, *, offline: bool = False) -> Checkpoint | None:
    """None if the session has no exchanges. Running it again adds nothing."""
    sessions = AgentSessions(store)
    session = sessions.get(session_id)
    exchanges = _matching(store, session=session_id, kind="exchange")[::-1]
    checkpoint = _write(store, session, exchanges, offline) if exchanges else None
    with sessions.changing(session_id) as now:
        now.new_exchanges = [id for id in now.new_exchanges if id not in session.new_exchanges]
        now.wants_checkpoint &= bool(now.new_exchanges)
    sessions.drop_old()
    return checkpoint


def latest_session(store: Store, project: str | None, *, anywhere: bool) -> str | None:
    """With `anywhere`, that of any project if this one has none."""
    name = Inside(store).full_name(project) if project else ""
    exchanges = store.list(kind="exchange", project=name, space=PERSONAL, limit=1)
    if anywhere and not exchanges:
        exchanges = store.list(kind="exchange", space=PERSONAL, limit=1)
    return exchanges[0].session if exchanges else None


def write_handoff(store: Store, text: str, project: str | None, source: str) -> Memory:
    """An agent's own account of where the work stands, which replaces its last."""
    earlier = _matching(store, project=project or "", tags=(HANDOFF_TAG,))
    replaced = next((memory.id for memory in earlier if not memory.derived_from), None)
    return store.add(
        text,
        kind="milestone",
        tags=[HANDOFF_TAG],
        project=project,
        source=source,
        replaces=replaced,
    )


def _write(
    store: Store, session: SessionState, exchanges: list[Memory], offline: bool
) -> Checkpoint:
    extracted = []
    for exchange in [m for m in exchanges if m.id in session.new_exchanges] or exchanges:
        extracted += store.extract(exchange.id, llm=False if offline else None)
        extracted += _track_errors(store, exchange)
    advisor = Advisor(None if offline else chosen_model(store.settings.llm))
    handoff = _hand_over(store, session.id, exchanges, advisor)
    return Checkpoint(session.id, handoff.title, handoff, extracted, advisor.notices)


def _track_errors(store: Store, exchange: Memory) -> Iterator[Memory]:
    """Keeps the exchange's new errors, and closes those that it says are fixed."""
    errors = _matching(store, project=exchange.project or "", kind="error")
    still_open = [error for error in errors if set(CLOSED_TAGS).isdisjoint(error.tags)]
    for text in digest.failures(exchange):
        if all(text not in error.text for error in errors):
            key = f"error:{capture.digest(exchange.id, text)}"
            still_open.append(store.add(text, kind="error", key=key, **_origin([exchange])))
            yield still_open[-1]
    for error in still_open:
        # What somebody recorded on purpose is theirs to close.
        if error.derived_from and error.at <= exchange.at and digest.reports_fix(exchange, error):
            store.edit(error.id, tags=[*error.tags, CLOSED_TAGS[0]], links=[exchange.id])


def _hand_over(store: Store, session: str, exchanges: list[Memory], advisor: Advisor) -> Memory:
    previous = next(iter(_matching(store, session=session, tags=(HANDOFF_TAG,))), None)
    if previous and exchanges[-1].id in previous.derived_from:
        return previous
    title, titled_after = digest.session_title(exchanges)
    latest = exchanges[-_QUOTED_MAX:]
    text = digest.handoff_text(title, latest)
    turns = {"opening": title, "turns": [shorten(memory.text, 700) for memory in latest]}
    if summary := advisor.ask(_SUMMARISE, turns, _Summary):
        title, text = redact(summary.title), redact(summary.handoff)
    return store.add(
        text,
        kind="milestone",
        title=title,
        tags=[HANDOFF_TAG],
        key=f"handoff:{latest[-1].id}",
        replaces=previous.id if previous else None,
        **_origin([titled_after, *latest]),
    )


def _origin(sources: list[Memory]) -> dict[str, Any]:
    """What is derived from exchanges is filed like the last of them, and is purged with any."""
    last = sources[-1]
    return {
        "derived_from": [memory.id for memory in sources],
        **{name: getattr(last, name) for name in ("project", "session", "source", "at")},
    }


def _matching(store: Store, **filters: Any) -> list[Memory]:
    """As `Store.list`, without waiting for a relay."""
    return Inside(store).matching(space=PERSONAL, limit=_EXCHANGES_MAX, **filters)
