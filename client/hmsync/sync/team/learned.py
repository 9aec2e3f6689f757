"""Keeps a person's proposals in step with their personal memories.

It proposes what a linked project has learned, takes back a proposal whose origin has changed or
gone, and retires an origin once the team has it, so that no agent is shown both.
"""

from functools import cached_property

from hmsync.model.filters import OWNER, Filters
from hmsync.model.memory import PERSONAL
from hmsync.model.personal import signs_of
from hmsync.model.sessions import WRONG_TAG
from hmsync.model.state import State
from hmsync.model.team import PERSONAL_TAGS, TEAM_KINDS
from hmsync.model.times import from_micros
from hmsync.storage import project_links
from hmsync.storage.spaces import PERSONAL_ID
from hmsync.sync.log import purges
from hmsync.sync.replica import Replica
from hmsync.sync.tables import proposals as table
from hmsync.sync.tables import purge_log, space_state
from hmsync.sync.tables.proposals import Filed
from hmsync.sync.team import proposals

SHARED = "shared"  # why an origin was superseded


def is_for_the_team(memory: State) -> bool:
    """Whether it may be proposed without a command. In doubt, it stays personal."""
    is_sound = not memory.conflict and WRONG_TAG not in memory.tags
    return memory.kind in TEAM_KINDS and is_sound and not signs_of(memory)


def catch_up(replica: Replica) -> None:
    """Does nothing unless a memory, a link or the space has changed since the last time."""
    if not replica.personal and space_state.is_proposing_due(replica.sql, replica.space):
        _CatchUp(replica).run()
        space_state.mark_proposing_done(replica.sql, replica.space)


class _CatchUp:
    def __init__(self, replica: Replica) -> None:
        self._replica, self._core = replica, replica.core
        self._own = table.listed(replica, own=True)
        self._rejected = table.rejected_origins(replica)

    def run(self) -> None:
        replica = self._replica
        if replica.roster.is_deleted:
            self._restore_origins()
            return
        in_grace = purge_log.in_grace(replica)
        for filed in self._own:
            if filed.origin and filed.status != "accepted":
                self._undo_retirement(filed, filed.origin)
            if filed.id in in_grace:
                self._waive_grace(filed)
            elif filed.origin:
                self._follow(filed, filed.origin)
        links = project_links.read(replica.sql) if replica.can_write else {}
        for project, link in links.items():
            if link.space == replica.id.hex():
                since = from_micros(link.since)
                new = Filters(space=PERSONAL, project=project, kind=TEAM_KINDS, since=since)
                for ref in self._core.reader.locate(new, newest_first=False):
                    self._offer(self._core.writer.state(ref))

    def _undo_retirement(self, filed: Filed, origin_id: str) -> None:
        """An acceptance can stop counting, and then the author must not be left with neither."""
        ledger, space = self._core.ledger, self._replica.space
        for copy in table.written_by_acceptances(self._replica, filed.id):
            origin = ledger.state(PERSONAL_ID, origin_id)
            is_void = not ledger.state(space, copy) and not ledger.is_purged(space, copy)
            if origin and origin.superseded_by == copy and is_void:
                self._restore(origin)

    def _restore_origins(self) -> None:
        """The space has been deleted, which must not take what this person learned with it."""
        ledger, space = self._core.ledger, self._replica.space
        query = "SELECT id, superseded_by FROM memories WHERE space = ? AND superseded_by NOT NULL"
        for id, copy_id in list(self._replica.sql.execute(query, (PERSONAL_ID,))):
            origin, copy = ledger.state(PERSONAL_ID, id), ledger.state(space, copy_id)
            if origin and origin.superseded_as == SHARED and copy and self._is_active(copy):
                self._restore(origin)

    def _restore(self, origin: State) -> None:
        self._core.writer.change(
            self._core.reader.find(origin.id, OWNER, PERSONAL_ID),
            fields={"superseded_by": None, "superseded_at": None, "superseded_as": None},
        )

    def _waive_grace(self, filed: Filed) -> None:
        """An admin has purged it. Its author loses nothing by having that take effect at once."""
        purgers = purge_log.purges_of(self._replica, filed.id)
        by_admin = any(role == "admin" for _, role in purgers)
        if by_admin and all(person != filed.person for person, _ in purgers):
            purges.publish(self._replica, [filed.id])

    def _follow(self, filed: Filed, origin_id: str) -> None:
        replica = self._replica
        if filed.is_erased or filed.status == "withdrawn":
            return
        if self._core.ledger.is_purged(PERSONAL_ID, origin_id):
            purges.publish(replica, [filed.id])
            return
        origin = self._core.ledger.state(PERSONAL_ID, origin_id)
        # It may have been proposed on another device, from edits that are not here yet.
        if not origin or origin.superseded_as == SHARED or origin.updated_at < filed.at:
            return
        if filed.status == "rejected" or not (made := proposals.read(replica, filed)):
            return
        is_same = (origin.text, origin.kind) == (made.values.text, made.values.kind)
        stands = is_same and self._is_active(origin)
        is_taken_back = (
            (PERSONAL_TAGS & {*origin.tags}) - {*(made.values.tags or ())}
            or origin.project != made.values.project
            or made.values.title not in (None, origin.title)
        )
        if filed.decision:
            if stands and filed.decision.memory:
                self._retire(origin, filed.decision.memory)
        elif replica.can_write and (is_taken_back or not stands):
            proposals.decide(replica, filed, "withdrawn")
            purges.publish(replica, [filed.id])
            self._own = [each for each in self._own if each is not filed]
            vars(self).pop("_proposed", None)
            newer = self._core.ledger.state(PERSONAL_ID, origin.superseded_by or origin.id)
            if newer and newer.project == made.values.project and self._is_active(newer):
                self._offer(newer, filed.target)

    def _offer(self, memory: State, replaces: str | None = None) -> None:
        if memory.id in self._rejected or not is_for_the_team(memory):
            return
        accepted, wording = self._accepted, _wording(memory.text)
        if known := accepted.get((memory.project, wording)) or accepted.get((None, wording)):
            self._retire(memory, known)
        elif not self._was_proposed(memory):
            replaces = replaces or self._corrected_copy(memory)
            proposals.propose_memory(self._replica, memory, replaces=replaces)
            self._proposed.add((memory.project, wording))

    def _was_proposed(self, memory: State) -> bool:
        own = (filed for filed in self._own if filed.origin == memory.id)
        if any(filed.at >= memory.updated_at for filed in own):
            return True
        # Someone has restored it, after the team's copy had taken its place.
        if proposals.copy_id(self._replica, memory.id) in memory.distinct_from:
            return True
        return (memory.project, _wording(memory.text)) in self._proposed

    @cached_property
    def _proposed(self) -> set[tuple[str | None, str]]:
        """What waits or was turned down, whoever proposed it."""
        kept = (f for f in table.listed(self._replica) if f.status in ("pending", "rejected"))
        found = (proposals.read(self._replica, filed) for filed in kept)
        return {(p.values.project, _wording(p.values.text or "")) for p in found if p}

    @cached_property
    def _accepted(self) -> dict[tuple[str | None, str], str]:
        sql, values = self._core.reader.where(Filters(space=self._replica.name, kind=TEAM_KINDS))
        rows = self._replica.sql.execute(
            "SELECT m.project, c.text, m.id FROM memories AS m CROSS JOIN contents AS c USING (row)"
            f" WHERE {sql}",
            values,
        )
        return {(project, _wording(text)): id for project, text, id in rows}

    def _corrected_copy(self, memory: State) -> str | None:
        """The team's copy of a memory that this one has replaced."""
        query = "SELECT id FROM memories WHERE superseded_by = ? AND +space = ? ORDER BY id"
        for (old,) in list(self._replica.sql.execute(query, (memory.id, PERSONAL_ID))):
            copy = self._core.ledger.state(
                self._replica.space, proposals.copy_id(self._replica, old)
            )
            if copy and self._is_active(copy):
                return copy.id
        return None

    def _retire(self, origin: State, copy: str) -> None:
        if copy not in origin.distinct_from and self._core.ledger.state(self._replica.space, copy):
            self._core.writer.change(
                self._core.reader.find(origin.id, OWNER, PERSONAL_ID),
                fields={
                    "superseded_by": copy,
                    "superseded_at": self._core.now(),
                    "superseded_as": SHARED,
                },
            )

    def _is_active(self, memory: State) -> bool:
        has_ended = memory.valid_until is not None and memory.valid_until <= self._core.now()
        return memory.forgotten_at is None and not memory.superseded_by and not has_ended


def _wording(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!")
