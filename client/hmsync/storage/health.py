"""Checking a home's files, and setting a damaged database aside."""

import os
import tempfile
from pathlib import Path

from hmsync.model.errors import StorageDamaged
from hmsync.model.reports import Check
from hmsync.storage.core import Core
from hmsync.storage.home import (
    DATABASE_FILE,
    KEY_FILE,
    NEW_DATABASE_FILE,
    access_key,
    explaining_file_errors,
    home_lock,
)
from hmsync.storage.homekey import read_key_file
from hmsync.storage.location import location_hazard

_OUT_OF_STEP = """
    SELECT count(*) FROM memories AS m
    WHERE row NOT IN (SELECT row FROM contents)
    OR NOT EXISTS (SELECT 1 FROM edits AS e WHERE e.memory = m.id AND e.space = m.space)
"""


def check_key(home: Path) -> Check:
    key_file = read_key_file(home)
    if key_file.keeper == "keyring":
        return Check("Key", "ok", "In the system keyring.")
    if key_file.keeper == "passphrase":
        return Check("Key", "ok", "Wrapped by the passphrase in HMSYNC_PASSPHRASE.")
    path = home / KEY_FILE
    if os.name == "posix" and path.stat().st_mode & 0o077:
        return Check("Key", "error", f"Other users can read {path}.", "Run `chmod 600` on it.")
    if access_key():
        return Check("Key", "ok", "In an owner-only file. This is a job's home: do not share it.")
    because = f", because {key_file.why_file}" if key_file.why_file else ""
    return Check(
        "Key",
        "warning",
        f"In an owner-only file beside the database{because}.",
        "To protect the key, set HMSYNC_PASSPHRASE and run `hmsync home move-key passphrase`.",
    )


def check_location(home: Path) -> Check:
    return location_hazard(home) or Check("Location", "ok", str(home))


def check_database(core: Core, *, repair: bool) -> Check:
    """Reads every page. Raises `StorageDamaged` for what cannot be mended in place."""
    with core.db.read() as connection:
        if connection.execute("PRAGMA integrity_check(1)").get != "ok":
            raise StorageDamaged(f"{core.db.path} is damaged.", "Run `hmsync doctor --repair`.")
        out_of_step = connection.execute(_OUT_OF_STEP).get
    if not out_of_step:
        return Check("Database", "ok", "Every page is intact.")
    problem = f"The tables disagree with the edits of {out_of_step:,} memories."
    if not repair:
        return Check("Database", "error", problem, "Run `hmsync doctor --repair`.")
    core.ledger.rebuild_view()
    return Check("Database", "repaired", problem)


def check_old_copies(home: Path) -> list[Check]:
    """Whole databases are kept from before a repair, a migration or a restore."""
    return [
        Check(
            "Old copy",
            "warning",
            f"{copy} holds memories as they once were, purged ones too.",
            "Delete it once you no longer need it.",
        )
        for copy in sorted([*home.glob("damaged-*"), *home.glob("before-*")])
    ]


def set_database_aside(home: Path) -> Path | None:
    """Move the database, with its log, into a new folder of the home. Nothing may have it open.

    Returns that folder, if there was any file. The next opening makes an empty database.
    """
    folder = None
    with home_lock(home), explaining_file_errors(home):
        for file in list(home.glob(f"{DATABASE_FILE}*")):
            folder = folder or Path(tempfile.mkdtemp(prefix="damaged-", dir=home))
            file.rename(folder / file.name)
        (home / NEW_DATABASE_FILE).touch(mode=0o600)
    return folder
