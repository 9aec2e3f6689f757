"""One seed: a run of faults, then healing through the honest relay alone, then the guarantees.

Each module named `steps*.py` adds its `WEIGHTS`, of steps, and any `CHECKS`, which are called like
`guarantees.check`.

Many seeds: python -m tests.simulation.run FIRST COUNT
"""

import importlib
import pkgutil
import sys
import time
from contextlib import suppress
from pathlib import Path
from unittest import mock

from hmsync.model.errors import HmsyncError
from hmsync.sync.scheduling.machine import IDLE
from hmsync.sync.tables import purge_log, relay_state
from hmsync_protocol import entries, limits, records, wire
from tests.simulation import guarantees
from tests.simulation.devices import Crash, repeatable_wraps
from tests.simulation.world import DAY, HONEST, OTHER, World

_STEPS = (6, 22)
_HEALING_ROUNDS_MAX = 12
# A dead socket is noticed in 30 s, a request on it times out in 20, and a back-off lasts up to 60.
_UNATTENDED_SECONDS_MAX = 240

_MODULES = [
    importlib.import_module(f"tests.simulation.{module.name}")
    for module in pkgutil.iter_modules([str(Path(__file__).parent)])
    if module.name.startswith("steps")
]
WEIGHTS = {step: weight for module in _MODULES for step, weight in module.WEIGHTS.items()}
CHECKS = [guarantees.check, *(c for module in _MODULES for c in getattr(module, "CHECKS", ()))]


def simulate(seed):
    world = World.opened(seed)
    page = world.random.choice([*[limits.PAGE_ITEMS_MAX] * 3, 2])
    try:
        with mock.patch("hmsync_relay.storage.places.PAGE_ITEMS_MAX", page):
            for _ in range(world.random.randint(*_STEPS)):
                [step] = world.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
                _take(world, step, world.random.choice(world.devices))
        members = _heal(world, unattended=world.random.random() < 0.2)
        for check in CHECKS:
            check(world, members)
    except Exception as error:
        error.add_note(f"Seed {seed}. Replay: python -m tests.simulation.run {seed} 1")
        error.add_note("Steps: " + ", ".join(world.history.steps))
        raise
    return world


def _take(world, step, device, note=True):
    if note:
        world.history.steps.append(f"{device} {step.__name__}")
    world.now += 1
    known_out, newest = _removed(device), _newest_entry(device)
    try:
        with suppress(HmsyncError):  # a refusal is not an acknowledgement
            step(world, device)
    except Crash:
        device.start()
    device.commits_left = None
    _note_keys_for_the_readmitted(world, device)
    if device is not world.hostile:
        _note_what_was_sealed(world, device, known_out, newest)


def _removed(device):
    return {key for key, member in device.roster.membership.members.items() if member.removed_by}


def _newest_entry(device):
    return device.sql.execute("SELECT max(sequence) FROM sync_entries").get


def _note_keys_for_the_readmitted(world, device):
    """While a removal is overturned in its view, a device hands over the keys that it has then."""
    with device.reading() as replica:
        roster, keys = replica.roster, replica.space_keys().keys()
    removals = [r.action for r in roster.records.values() if isinstance(r.action, records.Remove)]
    for key, member in roster.current.items():
        if any(key in removal.keys or member.person in removal.people for removal in removals):
            world.history.handed_over.setdefault(key, set()).update(keys)


def _note_what_was_sealed(world, device, known_out, newest):
    history = world.history
    # A senior's concurrent act can void a removal before this device ever sees it take effect.
    roster = device.roster
    removals = (r.action for r in roster.records.values() if isinstance(r.action, records.Remove))
    named = {key for removal in removals for key in removal.keys}
    history.overturned |= (known_out | named) & roster.current.keys()
    query = "SELECT id, body FROM sync_entries WHERE sequence > ?"
    for id, body in device.sql.execute(query, (newest,)):
        header = wire.decode(body, entries.Header)
        if id not in history.sealed and header.author == device.key:
            history.kept_from.setdefault(header.key, set()).update(known_out)
        history.sealed.add(id)


def _heal(world, unattended=False):
    """Returns the honest devices that are still members."""
    world.mend_network()
    for device in world.devices:
        device.clock_offset = 0
    if unattended:
        _leave_it_to_the_schedulers(world)
    _exchange_everything(world)
    for _ in range(2):
        if any(d.sql.execute("SELECT 1 FROM sync_grace WHERE NOT over").get for d in world.honest):
            world.now += purge_log.GRACE_SECONDS + DAY
            _exchange_everything(world)
    return [device for device in world.honest if not _refused(device)]


def _leave_it_to_the_schedulers(world):
    """With nobody asking, they must come to rest, and leave nothing for a session to do."""
    world.cut = {(device.name, OTHER) for device in world.devices}

    def wait(world, device):
        device.runtime.run_for(4)

    for device in world.honest:
        device.scheduler.refresh_workers()
    mended = {device: device.runtime.clock for device in world.honest}
    for _ in range(_UNATTENDED_SECONDS_MAX // 4):
        before = _relay_size(world)
        for device in world.honest:
            _take(world, wait, device, note=False)
        if before == _relay_size(world) and all(_at_rest(d, mended[d]) for d in world.honest):
            break
    else:
        raise guarantees.Broken(4, "the schedulers never come to rest")
    for device in world.honest:
        if any(space.received for space in device.sync_with(HONEST).spaces.values()):
            raise guarantees.Broken(4, f"the scheduler of {device} left entries on the relay")
        if before != _relay_size(world):
            raise guarantees.Broken(4, f"the scheduler of {device} left something unsent")


def _at_rest(device, mended):
    """Its honest socket shows it current, or it has been refused since the network was mended."""
    runtime = device.runtime
    silent = any(s.url == HONEST and s.silent_for is not None for s in runtime.sockets)
    return not silent and all(
        (w.state.last.refused and w.state.finished_at > mended)
        or (w.state.is_current(runtime.clock) and w.state.phase is IDLE and not w.has_backlog())
        for w in device.scheduler.workers
        if w.url == HONEST
    )


def _relay_size(world):
    return world.relays[HONEST].sql("SELECT count(*) FROM places")


def _refused(device):
    with device.reading() as replica:
        failure = relay_state.to(replica, HONEST).state.failure
    if failure not in ("", "removed", "not_member"):
        raise guarantees.Broken(4, f"{device} cannot sync with the honest relay: {failure}")
    return bool(failure)


def _exchange_everything(world):
    quiet = 0

    def heal(world, device):
        device.sync_with(HONEST)

    for turn in range(_HEALING_ROUNDS_MAX * len(world.honest)):
        before = _relay_size(world)
        _take(world, heal, world.honest[turn % len(world.honest)])
        quiet = quiet + 1 if _relay_size(world) == before else 1
        if quiet == len(world.honest):
            return
    raise guarantees.Broken(4, "the devices never stop sending")


def main(first, count):
    repeatable_wraps(setattr)
    if count == 1:
        simulate(first)
    failed = []
    for seed in range(first, first + count):
        try:
            simulate(seed)
        except Exception as error:
            failed.append(seed)
            print(f"seed {seed}: {error!r}", flush=True)
    print(f"{count} seeds from {first}: {len(failed)} failed, {time.process_time():.0f} s of CPU")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
