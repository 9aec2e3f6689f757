"""The calls of `Store` that act on many memories, or across spaces."""

from collections.abc import Sequence
from typing import Any

from hmsync.api.base import Calls
from hmsync.api.team_writes import TeamWrites
from hmsync.model.memory import Memory
from hmsync.model.reports import Purge
from hmsync.storage import purging


class CurationCalls(Calls):
    def share(self, id: str, space: str, *, tree: bool = False) -> Memory:
        """Copy a memory, or its whole `tree`, into another space. Correcting it corrects the copy.

        Where that takes review, it makes a proposal and returns the memory itself.
        """
        return self._memory(TeamWrites(self._device).share(self._find(id), space, tree=tree))

    def purge(
        self,
        ids: Sequence[str] | None = None,
        *,
        everything: bool = False,
        dry_run: bool = False,
        **filters: Any,
    ) -> Purge:
        """Erase memories for good, everywhere: by id, by `list`'s filters, or `everything`.

        Filters pick memories of any status, and only in `personal` unless they name a space.
        """
        chosen = purging.chosen_filters(self._scope, ids, filters, everything=everything)
        device = self._synced_device()
        core = device.core
        doomed = (
            core.reader.locate(chosen) if chosen else purging.find_all(core, self._scope, ids or ())
        )
        report = purging.describe(core, doomed, dry_run=dry_run)
        if not dry_run:
            if doomed:
                device.sync.purge(doomed)
            if chosen and device.lifecycle.short_term.drop_matching(chosen):
                core.eraser.secure_vacuum()
        return report
