"""agents.log: why a hook or the background process failed. It never holds memory text."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

from hmsync.model.errors import HmsyncError

LOG_FILE = "agents.log"
_LOG_BYTES_MAX = 512 * 1024


def log(home: Path, message: str, *, make_home: bool = False) -> None:
    path = home / LOG_FILE
    with suppress(OSError):  # There is nowhere left to report that the log cannot be written.
        if path.exists() and path.stat().st_size > _LOG_BYTES_MAX:
            path.replace(path.with_suffix(".log.1"))
        if make_home:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(mode=0o600)
        with path.open("a", encoding="utf-8", errors="backslashreplace") as file:
            file.write(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}\n")


def cause_of(error: BaseException) -> str:
    """An unexpected error's own message may quote its input, so only its place is given."""
    if isinstance(error, HmsyncError | OSError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = " > ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in frames)
    return f"Unexpected {type(error).__name__} at {places}. Please report it."


@contextmanager
def logging_failure(home: Path, doing: str) -> Iterator[None]:
    """For work that has no caller to raise to."""
    try:
        yield
    except Exception as error:
        log(home, f"{doing}: {cause_of(error)}")


class LogHandler(logging.Handler):
    """Takes the library's warnings, in a process that has no terminal."""

    def __init__(self, home: Path) -> None:
        super().__init__(logging.WARNING)
        self._home = home

    def emit(self, record: logging.LogRecord) -> None:
        log(self._home, record.getMessage())
