"""Connecting a device."""

from dataclasses import replace

import click

from hmsync.cli import options
from hmsync.cli.commands import joining, wizard_steps
from hmsync.cli.commands.joining import Way
from hmsync.cli.frame import command
from hmsync.cli.session import Session
from hmsync.cli.syncing import require_in_sync

_USAGE = (
    "Give --relay with --token, --recover or a short --code; or only a long --code;"
    " or --folder, alone or with a long --code or --recover. In a terminal, `hmsync connect`"
    " alone asks for what it needs."
)


@command()
@click.option("--relay", metavar="URL", help="The relay's address.")
@click.option("--folder", metavar="PATH", help="A folder that Dropbox or the like syncs.")
@click.option("--token", help="The relay's sign-up token, for your first device.")
@click.option("--code", help="A code from `hmsync pair` or `hmsync invite`.")
@options.recovery_key("--recover", "--recovery-key", "words", help="Your recovery key.")
@click.option("--name", help="How other members see you. Your login name on a first device.")
@options.allow_http
def connect(session: Session, allow_http: bool, **flags: str | None) -> None:
    """Start syncing, join with a code, or recover. Without flags, it asks.

    Devices sync through a folder, or through a relay, which `hmsync-relay serve` starts. What this
    device already holds is kept, and merged. When it asks, it also offers to set your agents up.

    \b
    Examples:
      hmsync connect
      hmsync connect --folder ~/Dropbox
      hmsync connect --relay https://relay.example.com --token TOKEN
      hmsync connect --relay https://relay.example.com --code 7-maple-river
      hmsync connect --code CODE
      hmsync connect --relay https://relay.example.com --recover "WORDS"
    """
    way = Way(allow_http=allow_http, **flags)
    if way.code is not None:
        code, relay = joining.split_code(way.code)
        way = replace(way, code=code, relay=way.relay or relay)
    if session.can_ask and (way.token, way.code, way.words, way.folder) == (None,) * 4:
        wizard_steps.run(session, way)
        return
    if not _is_complete(way):
        raise click.UsageError(_USAGE)
    connection = joining.connect(session, way)
    lines = list(joining.connection_lines(session, connection))
    if connection.action == "created":
        lines.append(f"To add your next device, run `hmsync {'invite' if way.folder else 'pair'}`.")
    session.emit(connection, lines)
    require_in_sync(connection.sync)


def _is_complete(way: Way) -> bool:
    secrets = sum(each is not None for each in (way.token, way.code, way.words))
    is_long = way.code is not None and not joining.is_short(way.code)
    if way.folder is not None:
        fits = secrets == 0 or (secrets == 1 and (is_long or way.words is not None))
        return fits and way.relay is None
    return secrets == 1 and (way.relay is None) == is_long
