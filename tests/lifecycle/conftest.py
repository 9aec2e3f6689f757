import pytest

from tests.support.sync import device, pair, relay, start_relay, team  # noqa: F401


@pytest.fixture
def store(open_store, clock):
    return open_store(clock=clock)


@pytest.fixture
def tell(store, clock):
    """Adds each text an hour after the one before."""

    def tell(*texts, **fields):
        added = []
        for text in texts:
            clock.advance(hours=1)
            added.append(store.add(text, **fields))
        return added

    return tell
