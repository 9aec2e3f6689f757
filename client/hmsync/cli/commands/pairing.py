"""`hmsync pair`."""

import shlex
from typing import TYPE_CHECKING

from hmsync.cli import options
from hmsync.cli.commands.joining import PERSONAL_STAYS
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.text import one_line
from hmsync.model.limits import SHORT_ID_CHARS
from hmsync.model.memory import PERSONAL
from hmsync.model.sync_reports import Role

if TYPE_CHECKING:
    from hmsync.model.pairing import PairingCode


@command()
@options.space
@options.new_role
def pair(session: Session, space: str, role: Role | None) -> None:
    """Add your next device, or a member, with a few spoken words.

    It prints a short code, and waits five minutes for one attempt. With --json, the code is the
    first line of standard error. If the other side is not at hand, use `hmsync invite`.

    \b
    Examples:
      hmsync pair
      hmsync pair --space acme --role writer
    """
    pair_and_report(session, space, role)


def pair_and_report(session: Session, space: str, role: Role | None) -> None:
    from hmsync.api.services.pairing import Pairing

    paired = Pairing(session.store).invite(lambda code: _show(session, code), space, role)
    device = f"{paired.device_name or 'a device'} ({paired.device[:SHORT_ID_CHARS]})"
    line = f"{paired.name or 'Someone'} has joined {paired.space} as {paired.role}, on {device}."
    session.emit(paired, one_line(line))


def _show(session: Session, shown: "PairingCode") -> None:
    say = session.note if session.json else session.say
    say(shown.code)
    who, gains = (
        ("The new member runs", f"join {one_line(shown.space)} as {shown.role}")
        if shown.role
        else ("On another device of your own, run", "read and change all of your memory")
    )
    if not shown.role and shown.space != PERSONAL:
        session.note(PERSONAL_STAYS)
    address, flag = shown.relay.removeprefix("https://"), shlex.quote(shown.relay)
    session.note(
        f"\n{who} `hmsync connect`, with the code\n\n  {shown.code}@{address}\n\n"
        f"or, with no questions: hmsync connect --relay {flag} --code {shown.code}\n"
        f"Whoever has it can {gains}. It allows one attempt, within five minutes. Waiting..."
    )
