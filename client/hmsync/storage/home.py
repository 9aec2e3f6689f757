"""A device's folder, and the files in it."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmsync.model.errors import InvalidInput, StorageFailed

DATABASE_FILE = "memory.db"
KEY_FILE = "key.json"
SETTINGS_FILE = "settings.toml"
# It exists while a home waits for a new database. Otherwise, a home without one has lost it.
NEW_DATABASE_FILE = "new-database"
ACCESS_KEY_VARIABLE = "HMSYNC_ACCESS_KEY"
JOB_MARK = "job.device"  # the local value that says which access key a home belongs to

_LOCK_SECONDS_MAX = 600  # another process may be migrating a large database


def find_home(home: str | os.PathLike[str] | None = None) -> Path:
    """The folder that is given, or `HMSYNC_HOME`, or the platform's place for local data."""
    if not isinstance(home, str | os.PathLike | None):
        raise InvalidInput(f"`home` cannot be {home!r:.40}.", "Give the path of a folder.")
    if chosen := home or os.environ.get("HMSYNC_HOME"):
        return Path(chosen).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("hmsync", appauthor=False)


def access_key() -> str | None:
    """The key that makes this process a job, if it has one."""
    key = os.environ.get(ACCESS_KEY_VARIABLE)
    # CI gives a secret that is missing as an empty value, and the job's writes would go nowhere.
    if key == "" and os.environ.get("CI"):
        raise InvalidInput(
            f"{ACCESS_KEY_VARIABLE} is empty.",
            "Check that this job is given the secret, or unset the variable.",
        )
    return key or None


@contextmanager
def explaining_file_errors(home: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageFailed(
            f"Cannot use {error.filename or home}: {error.strerror or error}.",
            "Check that it is writable and the disk has room, or point HMSYNC_HOME elsewhere.",
        ) from error


@contextmanager
def home_lock(home: Path) -> Iterator[None]:
    """Held while a home is created or migrated, since several processes may start at once."""
    from filelock import FileLock

    with explaining_file_errors(home), FileLock(home / "setup.lock", timeout=_LOCK_SECONDS_MAX):
        yield


def write_private(path: Path, content: bytes) -> None:
    """Replace a file atomically and durably with one that only its owner can read."""
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
