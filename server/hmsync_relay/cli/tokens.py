"""`hmsync-relay token`."""

import re
import time

import click

from hmsync_relay.cli.frame import date, on_database, show, table
from hmsync_relay.database.base import Database
from hmsync_relay.storage import tokens


@click.group()
def token() -> None:
    """Sign-up tokens, which let their holder create spaces."""


def _name(text: str) -> str:
    if not (re.fullmatch(r"\w.{0,63}", text) and text.isprintable()):
        raise click.BadParameter("Use up to 64 characters, starting with a letter or a digit.")
    return text


@token.command()
@click.argument("name", type=_name)
@click.option(
    "--spaces",
    type=click.IntRange(1, 10**9),
    default=tokens.SPACES_DEFAULT,
    show_default=True,
    help="How many spaces it may create.",
)
@on_database()
async def issue(database: Database, name: str, spaces: int) -> None:
    """Make a token and print it, this once. NAME says whose it is."""
    async with database.write() as transaction:
        made = await tokens.issue(transaction, name, spaces, int(time.time()))
    show({"name": name, "token": made}, made)


@token.command("list")
@on_database()
async def list_(database: Database) -> None:
    """List the issued tokens, by name."""
    async with database.read() as reader:
        found = await tokens.listed(reader)
    rows = [
        (t.name, date(t.created), f"{t.spaces} of {t.spaces_max}", date(t.revoked)) for t in found
    ]
    show(found, table(["NAME", "ISSUED", "SPACES", "REVOKED"], rows))


@token.command()
@click.argument("name", type=_name)
@on_database()
async def revoke(database: Database, name: str) -> None:
    """Stop a token from creating spaces. Those that it has made carry on."""
    async with database.write() as transaction:
        await tokens.revoke(transaction, name, int(time.time()))
    show({"name": name, "revoked": True}, f"Revoked {name}.")
