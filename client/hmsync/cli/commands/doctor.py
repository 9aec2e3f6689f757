"""Finding what is wrong with this device, and mending it."""

from collections.abc import Iterator

import click

from hmsync.agents.background.client import stop
from hmsync.cli.frame import Section, command
from hmsync.cli.session import Session
from hmsync.cli.syncing import progress_bar, require_in_sync
from hmsync.cli.text import dim, one_line
from hmsync.model.errors import HmsyncError, StorageDamaged
from hmsync.model.reports import Check

_COLOURS = {"ok": "green", "repaired": "green", "warning": "yellow", "error": "red"}


class Unhealthy(HmsyncError):
    """`hmsync doctor` found an error."""


@command(Section.CARE)
@click.option("--repair", is_flag=True, help="Mend what can be mended. No file is deleted.")
def doctor(session: Session, repair: bool) -> None:
    """Check the database, key, model, relays and agents.

    With --repair, a damaged database is set aside and fetched again from the relays. Changes that
    no relay has are saved from it, as far as it can be read.
    """
    from hmsync.agents.hosts.checks import check_hosts

    checks = [*_check_store(session, repair), *check_hosts(session.home)]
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
    from hmsync.storage import homekey, salvage
    from hmsync.storage.health import set_database_aside
    from hmsync.sync.recovery import can_rebuild

    session.close_store()
    stop(session.home)
    has_relay = can_rebuild(session.home)
    unsent = salvage.read_unsent(session.home, homekey.unlock(session.home), has_relay=has_relay)
    if not has_relay and not unsent.edits:
        raise StorageDamaged(
            "The database cannot be read, and this device has no relay to fetch it from."
            " The file has been left as it is.",
            "Set HMSYNC_HOME to a new folder and run `hmsync restore-backup`.",
        )
    kept = set_database_aside(session.home)
    try:
        if has_relay:
            with progress_bar(session) as progress:
                require_in_sync(session.inside.device.sync.connecting.rebuild(progress))
    finally:  # with no relay in reach, the next sync fetches the rest
        saved = salvage.take_back(session.inside.core, unsent)
    said = [
        "It was damaged, and has been " + ("fetched again." if has_relay else "written anew."),
        f"Memories with changes that only this device had, and that were saved: {saved:,}.",
        *([] if unsent.whole and saved == len(unsent.edits) else ["Others may be lost."]),
        f"The old file is in {kept}.",
    ]
    return Check("Database", "repaired", " ".join(said))


def _lines(checks: list[Check]) -> Iterator[str]:
    for check in checks:
        result = click.style(check.result.ljust(8), fg=_COLOURS[check.result])
        yield f"{result}  {one_line(check.name)}: {one_line(check.detail)}"
        if check.next_step and check.result != "repaired":
            yield f"{'':8}  {dim(one_line(check.next_step))}"
