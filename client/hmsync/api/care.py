"""The calls of `Store` that say how it is doing."""

from typing import Literal

from hmsync.api.base import Calls
from hmsync.model.reports import Check, Stats
from hmsync.recall.service import IndexReport
from hmsync.storage import health, statistics


class CareCalls(Calls):
    def stats(self) -> Stats:
        """How many memories there are, by status, kind, layer, project and space."""
        return statistics.gather(self._pulled().core, self._scope)

    def doctor(self, *, repair: bool = False) -> list[Check]:
        """Check the database, its key, the model and sync. Raises if the file is damaged."""
        from hmsync.api.services.distilling import Distiller

        core = self._owned().core
        checks = [
            health.check_location(core.home),
            health.check_key(core.home),
            health.check_database(core, repair=repair),
            *health.check_old_copies(core.home),
            _check_model(self._device.recall.report()),
            *Distiller(self).checks(),
        ]
        for found in self._device.sync.managing.check(repair):
            result = "repaired" if found.repaired else found.severity
            checks.append(Check(f"Sync of {found.space}", result, found.problem, found.next_step))
        return checks


def _check_model(index: IndexReport) -> Check:
    result: Literal["ok", "warning"] = "warning" if index.problem or index.waiting else "ok"
    return Check("Model", result, index_summary(index), "Run `hmsync index`." * (result != "ok"))


def index_summary(index: IndexReport) -> str:
    if index.model is None:
        return "None, by choice: search is by keywords only."
    if index.problem:
        return f"Search is by keywords only for now. {index.problem}"
    waiting = f"; memories that wait for a vector: {index.waiting:,}" if index.waiting else ""
    return f"{index.model}{waiting}."
