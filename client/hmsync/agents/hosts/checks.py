"""What `hmsync doctor` says about the hosts on this computer."""

from dataclasses import dataclass
from pathlib import Path

from hmsync.agents.errors import ConfigUnusable
from hmsync.agents.hosts.catalog import Host, all_hosts
from hmsync.agents.hosts.installer import is_installed, plan_install
from hmsync.agents.hosts.machine import Machine


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    next_step: str = ""


def check_hosts(home: Path) -> list[Finding]:
    """One finding for each host that is on this computer."""
    return [_check(host) for host in all_hosts(Machine.here(home)) if host.is_present]


def _check(host: Host) -> Finding:
    install = f"Run `hmsync install {host.name}`."
    try:
        if not is_installed(host):
            return Finding(host.title, True, "found, and not set up to use hmsync", install)
        stale = [str(change.path) for change in plan_install(host)]
    except ConfigUnusable as error:
        return Finding(host.title, False, error.problem, error.next_step)
    if stale:
        detail = f"out of date, or set up for another home or program: {', '.join(stale)}"
        return Finding(host.title, False, detail, install)
    return Finding(host.title, True, "set up")
