"""Stores a turn as an exchange, once, whether hooks bring it or an import does."""

from datetime import datetime
from typing import Any, Literal, NamedTuple

import msgspec

from hmsync.api.base import Calls
from hmsync.api.services.agent_sessions import AgentSessions
from hmsync.api.services.turn_matching import TurnMatcher, key_of
from hmsync.api.services.turn_places import TurnPlaces
from hmsync.model.checks import meta_to_json
from hmsync.model.drafts import parse_draft
from hmsync.model.exchanges import Turn, exchange_of, title_of_turn
from hmsync.model.filters import OWNER
from hmsync.model.memory import PERSONAL
from hmsync.model.projects import short_name
from hmsync.recall.importance import detect_importance
from hmsync.transcripts.turns import RecordedTurn
from hmsync.transcripts.words import is_bare_command

Outcome = Literal[
    "added",
    "updated",
    "already_present",
    "withheld",
    "paused",
    "capture_off",
    "purged",
    "only_in_copy",
    "empty",
]


class Saved(NamedTuple):
    outcome: Outcome
    id: str | None = None


class Exchanges:
    """Make one for each event or batch: it keeps what it has read of a session.

    It never waits for a relay, and it joins the caller's transaction.
    """

    def __init__(
        self,
        store: Calls,
        *,
        space: str = PERSONAL,
        include_purged: bool = False,
        dry_run: bool = False,
    ) -> None:
        self._core, self._scope = store._device.core, store._scope
        self._space = self._core.spaces.named(space)
        self._sessions = AgentSessions(store) if self._scope == OWNER else None
        self._matcher = TurnMatcher(self._core, self._space, self._scope)
        self._places = TurnPlaces()
        self._include_purged = include_purged
        self._dry_run = dry_run

    def save(
        self, recorded: RecordedTurn, project: str | None, *, written_at: datetime | None = None
    ) -> Saved:
        """Adds the turn, or brings its exchange up to date. Nothing that a person did is undone.

        A turn with no time of its own is taken to be happening now, unless `written_at` says when
        its transcript was written.
        """
        if refusal := self._refusal(recorded, project, is_past=written_at is not None):
            return Saved(refusal)
        turn = self._places.with_relative_paths(recorded)
        with self._core.db.read() if self._dry_run else self._core.db.write():
            match = self._matcher.find(recorded, project)
            if match.is_purged and not self._include_purged:
                return Saved("purged")
            if match.is_only_in_copy and not self._include_purged:
                return Saved("only_in_copy")
            if match.id:
                return self._update(match.id, recorded, turn)
            # 0.1.0 imported each message on its own, and those that it has are not stored again.
            if match.has_imported_prompt:
                turn = msgspec.structs.replace(turn, prompt="", plan="", remarks=[])
            if match.has_imported_reply:
                turn = msgspec.structs.replace(turn, reply="", remarks=[])
            if (match.has_imported_prompt or match.has_imported_reply) and not _has_words(turn):
                return Saved("already_present")
            return self._add(recorded, turn, project, recorded.at or written_at)

    def is_capture_off(self, project: str | None) -> bool:
        names = {project, short_name(project or "")}
        return not names.isdisjoint(self._core.settings.agents.capture_off)

    def _refusal(
        self, recorded: RecordedTurn, project: str | None, is_past: bool
    ) -> Outcome | None:
        turn = recorded.turn
        if recorded.withheld:
            return "withheld"
        if not (_has_words(turn) or turn.remarks or turn.files or turn.commits):
            return "empty"
        if self.is_capture_off(project):
            return "capture_off"
        return "paused" if self._is_paused(recorded, is_past) else None

    def _is_paused(self, recorded: RecordedTurn, is_past: bool) -> bool:
        sessions, session = self._sessions, recorded.session
        if sessions is None or not session:
            return False
        if is_past and not recorded.has_exact_time:
            return sessions.was_ever_paused(session)
        if not sessions.is_paused(session, recorded.at):
            return is_past and sessions.was_left_out(recorded.id)
        if recorded.id and not self._dry_run:
            with self._core.db.write():
                sessions.note_left_out(session, recorded.at, recorded.id)
        return True

    def _add(
        self, recorded: RecordedTurn, turn: Turn, project: str | None, at: datetime | None
    ) -> Saved:
        text, meta = _text_and_meta(recorded, turn)
        if not text:
            return Saved("empty")
        key = key_of(recorded)
        draft = parse_draft(
            {
                "text": text,
                "kind": "exchange",
                "title": title_of_turn(turn) or None,
                # A model calls much important that is not.
                "importance": detect_importance(turn.prompt, "exchange"),
                "project": project,
                "session": recorded.session or None,
                "source": recorded.host,
                "at": at,
                "meta": meta,
                "key": key,
                "space": self._space.name,
            }
        )
        id = self._core.writer.id_for_key(self._space, self._scope, key)
        if self._core.ledger.edits(self._space.id, id):  # in place of one that was purged
            return self._update(id, recorded, turn)
        if not self._dry_run:
            self._core.writer.add([draft], self._scope)
            self._matcher.remember(recorded, id)
        return Saved("added", id)

    def _update(self, id: str, recorded: RecordedTurn, turn: Turn) -> Saved:
        state = self._core.ledger.state(self._space.id, id)
        if state is None or state.forgotten_at is not None or self._was_edited(id):
            return Saved("already_present", id)
        stored = msgspec.json.decode(state.meta)
        # The host's own transcript knows more than events, or another program's copy of it.
        rank = (bool(recorded.id), recorded.steps)
        if rank <= (bool(stored.get("turn")), stored.get("steps", 0)):
            return Saved("already_present", id)
        text, meta = _text_and_meta(recorded, turn)
        is_changed = text != state.text
        if not self._dry_run and (is_changed or meta.get("turn") != stored.get("turn")):
            place = self._core.reader.find(id, None, self._space.id)
            self._core.writer.change(
                place, fields={"text": text, "meta": meta_to_json(stored | meta)}
            )
            self._matcher.remember(recorded, id)
        return Saved("updated" if is_changed else "already_present", id)

    def _was_edited(self, id: str) -> bool:
        """Only a person changes an exchange's text without its meta."""
        edits = self._core.ledger.edits(self._space.id, id)
        return any("text" in edit.fields and "meta" not in edit.fields for _, edit, _ in edits)


def _has_words(turn: Turn) -> bool:
    return bool(turn.plan or turn.reply or (turn.prompt and not is_bare_command(turn.prompt)))


def _text_and_meta(recorded: RecordedTurn, turn: Turn) -> tuple[str, dict[str, Any]]:
    text, meta = exchange_of(turn, recorded.spare)
    # By `captured`, an import on 0.1.0 knows to leave the turn's messages out.
    meta |= {"captured": True, "steps": recorded.steps}
    return text, meta | {"turn": recorded.id} if recorded.id else meta
