"""Stores imported turns as hooks would have, and then each session's handoff."""

from functools import cache, partial

from hmsync.api.base import Calls
from hmsync.api.services.exchanges import Exchanges
from hmsync.api.services.handoffs import Handoffs
from hmsync.api.services.transfer.destination import OFF_THE_RECORD, PURGED, Destination, Outcome
from hmsync.api.services.transfer.records import ImportedTurn, SessionEnd, Skipped
from hmsync.api.services.turn_places import TurnPlaces
from hmsync.model.filters import OWNER, Filters
from hmsync.model.memory import PERSONAL
from hmsync.recall.projects import full_name
from hmsync.transcripts.turns import RecordedTurn

_KEPT_OUT = {
    "withheld": OFF_THE_RECORD,
    "paused": Skipped("said while recording was paused"),
    "capture_off": Skipped("in a project with capture off"),
    "purged": PURGED,
    "only_in_copy": Skipped(
        "not in the session as it was recorded, so perhaps purged; --include-purged imports it"
    ),
}
_EMPTY = Skipped("command or notice that the agent did not answer")


class TurnWriter:
    def __init__(self, store: Calls, destination: Destination) -> None:
        self._store, self._to = store, destination
        self._space = destination.space or destination.core.spaces.named(PERSONAL)
        self._places = TurnPlaces()
        self._full_name = cache(partial(full_name, destination.core, scope=destination.scope))
        self._exchanges: Exchanges | None = None
        # Of the transcript that is being read.
        self._projects: dict[str, str | None] = {}
        self._changed: dict[str, None] = {}
        self._is_whole = True

    def begin_batch(self) -> None:
        self._exchanges = None  # Hooks may have written since the last.

    def write(self, imported: ImportedTurn) -> Outcome:
        recorded, to = imported.recorded, self._to
        self._exchanges = self._exchanges or Exchanges(
            self._store,
            space=self._space.name,
            include_purged=to.include_purged,
            dry_run=to.rehearsal is not None,
        )
        if recorded.session not in self._projects:
            self._projects[recorded.session] = self._project(recorded)
        own = self._projects[recorded.session]
        if self._exchanges.is_capture_off(own):
            return _KEPT_OUT["capture_off"]
        written_at = imported.written_at or to.core.clock()
        outcome, id = self._exchanges.save(recorded, to.project or own, written_at=written_at)
        self._is_whole &= outcome not in _KEPT_OUT
        match outcome:
            case "added" if to.rehearsal and id:
                return to.rehearsal.add(self._space, id)
            case "added" | "updated":
                self._changed[recorded.session] = None
                return outcome
            case "already_present":
                return outcome
        return _KEPT_OUT.get(outcome, _EMPTY)

    def end_session(self, end: SessionEnd) -> None:
        # The host's own account may retell a turn that was kept out.
        if not self._is_whole or len(self._projects) > 1:
            end = SessionEnd("", "")
        changed, self._projects, self._changed, self._is_whole = self._changed, {}, {}, True
        if self._to.rehearsal or self._to.scope != OWNER or self._space.name != PERSONAL:
            return
        for session in filter(None, changed):
            Handoffs(self._store).write(session, title=end.title, summary=end.summary)

    def _project(self, recorded: RecordedTurn) -> str | None:
        """The one that hooks gave the session, else that of its first folder."""
        core, scope = self._to.core, self._to.scope
        in_session = Filters(session=recorded.session, kind="exchange", scope=scope)
        if recorded.session and (stored := core.reader.matching(in_session, 1)):
            return stored[0].project
        project = self._places.project(recorded)
        # A folder that is not here has only its name, which may be a known repository's.
        is_guess = not self._places.is_here(recorded)
        return self._full_name(project) if project and is_guess else project
