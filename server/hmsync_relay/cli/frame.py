"""What the commands share: finding the database, printing, and reporting failures."""

import secrets
import sys
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path
from typing import Any

import click
import msgspec

from hmsync_relay.database import connect
from hmsync_relay.errors import RelayError
from hmsync_relay.storage.schema import migrate, require_current

if sys.platform == "win32":
    from asyncio import run as run_loop
else:
    from uvloop import run as run_loop

Action = Callable[..., Awaitable[None]]


def on_database(*, create: bool = False) -> Callable[[Action], Callable[..., None]]:
    """Makes a command of a coroutine whose first argument is the open database.

    Only with `create` is it made or migrated, so that a backup never changes what it copies.
    """

    def decorate(action: Action) -> Callable[..., None]:
        async def run(data: Path | None, url: str | None, arguments: dict[str, Any]) -> None:
            database = await connect(data, url, create=create)
            try:
                await (
                    migrate(database, secrets.token_bytes) if create else require_current(database)
                )
                await action(database, **arguments)
            finally:
                await database.close()

        @click.option(
            "--data",
            type=click.Path(file_okay=False, path_type=Path),
            envvar="HMSYNC_RELAY_DATA",
            show_envvar=True,
            help="The folder of the SQLite database.",
        )
        @click.option(
            "--database-url",
            envvar="HMSYNC_RELAY_DATABASE_URL",
            show_envvar=True,
            metavar="URL",
            help="Use PostgreSQL instead: postgresql://USER@HOST/DATABASE.",
        )
        @click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
        @wraps(action)
        def command(
            data: Path | None, database_url: str | None, as_json: bool, **rest: Any
        ) -> None:
            click.get_current_context().meta["json"] = as_json
            try:
                run_loop(run(data, database_url, rest))
            except RelayError as error:
                raise click.ClickException(str(error)) from error
            except OSError as error:
                raise click.ClickException(
                    f"{error}. Check the path, its permissions and the disk's free space."
                ) from error

        return command

    return decorate


def show(value: object, text: str) -> None:
    """Prints `value` under --json, and otherwise `text`."""
    as_json = click.get_current_context().meta["json"]
    click.echo(msgspec.json.encode(value).decode() if as_json else text)


def date(seconds: int | None) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M}" if seconds else "-"


def table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [[str(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
