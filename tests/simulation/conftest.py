import pytest

from tests.simulation.devices import repeatable_wraps
from tests.simulation.world import World


def calm(opening, monkeypatch):
    repeatable_wraps(monkeypatch.setattr)
    world = World.opened(opening)
    world.mend_network()
    world.liar = world.hostile = None
    return world, *world.devices


@pytest.fixture
def personal(monkeypatch):
    return calm(0, monkeypatch)


@pytest.fixture
def company(monkeypatch):
    """Ada and Bob are admins, in that order, and Cy a writer."""
    return calm(1, monkeypatch)
