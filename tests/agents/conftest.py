import pytest

from hmsync.agents.background import client
from tests.support.agents import ClaudeSession, HostSession, checkout


@pytest.fixture
def shop(tmp_path):
    return checkout(tmp_path / "shop")


@pytest.fixture
def claude(shop):
    return HostSession(shop)


@pytest.fixture
def session(shop):
    return ClaudeSession(shop)


@pytest.fixture
def home(scratch_user):
    return scratch_user / "hmsync"


@pytest.fixture
def daemon_allowed(home, monkeypatch):
    monkeypatch.delenv("HMSYNC_DAEMON")
    yield
    client.stop(home)
