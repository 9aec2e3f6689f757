import pytest

from tests.support.agents import checkout


@pytest.fixture
def shop(tmp_path):
    return checkout(tmp_path / "shop")
