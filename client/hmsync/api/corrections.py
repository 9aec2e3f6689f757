"""The calls of `Store` for facts that have stopped being true, or may never have been."""

from datetime import datetime

from hmsync.api.base import Calls
from hmsync.api.team_writes import TeamWrites
from hmsync.lifecycle import doubts, statements
from hmsync.lifecycle.arguments import checked
from hmsync.lifecycle.reports import Doubt
from hmsync.model.checks import check_count
from hmsync.model.errors import InvalidInput
from hmsync.model.memory import Memory
from hmsync.model.statements import is_unconfirmed
from hmsync.model.times import to_micros
from hmsync.storage.reader import MemoryRef


class CorrectionCalls(Calls):
    def candidates(self, id: str) -> list[Memory]:
        """The active memories that this one may be meant to replace, the likeliest first."""
        from hmsync.lifecycle import candidates

        return candidates.find(self._device.recall, self._scope, self._memory(self._find(id)))

    def supersede(self, old: str, new: str) -> Memory:
        """End `old` and point it to `new`. Returns the old one; `restore` takes it back."""
        core, place = self._device.core, self._find(old)
        with core.ledger.batch():
            successor = core.reader.find(new, self._scope, place.space)
            core.writer.supersede(place, successor)
            TeamWrites(self._device).follow_replacement(place, successor)
        return self._memory(place)

    def invalidate(self, id: str, *, at: datetime | None = None) -> Memory:
        """End a fact that has no replacement, now or at a time. `as_of` still finds it."""
        core, place = self._device.core, self._find(id)
        at = checked(at=at).at
        with core.ledger.batch():
            core.writer.change(place, fields={"valid_until": to_micros(at) if at else core.now()})
            TeamWrites(self._device).follow_end(place)
        return self._memory(place)

    def doubts(self, *, limit: int = 50) -> list[Doubt]:
        """Possible corrections that sleep left for you to settle, the newest first."""
        check_count("limit", limit)
        core = self._synced_device().core
        with core.db.read() as connection:
            return doubts.listed(connection, self._scope, core.now(), limit)

    def settle(self, id: str, *, replace: bool) -> Doubt:
        """Let the newer memory replace the older, or keep both and never be asked again."""
        checked(id=id, replace=replace)
        return doubts.resolve(self._device.core, self._scope, id.strip(), replace)

    def unconfirmed(self, *, project: str | None = None, limit: int = 50) -> list[Memory]:
        """Statements and skills that sleep was not sure of, the newest first."""
        check_count("limit", limit)
        filters = statements.unconfirmed(self._scope, checked(project=project).project)
        return self._synced_device().core.reader.matching(filters, limit)

    def confirm(self, id: str) -> Memory:
        """Keep an unconfirmed statement: it gets the kind in its `meta["proposed_kind"]`."""
        place = self._find(id)
        self._check_unconfirmed(place, "See `hmsync sleep doubts` for those that do.")
        with self._device.core.ledger.batch():
            self._device.core.writer.restore(place)
            statements.confirm(self._device.core, place)
        return self._memory(place)

    def reject(self, id: str) -> Memory:
        """Forget an unconfirmed statement. Sleep will not take it from its source again."""
        place = self._find(id)
        self._check_unconfirmed(place, "Use `hmsync forget` to remove it.")
        self._device.core.writer.forget(place)
        return self._memory(place)

    def _check_unconfirmed(self, place: MemoryRef, next_step: str) -> None:
        if not is_unconfirmed(self._memory(place)):
            raise InvalidInput(f"Memory {place.id[:8]} does not wait to be confirmed.", next_step)
