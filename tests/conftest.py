"""Every test gets a scratch user: its own HOME and device home, no keyring, no model."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from hmsync import Store
from tests.support.clock import FakeClock
from tests.support.commands import hmsync

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

# The model is downloaded once, into the real cache, and shared by all tests.
os.environ.setdefault("HF_HOME", str(Path.home() / ".cache" / "huggingface"))

# Many tests start processes, and each would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# A suite that is started in the background ignores Ctrl-C, and its processes would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

_PLACES_OF_THE_REAL_USER = ("HMSYNC_", "XDG_", "CLAUDE_", "CODEX_", "HERMES_", "GEMINI_", "PI_")


@pytest.fixture(autouse=True)
def scratch_user(tmp_path_factory, monkeypatch):
    user = tmp_path_factory.mktemp("user")
    for name in list(os.environ):
        if name.startswith(_PLACES_OF_THE_REAL_USER):
            monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(user))
    monkeypatch.setenv("HMSYNC_HOME", str(user / "hmsync"))
    monkeypatch.setenv("HMSYNC_EMBEDDER", "none")
    monkeypatch.setenv("HMSYNC_DAEMON", "0")
    monkeypatch.setenv("HMSYNC_DEBUG", "1")
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
    return user


@pytest.fixture
def real_model(scratch_user, monkeypatch):
    """Name it before any fixture that opens a store."""
    monkeypatch.delenv("HMSYNC_EMBEDDER")


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def open_store(scratch_user):
    """Opens devices by name, and closes them after the test. "hmsync" is the default home."""
    stores = []

    def open_store(name="hmsync", clock=None):
        stores.append(Store(scratch_user / name, clock))
        return stores[-1]

    yield open_store
    for store in stores:
        store.close()


@pytest.fixture
def store(open_store):
    return open_store()


@pytest.fixture
def cli():
    return hmsync
