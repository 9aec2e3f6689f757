"""Finds the exchange that already holds a turn, or learns that it was purged.

A turn from a transcript is keyed by its id there. One from events alone, or from a host without
ids, is keyed by its session, prompt and reply, as in 0.1.0. Of a purged exchange only the id is
left, so every key that the turn could have had is tried.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from hmsync.model import ids
from hmsync.model.exchanges import REMARKS_MAX, Turn, cleaned, turn_of
from hmsync.model.filters import Scope
from hmsync.storage import edit_rows
from hmsync.storage.core import Core
from hmsync.storage.spaces import Space
from hmsync.transcripts import old_keys
from hmsync.transcripts.hosts.specstory import SpecStory
from hmsync.transcripts.turns import RecordedTurn, digest
from hmsync.transcripts.words import own_words, plan_in

_OPENING_CHARS = 200
_REMARK_CHARS_SURE = 50  # of its start, which no limit cuts
_IN_SESSION = """
    SELECT row, id, project, meta ->> 'turn' FROM memories CROSS JOIN contents USING (row)
    WHERE session = ? AND +space = ? AND +user = ? AND +namespace = ? AND meta ->> 'captured'
    ORDER BY row
"""


class Match(NamedTuple):
    id: str | None = None
    is_purged: bool = False
    has_imported_prompt: bool = False  # by 0.1.0
    has_imported_reply: bool = False
    # Another program's copy of a session has no ids, so nothing tells if this turn was purged.
    is_only_in_copy: bool = False


def key_of(recorded: RecordedTurn) -> str:
    turn = recorded.turn
    if recorded.id:
        return f"turn:{recorded.host}:{recorded.id}"
    return _key_of_words(recorded.session, turn.plan or "".join(recorded.asked[:1]), turn.reply)


class TurnMatcher:
    def __init__(self, core: Core, space: Space, scope: Scope) -> None:
        self._core, self._space, self._scope = core, space, scope
        self._sessions: dict[str, _Session] = {}

    def find(self, recorded: RecordedTurn, project: str | None) -> Match:
        own = self._id(key_of(recorded))
        if self._core.ledger.edits(self._space.id, own):
            return Match(own)
        if recorded.session not in self._sessions:
            loaded = _Session(self._core, self._space, self._scope, recorded.session)
            self._sessions[recorded.session] = loaded
        session = self._sessions[recorded.session]
        if found := session.by_turn.get(recorded.id):
            return Match(found)
        if found := session.by_words(recorded):
            # Beside what its hooks kept, 0.1.0 imported the agent's remarks, each on its own.
            remarks = map(self._id, recorded.old_reply_keys)
            return Match(
                found, any(self._core.ledger.is_purged(self._space.id, r) for r in remarks)
            )
        others = list(map(self._id, _other_keys(recorded, {project or "", *session.projects})))
        prompt, *replies = map(self._id, (recorded.old_prompt_key, *recorded.old_reply_keys))
        with self._core.db.read() as connection:
            known = edit_rows.known(connection, self._space.id, [own, prompt, *replies, *others])
        living = {id for id in known if not self._core.ledger.is_purged(self._space.id, id)}
        # One that was edited is known by its key alone.
        edited = (id for id in others if id in living and id in session.without_turn)
        return Match(
            next(edited, None),
            known != living,
            prompt in living,
            not living.isdisjoint(replies[-1:]),
            recorded.host == SpecStory.host and bool(session.by_turn),
        )

    def remember(self, recorded: RecordedTurn, id: str) -> None:
        if session := self._sessions.get(recorded.session):
            session.add(recorded, id)

    def _id(self, key: str) -> str:
        return ids.keyed_id(self._space.salt, self._scope, key)


class _Session:
    """The exchanges of one session. Their texts are read only if a turn's id does not find it."""

    def __init__(self, core: Core, space: Space, scope: Scope, session: str) -> None:
        self._core = core
        with core.db.read() as connection:
            values = (session, space.id, scope.user, scope.namespace)
            self._rows = list(connection.execute(_IN_SESSION, values))
        self.projects = {project or "" for _, _, project, _ in self._rows}
        self.by_turn: dict[str, str] = {turn: id for _, id, _, turn in self._rows if turn}
        self.without_turn: set[str] = {id for _, id, _, turn in self._rows if not turn}

    def add(self, recorded: RecordedTurn, id: str) -> None:
        if recorded.id:
            self.by_turn[recorded.id] = id
            self.without_turn.discard(id)
        else:
            self._index.add(id, recorded.turn)

    def by_words(self, recorded: RecordedTurn) -> str | None:
        if recorded.id and not self.without_turn:
            return None
        turn = recorded.turn
        for asked in (turn, *map(Turn, recorded.asked[1:])):
            for id, stored in self._index.like(_opening(asked), turn):
                if (not recorded.id or id in self.without_turn) and _is_same(stored, turn):
                    return id
        return None

    @cached_property
    def _index(self) -> "_TurnIndex":
        index = _TurnIndex()
        for memory in self._core.reader.memories([row for row, *_ in self._rows]).values():
            turn = turn_of(memory)
            if "steps" not in memory.meta:  # 0.1.0 kept the host's wrappers.
                turn.plan, turn.prompt = plan_in(turn.prompt), own_words(turn.prompt)
            index.add(memory.id, turn)
        return index


class _TurnIndex:
    """Turns by how the prompt opens and what the agent said, since many prompts are "go on"."""

    def __init__(self) -> None:
        self._turns: dict[str, tuple[int, Turn]] = {}
        self._ids: defaultdict[tuple[str, str], set[str]] = defaultdict(set)

    def add(self, id: str, turn: Turn) -> None:
        place, _ = self._turns.get(id, (len(self._turns), None))
        self._turns[id] = place, turn
        for start in _starts(_said(turn)) or [""]:
            self._ids[_opening(turn), start].add(id)

    def like(self, opening: str, turn: Turn) -> list[tuple[str, Turn]]:
        """Those that have no answer, or share some of the agent's words. The oldest come first."""
        keys = ((opening, start) for start in ("", *_starts(_said(turn))))
        ids = {id for key in keys for id in self._ids.get(key, ())}
        return [(id, self._turns[id][1]) for id in sorted(ids, key=lambda id: self._turns[id][0])]


def _is_same(stored: Turn, turn: Turn) -> bool:
    """Whether two turns that open alike are one, seen at different moments."""
    prompts = sorted(
        (_plain(stored.plan + stored.prompt), _plain(turn.plan + turn.prompt)), key=len
    )
    if prompts[0] not in prompts[1]:
        return False
    before, now = _said(stored), _said(turn)
    if not before:
        return bool(prompts[0])
    if not now:  # An unanswered prompt is not an earlier one with the same words.
        return False
    if stored.reply and turn.reply and before[-1] == now[-1]:
        return True
    # Otherwise the last words of one are a remark in the other, where they may have been cut.
    earlier, later = _starts(before), _starts(now)
    if stored.reply and turn.reply:
        return earlier[-1] in later[:-1] or later[-1] in earlier[:-1]
    return earlier[-1] in later or later[-1] in earlier


def _said(turn: Turn) -> list[str]:
    return [_plain(cleaned(text)) for text in (*turn.remarks, turn.reply) if text]


def _starts(said: list[str]) -> list[str]:
    return [text[:_REMARK_CHARS_SURE] for text in said]


def _other_keys(recorded: RecordedTurn, projects: set[str]) -> Iterator[str]:
    """Those under which the turn may have been stored from events, at any moment of it."""
    turn, session = recorded.turn, recorded.session
    replies = [turn.reply, *turn.remarks[-REMARKS_MAX:], ""]
    for prompt in [turn.plan] if turn.plan else recorded.asked or [""]:
        yield from (_key_of_words(session, prompt, reply) for reply in replies if prompt or reply)
    whole_reply = "\n\n".join([*turn.remarks, turn.reply])
    old_replies = [old_keys.captured_text(reply) for reply in {turn.reply, whole_reply, ""}]
    for prompt in {old_keys.captured_text(recorded.raw_prompt), *recorded.asked}:
        for project in projects:
            yield from (old_keys.captured_key(session, project, prompt, r) for r in old_replies)


def _key_of_words(session: str, prompt: str, reply: str) -> str:
    return f"turn:{digest(session, _plain(prompt), _plain(cleaned(reply)))}"


def _opening(turn: Turn) -> str:
    return _plain((turn.plan or turn.prompt).partition("\n")[0])[:_OPENING_CHARS]


def _plain(text: str) -> str:
    return " ".join(text.split())
