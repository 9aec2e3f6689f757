"""What `hmsync doctor` says about the hosts on this computer."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from hmsync.agents.errors import ConfigUnusable
from hmsync.agents.hooks.entry import LAST_RUN_PREFIX
from hmsync.agents.hosts.catalog import Host, all_hosts
from hmsync.agents.hosts.installer import installed_hosts, is_installed, plan_install
from hmsync.agents.hosts.machine import Machine
from hmsync.agents.log import LOG_FILE
from hmsync.api.services import spool
from hmsync.model.reports import Check
from hmsync.model.times import local

_RECENT = timedelta(days=1)


def check_hosts(home: Path) -> list[Check]:
    """One check for each host on this computer; and if none is set up, or a hook failed lately."""
    machine = Machine.here(home)
    installed = {host.name for host in installed_hosts(machine)}
    hosts = [host for host in all_hosts(machine) if host.is_present or host.name in installed]
    checks = [_check(host, machine, home) for host in hosts]
    if not installed:
        step = "Run `hmsync install`." if hosts else "Install one, then run `hmsync install`."
        checks.append(Check("Agents", "warning", "No agent is set up to use hmsync.", step))
    if last := _last_failure(home):
        see = f"See {home / LOG_FILE}."
        checks.append(Check("Hooks", "warning", f"The last failure: {last}", see))
    return checks


def _last_failure(home: Path) -> str | None:
    """Of the last day. An event that waited in the spool and has been taken up is none."""
    log, since = home / LOG_FILE, datetime.now(UTC) - _RECENT
    is_waiting = bool(spool.waiting(home))
    for line in reversed(log.read_text("utf-8", "replace").splitlines() if log.exists() else []):
        with suppress(ValueError):  # The line continues a message, and has no time.
            if datetime.strptime(line.partition(" ")[0], "%Y-%m-%dT%H:%M:%S%z") < since:
                break
            if is_waiting or not line.endswith("waits in the spool."):
                return line
    return None


def _check(host: Host, machine: Machine, home: Path) -> Check:
    install = f"Run `hmsync install {host.name}`."
    try:
        if not is_installed(host):
            return Check(host.title, "ok", "Found, and not set up to use hmsync.", install)
        [plan] = plan_install([host.name], machine)
    except ConfigUnusable as error:
        return Check(host.title, "warning", error.problem, error.next_step)
    marker, hook = home / f"{LAST_RUN_PREFIX}{host.name}", "No run of its hook is on record."
    if marker.exists():
        ran = marker.stat().st_mtime
        hook = f"Its hook last ran on {local(datetime.fromtimestamp(ran, UTC)):%Y-%m-%d at %H:%M}."
    if stale := ", ".join(str(change.path) for change in plan.changes):
        detail = f"Out of date, or set up for another home or program: {stale}. {hook}"
        return Check(host.title, "warning", detail, install)
    return Check(host.title, "ok", f"Set up. {hook}", "" if marker.exists() else host.next_step)
