"""`hmsync-relay notice`, `backup`, `restore`, `compact` and `migrate`."""

import time
from pathlib import Path
from unicodedata import category

import click

from hmsync_protocol.limits import NOTICE_CHARS_MAX
from hmsync_relay.cli.frame import date, on_database, show
from hmsync_relay.database.base import Database
from hmsync_relay.errors import RelayError
from hmsync_relay.storage import backups, operating, schema


@click.command()
@click.argument("text", required=False)
@click.option(
    "--hours",
    type=click.IntRange(1, 366 * 24),
    default=7 * 24,
    show_default=True,
    help="How long it stays up.",
)
@click.option("--clear", is_flag=True, help="Take the notice down.")
@on_database()
async def notice(database: Database, text: str | None, hours: int, clear: bool) -> None:
    """Show TEXT to the people who use this relay.

    It replaces any earlier notice. It is not encrypted, devices label it as unverified, and agents
    never see it.
    """
    text = " ".join((text or "").split())
    if bool(text) == clear:
        raise RelayError("A notice is either posted or cleared.", "Give TEXT, or else --clear.")
    if len(text) > NOTICE_CHARS_MAX or any(category(c) in ("Cc", "Cs") for c in text):
        raise RelayError(
            "The notice is too long, or holds control characters.",
            f"Write up to {NOTICE_CHARS_MAX} characters of plain text.",
        )
    expires = int(time.time()) + hours * 3600 if text else 0
    async with database.write() as transaction:
        await operating.set_notice(transaction, text, expires)
    done = f"Posted until {date(expires)} UTC." if text else "Cleared."
    show({"notice": text, "expires": expires or None}, done)


@click.command()
@click.argument("path", type=click.Path(dir_okay=False, path_type=Path))
@on_database()
async def backup(database: Database, path: Path) -> None:
    """Copy the database to the new file PATH. The relay may be running."""
    count = await backups.back_up(database, path)
    show({"path": str(path), "spaces": count}, f"Backed up to {path}. Spaces: {count}.")


@click.command()
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@on_database(create=True)
async def restore(database: Database, path: Path) -> None:
    """Load a backup into an empty database, of either kind. Devices resend what is newer."""
    count = await backups.restore(path, database)
    show({"path": str(path), "spaces": count}, f"Restored {path}. Spaces: {count}.")


@click.command()
@on_database()
async def compact(database: Database) -> None:
    """Rewrite the database without what was purged or deleted.

    This gives its disk space back. It needs room for a copy, and a running relay takes no
    uploads meanwhile.
    """
    await database.compact()
    show({"compacted": True}, "Compacted.")


@click.command()
@on_database(create=True)
async def migrate(database: Database) -> None:
    """Create or upgrade the tables, as `serve` does."""
    number = len(schema.MIGRATIONS)
    show({"schema": number}, f"The database is at schema {number}.")
