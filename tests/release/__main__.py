"""`python -m tests.release` writes tests/release/VERSION/, which then never changes."""

import json
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from hmsync import Store, __version__, transfer
from tests.relay.test_commands import value
from tests.release import history
from tests.release.contents import FIRST_RELAY_PORT, contents, reports
from tests.release.surface import surface
from tests.support.paths import CHECKOUT
from tests.support.relay import ThreadRelay

# The files keep the paths at which they were made, so those say nothing of whoever made them.
WORK = Path("/tmp/hmsync-release")
ARCHIVED = ("home", "relay", "sources", "project", "synced", "user")
ENVIRONMENT = {
    "HMSYNC_DAEMON": "0",
    "HMSYNC_RERANKER": "none",
    "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
}


def write_release(target, port):
    history.write_sources(WORK / "sources")
    history.write_hosts(WORK / "user")
    expected = {"relay_port": port, "folder_recovery_key": history.write_folder(WORK)}
    with ThreadRelay(WORK / "relay", port=port) as relay:
        expected |= history.write_history(WORK, relay)
        expected["relay_token"] = value(relay, "token", "issue", "ops")["token"]
        value(relay, "quota", "3GB")
        value(relay, "backup", target / "relay-backup")
    with Store(WORK / "home") as store:
        expected |= {"at": datetime.now(UTC).isoformat(), "reports": reports(store)}
        expected["memories"] = contents(store)
        transfer.backup(store, WORK / "device.backup")
        shutil.move(WORK / "device.backup", target / "backup")
        transfer.export(store, WORK / "export.jsonl")
        shutil.move(WORK / "export.jsonl", target)
        history.write_spool(store, WORK / "project")
        assert_names_no_local_folder(store)
    for part in ARCHIVED:
        shutil.make_archive(target / part, "zip", WORK / part)
    (target / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")
    (target / "surface.txt").write_text("".join(f"{line}\n" for line in sorted(surface())))


def assert_names_no_local_folder(store):
    with store._device.core.db.read() as sql:
        for (table,) in list(sql.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")):
            rows = str(list(sql.execute(f"SELECT * FROM {table}")))
            assert not any(f"{folder}/" in rows for folder in (Path.home(), CHECKOUT)), table


def main():
    releases = Path(__file__).absolute().parent
    port = FIRST_RELAY_PORT + len(list(releases.glob("*/expected.json")))
    (releases / __version__).mkdir()
    for name in [name for name in os.environ if name.startswith("HMSYNC_")]:
        del os.environ[name]
    os.environ.update(ENVIRONMENT)
    WORK.mkdir(mode=0o700)
    # A home notes where it found the model.
    (WORK / "models").symlink_to(os.environ.get("HF_HOME", Path.home() / ".cache/huggingface"))
    os.environ["HF_HOME"] = str(WORK / "models")
    try:
        with mock.patch("platform.node", lambda: "device"):
            write_release(releases / __version__, port)
    except BaseException:
        shutil.rmtree(releases / __version__)
        raise
    finally:
        shutil.rmtree(WORK)


if __name__ == "__main__":
    main()
