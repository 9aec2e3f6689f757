"""Showing how sync is going, for the commands that share it."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from hmsync.cli.session import Session
from hmsync.cli.text import counted, dim, one_line, when
from hmsync.model.errors import HmsyncError
from hmsync.model.sync_reports import (
    Announcement,
    ErasureStatus,
    OnProgress,
    RelayStatus,
    SyncReport,
)

_STATE_COLOURS = {"in sync": "green", "behind": "yellow", "not contacted": "yellow"}
_SKEW_SECONDS_TOLERATED = 120
_ERASED_FROM_FOLDER = (
    "no longer holds it on this device. The provider's version history or trash may still have"
    " the encrypted files."
)


class NotInSync(HmsyncError):
    """A space has relays, and none of them holds all that this device does."""


@contextmanager
def progress_bar(session: Session) -> Iterator[OnProgress]:
    with session.progress("Syncing") as show:
        yield lambda progress: show(progress.done, progress.total)


def relay_lines(relay: RelayStatus, said: set[str]) -> Iterator[str]:
    """`said` collects problems and notices, so that one which several spaces share shows once."""
    skew = relay.clock_skew_seconds or 0
    facts = [
        relay.to_send and f"{relay.to_send:,} to send",
        relay.to_receive and f"{relay.to_receive:,} to receive",
        relay.set_aside
        and f"{counted(relay.set_aside, 'item')} set aside ({relay.set_aside_bytes:,} bytes)",
        abs(skew) > _SKEW_SECONDS_TOLERATED
        and f"this clock is {abs(skew):,} s {'ahead' if skew > 0 else 'behind'}",
        f"last contact: {when(relay.last_contact)}",
    ]
    state = click.style(relay.state, fg=_STATE_COLOURS.get(relay.state, "red"))
    yield f"{one_line(relay.url)}  {state}  {dim(', '.join(fact for fact in facts if fact))}"
    notice = relay.notice and f"From the relay's operator (unverified): {relay.notice}"
    for remark in filter(None, (relay.problem, notice)):
        if (key := f"{relay.url} {remark}") not in said:
            said.add(key)
            yield f"  {one_line(remark)}"
    yield from (f"  {one_line(note)}" for note in relay.notes)


def report_lines(relays: list[RelayStatus]) -> Iterator[str]:
    said: set[str] = set()
    for relay in relays:
        first, *rest = relay_lines(relay, said)
        yield f"{one_line(relay.space)}  {first}"
        yield from rest


def require_in_sync(report: SyncReport) -> None:
    if report.ok:
        return
    served = {relay.space for relay in report.relays if relay.state == "in sync"}
    relay = next((relay for relay in report.relays if relay.space not in served), None)
    raise NotInSync(
        f"No relay of {relay.space if relay else 'a space'} is in sync."
        " Your changes are safe on this device.",
        (relay and relay.problem) or "Run `hmsync sync` again, or `hmsync doctor`.",
    )


def note_if_unsent(session: Session, report: SyncReport) -> None:
    if not report.ok:
        session.note("No relay has this change yet. It goes with the next `hmsync sync`.")


def take_unseen_announcements(session: Session) -> list[Announcement]:
    from hmsync.api.services.syncing import Syncing

    return Syncing(session.store).take_unseen_announcements()


def show_new_announcements(session: Session) -> None:
    from hmsync.api.services.syncing import Syncing

    if session.json:
        return
    for alert in Syncing(session.store).take_unseen_alerts():
        session.note(f"{click.style('Warning:', fg='red')} {one_line(alert)}")
    for news in take_unseen_announcements(session):
        heading = one_line(f"Announcement in {news.space} from {news.author}:")
        session.note(f"{click.style(heading, fg='yellow')} {one_line(news.message)}")


def erasure_lines(session: Session, spaces: list[ErasureStatus]) -> Iterator[str]:
    from hmsync.api.services.device_status import old_copies

    for copy in old_copies(session.home):
        yield one_line(f"{copy.detail} {copy.next_step}")
    for space in spaces:
        for url in space.confirmed:
            outcome = "has confirmed the erasure." if "://" in url else _ERASED_FROM_FOLDER
            yield one_line(f"{space.space}: {url} {outcome}")
        for url in space.unconfirmed:
            yield one_line(f"{space.space}: {url} has not confirmed yet. Run `hmsync sync` later.")
        if space.in_grace:
            waiting = counted(space.in_grace, "memory", "memories")
            outcome = "hidden now, and erased after seven days"
            yield one_line(f"{space.space}: {waiting} with others' work: {outcome}.")
