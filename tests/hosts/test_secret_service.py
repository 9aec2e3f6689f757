"""The home's key in a real Secret Service: gnome-keyring, on a D-Bus session of the test's own."""

import json
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.agents import eventually, run_process

secretstorage = pytest.importorskip("secretstorage")
pytestmark = pytest.mark.skipif(
    not (shutil.which("gnome-keyring-daemon") and shutil.which("dbus-daemon")),
    reason="needs gnome-keyring and dbus-daemon",
)

# It names no folder of services, so the bus starts nothing by itself.
BUS = """<busconfig>
  <type>session</type>
  <listen>unix:path={folder}/bus</listen>
  <policy context="default">
    <allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/>
  </policy>
</busconfig>"""


@contextmanager
def running(*command):
    quiet = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as process:
        try:
            yield process
        finally:
            process.terminate()


@pytest.fixture
def bus(scratch_user, monkeypatch):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())  # A socket's path is short.
        (scratch_user / "bus.conf").write_text(BUS.format(folder=folder))
        config = f"--config-file={scratch_user / 'bus.conf'}"
        daemon = stack.enter_context(running("dbus-daemon", config, "--print-address"))
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", daemon.stdout.readline().decode().strip())
        monkeypatch.setenv("XDG_RUNTIME_DIR", folder)
        for name in (
            "PYTHON_KEYRING_BACKEND",
            "DISPLAY",
            "WAYLAND_DISPLAY",
            "GNOME_KEYRING_CONTROL",
        ):
            monkeypatch.delenv(name, raising=False)
        connection = secretstorage.dbus_init()
        stack.callback(connection.close)
        yield connection


@contextmanager
def logged_in(bus):
    """Gives the login keyring, unlocked."""
    with running(
        "gnome-keyring-daemon", "--foreground", "--unlock", "--components=secrets"
    ) as daemon:
        daemon.stdin.write(b"login password")
        daemon.stdin.close()
        eventually(lambda: secretstorage.check_service_availability(bus))
        yield secretstorage.get_default_collection(bus)
    eventually(lambda: not secretstorage.check_service_availability(bus))


def listed():
    return [memory["text"] for memory in json.loads(run_process("--json", "list").stdout)]


def test_the_key_is_kept_there_and_a_lock_or_a_logout_loses_nothing(bus, scratch_user):
    key_file = scratch_user / "hmsync/key.json"
    with logged_in(bus) as keyring:
        assert run_process("add", "the pelican").returncode == 0
        [item] = keyring.get_all_items()
        before = key_file.read_bytes()
        assert json.loads(before)["keeper"] == "keyring" and item.get_secret() not in before
        keyring.lock()
        locked = run_process("list")
    logged_out = run_process("list")
    for refused in (locked, logged_out):
        assert refused.returncode == 1 and b"keyring" in refused.stderr
        assert b"Traceback" not in refused.stderr
    assert key_file.read_bytes() == before
    with logged_in(bus):
        assert listed() == ["the pelican"]


def test_the_key_moves_in_and_out_and_leaves_no_copy(bus, scratch_user):
    assert run_process("add", "the pelican").returncode == 0
    key_file = scratch_user / "hmsync/key.json"
    assert json.loads(key_file.read_text())["keeper"] == "file"
    with logged_in(bus) as keyring:
        assert run_process("move-key", "keyring").returncode == 0
        assert len(list(keyring.get_all_items())) == 1
        assert "secret" not in json.loads(key_file.read_text())
        assert run_process("move-key", "file").returncode == 0
        assert list(keyring.get_all_items()) == []
    assert listed() == ["the pelican"]
