"""Connecting a device, and inviting the next."""

import os
from collections.abc import Iterator
from dataclasses import replace

import click

from hmsync.cli import options, wizard
from hmsync.cli.frame import Section, command
from hmsync.cli.session import Session
from hmsync.cli.syncing import progress_bar, report_lines, require_in_sync
from hmsync.cli.text import counted, one_line, plain, when
from hmsync.cli.wizard import Answers
from hmsync.model.errors import HmsyncError
from hmsync.model.memory import PERSONAL
from hmsync.model.sync_reports import Connection, Role

_ATTEMPTS_MAX = 3


@command(Section.SYNC)
@click.option("--relay", metavar="URL", help="The relay's address.")
@click.option("--token", help="Its sign-up token, for your first device.")
@click.option("--code", help="A code from `hmsync invite`.")
@options.recovery_key("--recover", "--recovery-key", "words", help="Your recovery key.")
@click.option("--name", help="How other members see you. Your login name on a first device.")
@options.allow_http
def connect(session: Session, allow_http: bool, **flags: str | None) -> None:
    """Start syncing, join with a code, or recover. Without flags, it asks.

    Devices sync through a relay, which `hmsync-relay serve` starts. What this device already
    holds is kept, and merged.

    \b
    Examples:
      hmsync connect --relay https://relay.example.com --token TOKEN
      hmsync connect --code CODE
      hmsync connect --relay https://relay.example.com --recover "WORDS"
    """
    given = Answers(**flags)
    ways = [way for way in (given.token, given.code, given.words) if way is not None]
    if len(ways) == 1 and (given.relay is None) == (given.code is not None):
        connection = _connect(session, given, allow_http)
    elif not ways and session.can_ask:
        connection = _ask_and_connect(session, given, allow_http)
    else:
        raise click.UsageError("Give --relay with --token or with --recover, or only --code.")
    session.emit(connection, _connection_lines(session, connection))
    require_in_sync(connection.sync)


@command(Section.SYNC)
@options.space
@click.option(
    "--role",
    type=click.Choice(["reader", "writer", "admin"]),
    help="The new member's role in a company space; writer unless given.",
)
@click.option("--name", help="The new member's name.")
@click.option("--days", type=click.IntRange(1), default=7, show_default=True, help="Its lifetime.")
def invite(session: Session, space: str, role: Role | None, name: str | None, days: int) -> None:
    """Make a one-time code for your next device, or a new member.

    \b
    Examples:
      hmsync invite
      hmsync invite --space acme --role writer --name Dana
    """
    invitation = session.store.invite(space=space, role=role, name=name, days=days)
    where, gains = (
        ("On another device of your own,", "read and change all of your memory")
        if space == PERSONAL
        else ("The new member should", f"join {one_line(space)}")
    )
    session.emit(
        invitation,
        [
            f"{where} run:\n",
            f"  hmsync connect --code {invitation.code}\n",
            f"The code works once, until {when(invitation.expires)}."
            f" Whoever has it can {gains}, so send it privately.",
        ],
    )


def _ask_and_connect(session: Session, given: Answers, allow_http: bool) -> Connection:
    answers = wizard.ask(given, None)
    for _ in range(_ATTEMPTS_MAX - 1):
        try:
            return _confirm_and_connect(session, answers, allow_http)
        except HmsyncError as error:
            session.note(f"\n{click.style('That did not work.', fg='red')} {plain(str(error))}\n")
            answers = wizard.ask(replace(given, token=None), answers)
    return _confirm_and_connect(session, answers, allow_http)


def _confirm_and_connect(session: Session, answers: Answers, allow_http: bool) -> Connection:
    """A teammate who forgets --space sends a code that would take this device's own memories."""
    from hmsync.api.services.syncing import is_code_for_own_device

    own = session.store.count(space=PERSONAL)
    if own and answers.code and is_code_for_own_device(answers.code):
        session.confirm(
            f"This code adds a device to its maker's own. They will see the"
            f" {counted(own, 'memory', 'memories')} here. Did you make it yourself?",
            yes=False,
        )
    return _connect(session, answers, allow_http)


def _connect(session: Session, answers: Answers, allow_http: bool) -> Connection:
    store, relay, name = session.store, answers.relay or "", answers.name
    with progress_bar(session) as progress:
        if answers.code is not None:
            return store.join(answers.code, name=name, allow_http=allow_http, progress=progress)
        if answers.words is not None:
            return store.recover(relay, answers.words, allow_http=allow_http, progress=progress)
        token, name = (
            answers.token or "",
            name or os.environ.get("USER", os.environ.get("USERNAME")),
        )
        return store.connect(
            relay, token=token, name=name, allow_http=allow_http, progress=progress
        )


def _connection_lines(session: Session, connection: Connection) -> Iterator[str]:
    held = counted(session.store.count(space=connection.space), "memory", "memories")
    yield f"Connected. This device holds {held} in {one_line(connection.space)}."
    yield from report_lines(connection.sync.relays)
    yield from map(one_line, connection.notes)
    if connection.recovery_key:
        yield from wizard.recovery_key_lines(connection.recovery_key)
    if connection.action == "created":
        yield "To add your next device, run `hmsync invite`."
