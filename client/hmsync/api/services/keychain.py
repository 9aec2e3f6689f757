"""Whether opening a home may make the system ask the person for their password.

macOS asks whenever a new build of Python reads the keychain. A hook cannot wait for the answer, so
it leaves the keychain to the background process until this Python is known to be let in.
"""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hmsync.storage.home import KEY_FILE, write_private
from hmsync.storage.homekey import read_key_file
from hmsync.storage.system_keyring import waiting_without_limit

UNASKED_SECONDS_MAX = 1.5  # Nobody answers a prompt sooner than this.
_ADMITTED_FILE = "keyring.admitted"  # names the Python that last read the key without a prompt


def is_used(home: Path) -> bool:
    return (home / KEY_FILE).exists() and read_key_file(home).keeper == "keyring"


def may_prompt(home: Path) -> bool:
    path = home / _ADMITTED_FILE
    return is_used(home) and not (path.exists() and path.read_bytes() == _this_python())


@contextmanager
def waiting_for_answer(home: Path) -> Iterator[None]:
    """Open the store inside this: it waits for as long as the system's prompt is up."""
    (home / _ADMITTED_FILE).unlink(missing_ok=True)
    started = time.monotonic()
    with waiting_without_limit():
        yield
    if time.monotonic() - started < UNASKED_SECONDS_MAX and is_used(home):
        write_private(home / _ADMITTED_FILE, _this_python())


def _this_python() -> bytes:
    program = Path(sys.executable).resolve()
    return os.fsencode(f"{program} {program.stat().st_mtime_ns} {sys.version}")
