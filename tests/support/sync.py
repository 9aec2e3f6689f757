"""Stores that sync through real relays on loopback."""

import time

import pytest

from tests.support.relay import ThreadRelay

MANUAL = "[sync]\nautomatic = false\n"


@pytest.fixture
def start_relay(tmp_path):
    relays = []

    def start_relay(**options):
        relays.append(ThreadRelay(tmp_path / f"relay{len(relays)}", **options).start())
        return relays[-1]

    yield start_relay
    for relay in relays:
        relay.stop()


@pytest.fixture
def relay(start_relay):
    return start_relay()


@pytest.fixture
def device(start_relay, open_store, scratch_user):
    """Opens a store that syncs only when told to, so that a test decides who has seen what."""

    def device(name, clock=None, settings=MANUAL):
        (scratch_user / name).mkdir(exist_ok=True)
        (scratch_user / name / "settings.toml").write_text(settings)
        return open_store(name, clock)

    return device


@pytest.fixture
def pair(device, relay):
    """Two devices of one person."""
    a, b = device("a"), device("b")
    a.words = a.connect(relay.url, token=relay.token, name="ada").recovery_key
    b.join(a.invite().code)
    settle(a, b)
    return a, b


@pytest.fixture
def team(device, relay):
    """The space "acme": Ada its admin, Bob a writer, Cy a reader."""
    ada, bob, cy = device("ada"), device("bob"), device("cy")
    ada.words = ada.connect(relay.url, token=relay.token, name="ada").recovery_key
    ada.create_space("acme")
    bob.join(ada.invite(space="acme", role="writer").code, name="bob")
    cy.join(ada.invite(space="acme", role="reader", name="cy").code)
    settle(ada, bob, cy)
    return ada, bob, cy


def settle(*stores):
    for store in (*stores, *stores):
        store.sync()


def texts(store, **filters):
    return sorted(memory.text for memory in store.list(**filters))


def newest_entry(store):
    with store._device.core.db.read() as sql:
        return sql.execute("SELECT id FROM sync_entries ORDER BY sequence DESC LIMIT 1").get


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.01)
