import pytest

from tests.support.agents import checkout
from tests.support.sync import device, pair, relay, start_relay, team  # noqa: F401


@pytest.fixture
def shop(tmp_path, monkeypatch):
    """A repository, and the current folder."""
    monkeypatch.chdir(checkout(tmp_path / "shop"))
    return tmp_path / "shop"
