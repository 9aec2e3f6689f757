"""Stores handoffs: for each branch that a session worked on, where it left the work."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from hmsync.api.base import Calls
from hmsync.api.services.agent_sessions import AgentSessions
from hmsync.lifecycle.handoffs.text import changed_files, condensed, handoff_text
from hmsync.lifecycle.handoffs.titles import TITLE_CHARS_MAX, request_in, title_for
from hmsync.lifecycle.handoffs.wording import names_a_subject, shortened
from hmsync.model.drafts import parse_draft
from hmsync.model.exchanges import FILES_MAX, HANDOFF_TAG, cleaned, turn_of
from hmsync.model.filters import OWNER, Filters
from hmsync.model.memory import PERSONAL, Memory
from hmsync.recall.importance import detect_importance
from hmsync.storage.database import BUSY_SECONDS_MAX
from hmsync.transcripts.turns import digest

_EXCHANGES_MAX = 500  # the latest of a session
_HANDOFFS_MAX = 500  # searched for the one that an agent wrote last


class _Given(NamedTuple):
    """What the host or a language model says of a session, and the exchanges that it drew on."""

    title: str = ""
    summary: str = ""
    by_model: bool = False
    sources: tuple[str, ...] = ()

    def outranks(self, handoff: Memory) -> bool:
        """Whether it should replace a handoff of the same turns."""
        is_models = handoff.meta.get("written_by") == "model"
        return self.by_model or (bool(self.title or self.summary) and not is_models)


class Handoffs:
    """A handoff is a `milestone` tagged `handoff`. None of these calls waits for a relay."""

    def __init__(self, store: Calls, timeout: float = BUSY_SECONDS_MAX) -> None:
        self._core = store._owner_device().core
        self._sessions = AgentSessions(store)
        self._timeout = timeout

    def write(
        self, session: str, title: str = "", summary: str = "", *, by_model: bool = False
    ) -> Memory | None:
        """Bring a session's handoffs up to date, and return that of its last branch.

        `title` and `summary` are the host's, or with `by_model` a language model's. None if the
        session has no exchanges. Calling it again adds nothing.
        """
        if not by_model and self._sessions.was_ever_paused(session):
            title = summary = ""  # The host wrote them from the unrecorded turns too.
        title, summary = shortened(cleaned(title), TITLE_CHARS_MAX), cleaned(summary)
        with self._core.db.write(self._timeout):
            exchanges = self._sessions.exchanges(session, _EXCHANGES_MAX)
            if not exchanges:
                return None
            *earlier, (branch, own) = _by_branch(exchanges).items()
            for other, its_own in earlier:
                self._update(other, its_own, _Given())
            # A title or summary tells of the whole session, so it is purged with any part of that.
            sources = [exchange.id for exchange in exchanges] if title or summary else []
            return self._update(branch, own, _Given(title, summary, by_model, tuple(sources)))

    def hand_off(
        self, text: str, *, project: str | None, branch: str | None, source: str
    ) -> Memory:
        """An agent's own account of where the work stands. It replaces its last on that branch."""
        with self._core.db.write(self._timeout):
            written = [m for m in self._active(branch, project=project or "") if not m.derived_from]
            return self._add(
                text=text,
                project=project,
                source=source,
                meta={"branch": branch} if branch else {},
                replaces=written[0].id if written else None,
            )

    def _update(self, branch: str | None, exchanges: list[Memory], given: _Given) -> Memory:
        last, state = exchanges[-1], digest(*(exchange.text for exchange in exchanges))
        written = (each for each in self._active(branch, session=last.session) if each.derived_from)
        previous = next(written, None)
        if previous and previous.meta.get("state") == state and not given.outranks(previous):
            return previous
        sources = [*given.sources, *(exchange.id for exchange in exchanges)]
        account = given.summary if given.by_model else ""
        summary = condensed(given.summary) if given.summary and not account else ""
        if previous and not summary and (summary := str(previous.meta.get("summary", ""))):
            sources = previous.derived_from + sources
        turns = [turn_of(exchange) for exchange in exchanges]
        title = given.title if names_a_subject(given.title, 1) else title_for(turns, branch)
        text = handoff_text(turns, title, summary=summary, account=account)
        meta = {
            "branch": branch,
            "files": changed_files(turns)[:FILES_MAX],
            "state": state,
            "summary": summary,
            "written_by": given.by_model and "model",
        }
        return self._add(
            text=cleaned(text),  # An exchange from 0.1.0 can hold control characters.
            title=cleaned(title),
            meta={name: value for name, value in meta.items() if value},
            key=f"handoff:{digest(last.id, state, title, text)}",
            replaces=previous and previous.id,
            derived_from=list(dict.fromkeys(sources)),
            **{name: getattr(last, name) for name in ("project", "session", "source", "at")},
        )

    def _add(self, **fields: Any) -> Memory:
        draft = parse_draft({"kind": "milestone", "tags": [HANDOFF_TAG], **fields})
        draft.importance = detect_importance(draft.text, draft.kind)
        writer, reader = self._core.writer, self._core.reader
        [place] = writer.add([draft], OWNER)
        if reader.memory(place.row).status == "superseded":
            # The session is back where it was, as when its last turn has been erased.
            writer.restore(place)
            if draft.replaces:
                writer.supersede(reader.find(draft.replaces, OWNER), place)
        return reader.memory(place.row)

    def _active(self, branch: str | None, **filters: Any) -> list[Memory]:
        """Newest first."""
        chosen = Filters(space=PERSONAL, kind="milestone", tags=(HANDOFF_TAG,), **filters)
        handoffs = self._core.reader.matching(chosen, _HANDOFFS_MAX)
        return [memory for memory in handoffs if memory.meta.get("branch") == branch]


def _by_branch(exchanges: Sequence[Memory]) -> dict[str | None, list[Memory]]:
    """The branch that was worked on last comes last. A turn on none counts for the one before.

    A branch that begins with "yes" or "commit that" goes on with the request before, so it gets
    the turns since then too.
    """
    branches: dict[str | None, list[Memory]] = {}
    branch = None
    for number, exchange in enumerate(exchanges):
        named = exchange.meta.get("branch")
        branch = named if named and isinstance(named, str) else branch
        if branch not in branches:
            branches[branch] = [] if _asks(exchange) else _since_request(exchanges[:number])
        branches[branch] = [*branches.pop(branch), exchange]
    return branches


def _since_request(exchanges: Sequence[Memory]) -> list[Memory]:
    numbers = (n for n in reversed(range(len(exchanges))) if _asks(exchanges[n]))
    return list(exchanges[next(numbers, len(exchanges)) :])


def _asks(exchange: Memory) -> bool:
    return bool(request_in(turn_of(exchange)))
