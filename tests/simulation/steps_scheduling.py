"""Steps that go through the scheduler: reads, waiting, closing, sleep and silent connections."""

from hmsync.settings.sync import SyncSettings
from tests.simulation.guarantees import Broken
from tests.simulation.world import URLS

_SETTINGS = SyncSettings()


def _hurry(device, seconds, call):
    runtime = device.runtime
    start, runtime.hurried = runtime.clock, True
    try:
        call()
    finally:
        runtime.hurried = False
    if runtime.clock - start > seconds + 0.002:
        raise Broken("of waiting", f"{device} waited {runtime.clock - start:.2f} s")


def read(world, device, always=False):
    _hurry(device, _SETTINGS.pull_seconds, lambda: device.scheduler.pull(always=always))


def start_a_session(world, device):
    read(world, device, always=True)


def stay_open(world, device):
    device.scheduler.stay_live()
    device.runtime.run_for(world.random.choice([0.1, 0.1, 3]))


def sync_everything(world, device):
    device.scheduler.sync()


def close_and_open(world, device):
    _hurry(device, _SETTINGS.push_seconds, lambda: device.scheduler.close(push=True))
    device.start()


def sleep_and_wake(world, device):
    stay_open(world, device)
    device.runtime.suspend(world.random.choice([10, 8 * 3600]))
    if any(worker.state.is_current(device.runtime.clock) for worker in device.scheduler.workers):
        raise Broken("of waiting", f"{device} trusts a socket that it had before it slept")
    read(world, device)


def go_silent(world, device):
    device.runtime.silence(world.random.choice(URLS))


WEIGHTS = {
    read: 3,
    start_a_session: 1,
    stay_open: 4,
    sync_everything: 1,
    close_and_open: 1,
    sleep_and_wake: 1,
    go_silent: 2,
}
