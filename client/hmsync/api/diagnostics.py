"""The calls of `Store` that say how it is doing."""

from typing import Literal

from msgspec.structs import replace

from hmsync.api.base import Calls
from hmsync.model.reports import Check, Stats
from hmsync.model.sync_reports import Finding, SpaceStatus
from hmsync.recall.service import IndexReport
from hmsync.storage import health, statistics
from hmsync.storage.home import access_key


class DiagnosticsCalls(Calls):
    def stats(self) -> Stats:
        """How many memories there are, by status, kind, layer, project and space."""
        return statistics.gather(self._synced_device().core, self._scope)

    def doctor(self, *, repair: bool = False) -> list[Check]:
        """Check the database, its key, the model and sync. Raises if the file is damaged."""
        from hmsync.api.services.distilling import Distiller
        from hmsync.sync import status

        core = self._owner_device().core
        checks = [
            health.check_location(core.home),
            health.check_key(core.home),
            health.check_database(core, repair=repair),
            *health.check_old_copies(core.home),
            _check_model(self._device.recall.report()),
            *Distiller(self).checks(),
        ]
        if job := self._device.job:
            checks.append(Check("Access key", "ok", job.describe_key()))
        findings = self._device.sync.managing.check(repair)
        return checks + _check_sync(findings, status.spaces(self._device.sync.replicas))


def _check_sync(findings: list[Finding], spaces: list[SpaceStatus]) -> list[Check]:
    """What holds for several spaces, such as a relay that is down, is said once for all."""
    said: dict[Check, list[str]] = {}
    for space in spaces:
        if space.id is None and not access_key():
            alone = Check("", "ok", "It is only on this device.", "`hmsync connect` syncs it.")
            said.setdefault(alone, []).append(space.name)
        for relay in (relay for relay in space.relays if relay.state == "in sync"):
            said.setdefault(Check("", "ok", f"{relay.url} is in sync."), []).append(space.name)
        for note in (*space.notes, *(note for relay in space.relays for note in relay.notes)):
            said.setdefault(Check("", "ok", note), []).append(space.name)
    for found in findings:
        check = Check(
            "", "repaired" if found.repaired else found.severity, found.problem, found.next_step
        )
        said.setdefault(check, []).append(found.space)
    return [replace(check, name=f"Sync of {', '.join(names)}") for check, names in said.items()]


def _check_model(index: IndexReport) -> Check:
    result: Literal["ok", "warning"] = "warning" if index.problem or index.waiting else "ok"
    return Check(
        "Model", result, index_summary(index), "Run `hmsync memory index`." * (result != "ok")
    )


def index_summary(index: IndexReport) -> str:
    if index.model is None:
        return "None, by choice: search is by keywords only."
    if index.problem:
        return f"Search is by keywords only for now. {index.problem}"
    waiting = f"; memories that wait for a vector: {index.waiting:,}" if index.waiting else ""
    return f"{index.model}{waiting}."
