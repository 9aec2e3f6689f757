"""The simulator's faults, with devices that also sleep."""

import pytest

from hmsync.lifecycle.service import Lifecycle
from hmsync.model.filters import OWNER
from hmsync.recall.service import Recall
from tests.simulation import guarantees, run, steps
from tests.simulation.devices import Device, repeatable_wraps
from tests.simulation.world import World

RULE = "Never push to main."
TEXTS = (
    *("Backups are kept in S3.", "backups are in S3", f"Hello. {RULE}", f"Good day. {RULE}"),
    *(f"The API listens on port {port}." for port in (80, 81)),
)


def tell(world, device):
    for text in world.random.sample(TEXTS, 2):
        device.add(text)
    steps.sync(world, device)


def sleep(world, device):
    report = device.lifecycle.sleep(OWNER)
    assert report.purged == [], "a jump of the clock cut the 30 days short"
    return [change for change in report.changes if change.action != "archived"]


def crash_asleep(world, device):
    device.commits_left = world.random.randrange(4)
    sleep(world, device)


WEIGHTS = steps.WEIGHTS | dict.fromkeys(
    (tell, sleep, crash_asleep), sum(steps.WEIGHTS.values()) / 4
)


def world_of_sleepers(seed, monkeypatch):
    start = Device.start

    def start_with_lifecycle(device):
        start(device)
        device.lifecycle = Lifecycle(device.core, Recall(device.core))

    world = World.opened(seed)  # before the patch, since other tests share the openings
    world.history.words |= {*TEXTS, RULE}
    monkeypatch.setattr(Device, "start", start_with_lifecycle)
    for device in world.devices:
        device.start()
        device.core.ledger.rebuild_view()
    return world


def take(world, step, device):
    run._take(world, step, device)
    for id, state in device.states().items():
        if state.derived_from:
            world.history.sources[id] = state.derived_from[0]


@pytest.mark.parametrize("seed", range(6))
def test_the_guarantees_hold_and_sleep_comes_to_rest(seed, monkeypatch):
    repeatable_wraps(monkeypatch.setattr)
    world = world_of_sleepers(seed, monkeypatch)
    for step in world.random.choices(list(WEIGHTS), list(WEIGHTS.values()), k=24):
        take(world, step, world.random.choice(world.devices))
    for _ in range(2):
        for device in run._heal(world):
            take(world, sleep, device)
    members = run._heal(world)
    guarantees.check(world, members)
    assert not any(sleep(world, device) for device in members)
