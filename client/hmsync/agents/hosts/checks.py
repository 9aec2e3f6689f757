"""What `hmsync doctor` says about the hosts on this computer."""

import time
from pathlib import Path

from hmsync.agents.errors import ConfigUnusable
from hmsync.agents.hosts.catalog import Host, all_hosts
from hmsync.agents.hosts.installer import is_installed, plan_install
from hmsync.agents.hosts.machine import Machine
from hmsync.agents.log import LOG_FILE
from hmsync.model.reports import Check

_RECENT_SECONDS = 24 * 60 * 60


def check_hosts(home: Path) -> list[Check]:
    """One check for each host that is on this computer, and one if a hook has failed lately."""
    machine = Machine.here(home)
    checks = [_check(host, machine) for host in all_hosts(machine) if host.is_present]
    log = home / LOG_FILE
    if log.exists() and time.time() - log.stat().st_mtime < _RECENT_SECONDS:
        last = log.read_text("utf-8", "replace").strip().rpartition("\n")[2]
        checks.append(Check("Hooks", "warning", f"The last failure: {last}", f"See {log}."))
    return checks


def _check(host: Host, machine: Machine) -> Check:
    install = f"Run `hmsync install {host.name}`."
    try:
        if not is_installed(host):
            return Check(host.title, "ok", "Found, and not set up to use hmsync.", install)
        [plan] = plan_install([host.name], machine)
    except ConfigUnusable as error:
        return Check(host.title, "warning", error.problem, error.next_step)
    if stale := ", ".join(str(change.path) for change in plan.changes):
        detail = f"Out of date, or set up for another home or program: {stale}."
        return Check(host.title, "warning", detail, install)
    return Check(host.title, "ok", "Set up.")
