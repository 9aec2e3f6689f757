"""SQLite and PostgreSQL behind one interface. Read `base.py` first, which defines it."""

from pathlib import Path

from hmsync_relay.database.base import Database
from hmsync_relay.database.sqlite import SqliteDatabase
from hmsync_relay.errors import RelayError

FILE_NAME = "relay.db"


async def connect(data: Path | None, url: str | None, *, create: bool) -> Database:
    """PostgreSQL if there is a `url`; otherwise SQLite, in the folder `data`."""
    if url:
        return await _connect_postgres(url)
    if data is None:
        raise RelayError("No database was named.", "Pass --data FOLDER or --database-url URL.")
    path = data / FILE_NAME
    if not path.exists():
        if not create:
            raise RelayError(
                f"There is no relay database in {data}.",
                "Pass the --data folder that `serve` uses, or create it with `migrate`.",
            )
        data.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
    return SqliteDatabase(path)


async def _connect_postgres(url: str) -> Database:
    if not url.startswith(("postgresql://", "postgres://")):
        raise _malformed_url()
    try:
        from hmsync_relay.database.postgres import PostgresDatabase
    except ModuleNotFoundError as missing:
        raise RelayError(
            f"PostgreSQL needs the package {missing.name}.", "Run `pip install asyncpg`."
        ) from None
    try:
        return await PostgresDatabase.connect(url)
    except ValueError:  # Its message may quote the password.
        raise _malformed_url() from None


def _malformed_url() -> RelayError:
    return RelayError(
        "The database URL is not a PostgreSQL address.",
        "Write it as postgresql://USER:PASSWORD@HOST/DATABASE, with any symbols in the password "
        "percent-encoded. For SQLite, use --data alone.",
    )
