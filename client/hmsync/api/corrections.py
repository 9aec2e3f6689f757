"""The calls of `Store` for facts that have stopped being true."""

from datetime import datetime

from hmsync.api.base import Calls
from hmsync.lifecycle import doubts
from hmsync.lifecycle.arguments import checked
from hmsync.lifecycle.reports import Doubt
from hmsync.model.checks import check_count
from hmsync.model.memory import Memory
from hmsync.model.times import to_micros


class CorrectionCalls(Calls):
    def candidates(self, id: str) -> list[Memory]:
        """The active memories that this one may be meant to replace, the likeliest first."""
        from hmsync.lifecycle import candidates

        return candidates.find(self._device.recall, self._scope, self._memory(self._find(id)))

    def supersede(self, old: str, new: str) -> Memory:
        """End `old` and point it to `new`. Returns the old one; `restore` takes it back."""
        core, place = self._device.core, self._find(old)
        core.writer.supersede(place, core.reader.find(new, self._scope, place.space))
        return self._memory(place)

    def invalidate(self, id: str, *, at: datetime | None = None) -> Memory:
        """End a fact that has no replacement, now or at a time. `as_of` still finds it."""
        core, place = self._device.core, self._find(id)
        at = checked(at=at).at
        core.writer.change(place, fields={"valid_until": to_micros(at) if at else core.now()})
        return self._memory(place)

    def doubts(self, *, limit: int = 50) -> list[Doubt]:
        """Possible corrections that sleep left for you to settle, the newest first."""
        check_count("limit", limit)
        core = self._pulled().core
        with core.db.read() as connection:
            return doubts.listed(connection, self._scope, core.now(), limit)

    def settle(self, id: str, *, replace: bool) -> Doubt:
        """Let the newer memory replace the older, or keep both and never be asked again."""
        checked(id=id, replace=replace)
        return doubts.resolve(self._device.core, self._scope, id.strip(), replace)
