"""Finding what is wrong with this device, and mending it."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from hmsync.agents.background.client import stop
from hmsync.api.services.places import access_key
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.syncing import progress_bar
from hmsync.cli.text import dim, one_line
from hmsync.model.errors import HmsyncError, StorageDamaged
from hmsync.model.reports import Check

if TYPE_CHECKING:
    from hmsync.api.services.repair import Repair

_COLOURS = {"ok": "green", "repaired": "green", "warning": "yellow", "error": "red"}


class Unhealthy(HmsyncError):
    """`hmsync doctor` found an error."""


@command()
@click.option("--repair", is_flag=True, help="Mend what can be mended. No file is deleted.")
def doctor(session: Session, repair: bool) -> None:
    """Check the database, key, model, relays and agents.

    With --repair, a damaged database is set aside and fetched again from the relays. Changes that
    no relay has are saved from it, as far as it can be read.
    """
    from hmsync.agents.hosts.checks import check_hosts

    hosts = check_hosts(session.home)
    if access_key():  # Many a job only runs commands.
        hosts = [check for check in hosts if check.name != "Agents"]
    checks = [*_check_store(session, repair), *hosts]
    errors = [check for check in checks if check.result == "error"]
    session.emit({"ok": not errors, "checks": checks}, _lines(checks))
    if errors:
        raise Unhealthy(f"{errors[0].name}: {errors[0].detail}", errors[0].next_step)


def _check_store(session: Session, repair: bool) -> list[Check]:
    try:
        return session.store.doctor(repair=repair)
    except StorageDamaged as damage:
        if not repair:
            return [Check("Database", "error", damage.problem, damage.next_step)]
    except HmsyncError as error:
        return [Check("Store", "error", error.problem, error.next_step)]
    return [_rebuild(session), *session.store.doctor()]


def _rebuild(session: Session) -> Check:
    from hmsync.api.services.repair import rebuild_database

    session.close_store()
    stop(session.home)
    with progress_bar(session) as progress:
        repair = rebuild_database(session.home, progress)
    account = " ".join(_account_of(repair))
    if repair.sync and not repair.sync.ok:
        return Check("Database", "error", account, "Run `hmsync sync` once a relay is in reach.")
    return Check("Database", "repaired", account)


def _account_of(repair: "Repair") -> Iterator[str]:
    if repair.sync or repair.saved:
        if repair.sync and not repair.sync.ok:
            yield "It was damaged. The new one is incomplete, as no relay is in sync."
        else:
            done = "fetched again" if repair.sync else "written anew"
            yield f"It was damaged, and has been {done}."
        yield "Memories with changes that only this device had, and that were saved:"
        yield f"{repair.saved:,}."
        if not repair.is_complete:
            yield "Others may be lost."
    else:
        yield "It was lost, and there is no relay to fetch it from, so the new one is empty."
        yield "If you have a backup, run `hmsync home restore-backup`."
    if repair.lost_roster_changes:
        yield "A change of members or devices may not have been sent: check `hmsync member list`."
    if repair.old_files:
        yield f"The old file is in {repair.old_files}."


def _lines(checks: list[Check]) -> Iterator[str]:
    for check in checks:
        result = click.style(check.result.ljust(8), fg=_COLOURS[check.result])
        yield f"{result}  {one_line(check.name)}: {one_line(check.detail)}"
        if check.next_step and check.result != "repaired":
            yield f"{'':8}  {dim(one_line(check.next_step))}"
