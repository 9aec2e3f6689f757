"""`hmsync-relay space` and `hmsync-relay quota`."""

import re
import sys
import time
from decimal import Decimal

import click

from hmsync_relay.cli.frame import date, on_database, show, table
from hmsync_relay.database.base import Database
from hmsync_relay.errors import RelayError
from hmsync_relay.storage import operating

_UNITS = ["B", "kB", "MB", "GB", "TB"]


@click.group()
def space() -> None:
    """The spaces that this relay holds.

    An ID may be cut to four digits or more.
    """


@space.command("list")
@on_database()
async def list_(database: Database) -> None:
    """List spaces and their usage, largest first."""
    async with database.read() as reader:
        found = await operating.usage(reader)
    headings = ["ID", "TOKEN", "KEYS", "ENTRIES", "USED", "QUOTA", "WRITTEN", "DELETED"]
    rows = [
        (
            s.id[:12],
            s.token,
            s.keys,
            s.entries,
            *map(_shown, (s.used, s.quota)),
            *map(date, (s.written, s.deleted)),
        )
        for s in found
    ]
    show(found, table(headings, rows))


@space.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@on_database()
async def delete(database: Database, id: str, yes: bool) -> None:
    """Delete a space here, and refuse it from now on. Devices keep their copies."""
    found = await _named(database, id)
    question = f"Delete space {found.hex()[:12]} from this relay?"
    if not (yes or (sys.stdin.isatty() and click.confirm(question, err=True))):
        raise RelayError("Nothing was deleted.", "To delete the space, add --yes.")
    await operating.delete(database, found, int(time.time()))
    show({"id": found.hex(), "deleted": True}, f"Deleted {found.hex()[:12]}.")


@space.command()
@click.argument("id")
@on_database()
async def allow(database: Database, id: str) -> None:
    """Let a deleted space be created again, with a token."""
    found = await _named(database, id)
    await operating.allow_again(database, found, int(time.time()))
    show({"id": found.hex(), "deleted": False}, f"{found.hex()[:12]} may be created again.")


@click.command()
@click.argument("size")
@click.option("--space", "id", metavar="ID", help="Set it for this space alone.")
@on_database()
async def quota(database: Database, size: str, id: str | None) -> None:
    """Set how much a space may hold, such as 500MB or 2GiB. It applies at once.

    Without --space, this sets the default. With it, the SIZE `default` goes back to that.
    """
    if id is None:
        limit = _parsed(size)
        async with database.write() as transaction:
            await operating.set_default_quota(transaction, limit)
        show({"space": None, "quota": limit}, f"The default quota is {_shown(limit)}.")
        return
    found, own = await _named(database, id), None if size == "default" else _parsed(size)
    async with database.write() as transaction:
        await operating.set_quota(transaction, found, own)
    shown = "the default" if own is None else _shown(own)
    show({"space": found.hex(), "quota": own}, f"The quota of {found.hex()[:12]} is {shown}.")


async def _named(database: Database, prefix: str) -> bytes:
    async with database.read() as reader:
        return await operating.space_named(reader, prefix)


def _parsed(size: str) -> int:
    match = re.fullmatch(r"([0-9]{1,18}(?:\.[0-9]{1,9})?) ?(?:([kmgt])(i?))?b?", size.lower())
    if match:
        number, prefix, binary = match.groups(" ")
        count = int(Decimal(number) * (1024 if binary == "i" else 1000) ** " kmgt".index(prefix))
        if count <= 10**18:
            return count
    raise RelayError(f"{size!r} is not a size up to 1000000TB.", "Write it like 500MB or 2GiB.")


def _shown(size: int) -> str:
    power = min((len(str(size)) - 1) // 3, len(_UNITS) - 1)
    return f"{round(size / 1000**power, 1):g} {_UNITS[power]}"
